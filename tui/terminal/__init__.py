"""The Textual app around the browser."""
