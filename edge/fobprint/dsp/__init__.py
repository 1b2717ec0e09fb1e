"""Finding presses in a stream of samples."""
