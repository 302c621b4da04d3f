class ProfileError(Exception):
    """The input cannot be read. The message is one line that gives the cause."""
