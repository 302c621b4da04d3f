"""Every key. This table feeds the bindings, the footer, the help screen, the palette and docs/keys.md."""

from typing import NamedTuple


class Key(NamedTuple):
    action: str
    keys: tuple[str, ...]  # characters, or Textual's names
    hint: str  # for the footer
    meaning: str

    @property
    def label(self) -> str:
        return " ".join(map(key_label, self.keys))


def _section(*rows: tuple[str, str, str, str]) -> list[Key]:
    return [Key(action, tuple(keys.split()), hint, meaning) for action, keys, hint, meaning in rows]


SECTIONS = {
    "Find the cost": _section(
        ("hot_path", "H", "hot path", "Open the heaviest path below the cursor"),
        ("enter", "enter", "zoom", "Go to a function's heaviest place; in the tree or flame, zoom"),
        ("back", "escape", "back", "Go back"),
        ("callers", "c", "callers", "Who calls the selection, and what it calls"),
        ("search", "/", "search", "Search every function and run"),
        ("next_place", "n", "next", "Next place of the search result, heaviest first"),
        ("previous_place", "N", "previous", "Previous place"),
    ),
    "Change what is counted": _section(
        ("drop", "d", "drop", "Drop the function, and see what is left without it"),
        ("focus", "f", "focus", "Focus on the function: all its call sites as one tree"),
        ("merge", "m", "merge", "Merge the function into its callers"),
        ("recursion", "r", "recursion", "Fold recursion"),
        ("raise_threshold", "+", "gather", "Raise the threshold: gather small children into one row"),
        ("lower_threshold", "-", "scatter", "Lower the threshold"),
        ("undo", "u", "undo", "Undo the last of these"),
        ("fold", "z", "fold", "Fold or unfold plumbing: importlib, wrappers, bootstraps"),
        ("metric", "x", "metric", "Next metric: host time, device time, memory, calls"),
        ("group", "b", "group", "Group by function, line, input shape, file or package"),
        ("sort", "s", "sort", "Sort by the next column"),
        ("reverse", "S", "reverse", "Reverse the order"),
    ),
    "Views": _section(
        ("view_tree", "1", "tree", "Tree"),
        ("view_table", "2", "table", "Table"),
        ("view_callers", "3", "callers", "Callers"),
        ("view_flame", "4", "flame", "Flame chart"),
        ("view_runs", "5", "runs", "Runs"),
        ("view_summary", "6", "summary", "Summary of findings"),
        ("next_view", "tab", "view", "Next view"),
        ("previous_view", "shift+tab", "view", "Previous view"),
    ),
    "Move": _section(
        ("down", "j down", "down", "Down"),
        ("up", "k up", "up", "Up"),
        ("right", "l right", "open", "Open or descend; in a table, more columns"),
        ("left", "h left", "close", "Close or ascend; in a table, earlier columns"),
        ("toggle", "space", "toggle", "Open or close"),
        ("open_subtree", "*", "open below", "Open everything below the cursor"),
        ("open_all", "E", "open all", "Open all"),
        ("close_all", "C", "close all", "Close all"),
        ("page_down", "pagedown", "page", "Page down"),
        ("page_up", "pageup", "page", "Page up"),
        ("half_down", "ctrl+d", "half page", "Half a page down"),
        ("half_up", "ctrl+u", "half page", "Half a page up"),
        ("first", "g home", "first", "First row"),
        ("last", "G end", "last", "Last row"),
    ),
    "Runs": _section(
        ("next_run", "]", "run", "Next run or file"),
        ("previous_run", "[", "run", "Previous run or file"),
        ("all_runs", "=", "all", "All runs together, as medians"),
        ("diff", "D", "diff", "Make this run the base and compare against it; again to stop"),
    ),
    "More": _section(
        ("source", "v", "source", "Show the source"),
        ("edit", "o", "edit", "Open the source in $EDITOR"),
        ("copy", "y", "copy", "Copy the row, or in a tree its call path (OSC 52)"),
        ("details", "i", "details", "Show the selection's full name, path and values"),
        ("warnings", "w", "warnings", "Show the warnings"),
        ("palette", ": ctrl+p", "commands", "Find a command by name"),
        ("help", "?", "help", "Help"),
        ("suspend", "ctrl+z", "suspend", "Suspend"),
        ("quit", "q ctrl+c", "quit", "Quit"),
    ),
}
KEYS = {key.action: key for section in SECTIONS.values() for key in section}
ACTION_OF = {name: key.action for key in KEYS.values() for name in key.keys}
_LABELS = {
    "down": "↓",
    "up": "↑",
    "left": "←",
    "right": "→",
    "escape": "Esc",
    "pagedown": "PgDn",
    "pageup": "PgUp",
}


def key_label(name: str) -> str:
    if name in _LABELS or len(name) == 1:
        return _LABELS.get(name, name)
    return name.capitalize().replace("+tab", "+Tab")
