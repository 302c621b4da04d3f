class RecordingError(Exception):
    """Nothing could be recorded. The message says why, and what would help."""
