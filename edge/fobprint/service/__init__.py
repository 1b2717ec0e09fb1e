"""The on-device loop and what keeps it alive."""
