"""Measurements of one press, shared by the trainer and the Pi."""
