"""The written forms of a formula."""
