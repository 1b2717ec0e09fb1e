"""From stored vectors to statistics and thresholds, in numpy alone."""
