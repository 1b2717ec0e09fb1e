"""Fitting the learned projections and exporting them as integers."""
