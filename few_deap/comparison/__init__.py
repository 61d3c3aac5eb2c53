"""Run variants on problems and seeds, and test their differences."""
