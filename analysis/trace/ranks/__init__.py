"""The ranks of one job, and which of them holds the others up."""
