"""What cProfile and its relatives write: dumps and printed reports."""
