class UsageError(Exception):
    """The arguments do not fit the profile."""
