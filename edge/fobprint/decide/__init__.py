"""Scorers and the open-set gate. No I/O."""
