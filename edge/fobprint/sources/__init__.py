"""Where samples come from: recordings, pipes and radios."""
