"""Keeps what was read from slow files, in a private folder. Whatever goes wrong here only costs time."""
