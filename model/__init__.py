"""What every format is read into, and the builders that make it."""
