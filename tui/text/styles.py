"""Rich style names. Only the terminal's own 16 colours are used, so any background works and codes are short."""

PLAIN = ""
DIM = "dim"
BOLD = "bold"
CURSOR = "reverse"
ACCENT = "cyan"
FIGURE = "bold cyan"
BAR = "cyan not bold"
TAB = "bold reverse"
SORTED = "bold underline"
MATCH = "bold underline magenta"
WORSE = "red"
BETTER = "green"
WARNING = "bold red"
FLAME_MATCH = "bold underline bright_white on red"
FLAME_CURSOR = "bold reverse"
FLAME_PACKAGES = (
    "black on cyan",
    "black on yellow",
    "black on green",
    "bright_white on magenta",
    "bright_white on blue",
    "black on bright_cyan",
    "black on bright_yellow",
    "black on bright_green",
)
FLAME_OTHER = "bright_white on bright_black"
