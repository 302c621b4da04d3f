"""A module for each command, named as it is typed. Only the one that runs is imported."""

from importlib import import_module
from pkgutil import iter_modules

from ..command import Command


def names() -> list[str]:
    return [module.name for module in iter_modules(__path__)]


def named(name: str) -> Command:
    command: Command = import_module(f"{__name__}.{name}").COMMAND
    return command
