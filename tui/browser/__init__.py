"""The browser without its terminal: keys in, lines out."""
