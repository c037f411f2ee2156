"""Moved to `input_file`."""
