"""Figures in; self-contained pages and pictures out."""
