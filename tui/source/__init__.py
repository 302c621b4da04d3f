"""Finds a function's source file, and puts the cost of each line beside it."""
