class NotAvailableError(Exception):
    """The profile does not hold what was asked for. The message says why, and what would."""
