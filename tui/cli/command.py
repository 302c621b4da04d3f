"""What a module in commands/ gives, as `COMMAND`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import NamedTuple


class Command(NamedTuple):
    """`run` returns the exit status, and loads only what it needs."""

    operands: str
    summary: str
    add_arguments: Callable[[ArgumentParser], None]
    run: Callable[[Namespace], int]
