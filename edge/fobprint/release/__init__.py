"""Switching a car from one release (code, config and model) to another, and back.

This is `fobprint-release`. It installs the venvs and must outlive a broken one, so it runs on the
system's Python and imports only the standard library. `probe` alone runs inside a venv.
"""
