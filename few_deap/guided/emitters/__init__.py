"""The sources of candidates."""
