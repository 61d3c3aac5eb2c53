"""What the toolbox registers."""
