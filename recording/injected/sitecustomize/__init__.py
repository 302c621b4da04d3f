"""Runs as each of the program's Python processes starts. Even Python 2 must get through this file."""

import os
import sys
import time

if __name__ == "sitecustomize" and "PROFWALK_FOLDER" in os.environ and sys.hexversion >= 0x03070000:
    entered_at = time.time()
    from .isolation import IsolatedImports

    with IsolatedImports():
        from .start import start

    if not start(entered_at):
        # Python takes this for "there is none", and leaves the name free for the program.
        raise ImportError(name=__name__)
