"""This folder goes on a recorded program's PYTHONPATH, so that its own Python imports `sitecustomize` from it.

That Python may be as old as 3.7, and has nothing installed: only the standard library can be used here.
"""
