"""What the Pi runs: samples in, verdicts out."""
