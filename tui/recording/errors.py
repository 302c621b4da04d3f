from ...analysis.errors import NotAvailableError


class RecordingError(NotAvailableError):
    """Nothing could be recorded. The message says why, and what would help."""
