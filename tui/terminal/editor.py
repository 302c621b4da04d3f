"""The command that opens a source file at a line, in the user's editor."""

import os
import shlex

from ...analysis.errors import NotAvailableError
from ..source.files import Source


def editor_command(source: Source) -> list[str]:
    variable = "VISUAL" if os.environ.get("VISUAL", "").strip() else "EDITOR"
    try:
        command = shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise NotAvailableError(f"${variable} cannot be read as a command: {error}") from None
    if not command:
        raise NotAvailableError("Set $VISUAL or $EDITOR to open source files")
    # The path is absolute, so it cannot be taken for an option.
    if os.path.basename(command[0]) in ("code", "codium", "cursor"):
        return [*command, "-g", f"{source.path}:{source.line}"]
    return [*command, f"+{source.line}", source.path]
