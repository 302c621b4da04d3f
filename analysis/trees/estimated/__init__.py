"""Stacks estimated from a call graph, which has only edges."""
