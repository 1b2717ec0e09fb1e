"""Watching many nodes from one place: the live view and the record of a pilot."""
