"""Answers that need the events: windows, steps, timeline rows, devices and ranks."""
