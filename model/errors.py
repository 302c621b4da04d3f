class ProfileError(Exception):
    """The input cannot be read. The message is one line that gives the cause."""


HOW_TO_GET_MEMRAY = "pip install memray, or pipx inject profwalk memray"
