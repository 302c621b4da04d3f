"""Answers that need the events: windows, steps and what made a step slow."""
