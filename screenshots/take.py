"""Takes the screenshots from the real app, on the demo profiles. Run it with `make screenshots`."""

import asyncio
import io
import os
from pathlib import Path

from profwalk.tui.cli.arguments import parse
from profwalk.tui.session.opening import Opening, demo_files
from profwalk.tui.terminal.app import ProfwalkApp
from profwalk.tui.terminal.host import TerminalHost
from rich.console import Console
from rich.segment import Segment, Segments
from rich.terminal_theme import TerminalTheme

TREE, STEPS, TRACE = (Path(file).name for file in demo_files())
HERE = Path(__file__).resolve().parent
SIZE = (80, 24)
# name: (file, keys)
SHOTS = {
    "tree": (TREE, ""),
    "callers": (TREE, "2 c"),
    "drop": (TREE, "2 c j d 1"),
    "search": (TREE, "/ s e m a"),
    "flame": (TREE, "4"),
    "summary": (TREE, "6"),
    "table": (STEPS, ""),
    "runs": (STEPS, "5"),
    "diff": (STEPS, "5 j D"),
    "steps": (TRACE, "5"),
    "timeline": (TRACE, "7"),
}
_COLOURS = ["16181d", "e06c75", "98c379", "e5c07b", "4d7fd1", "b06ad1", "56b6c2", "d7dae0", "5c6370"]
_RGB = [tuple(bytes.fromhex(colour)) for colour in _COLOURS]
THEME = TerminalTheme(_RGB[0], _RGB[7], _RGB[:8], [_RGB[8], *_RGB[1:7], (255, 255, 255)])
# Rich's own template loads a web font.
TEMPLATE = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve">
<style>
.{unique_id}-matrix {{ font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace; font-size: {char_height}px; }}
.{unique_id}-title {{ font-family: sans-serif; font-size: 18px; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""


async def take(name, file, keys):
    opening = Opening(parse([file], stdin_is_terminal=True), is_for_browser=True)
    opening.wait(30)
    app = ProfwalkApp(TerminalHost(opening))
    console = Console(width=SIZE[0], file=io.StringIO(), record=True, force_terminal=True)
    async with app.run_test(size=SIZE) as pilot:
        await pilot.press(*keys.split())
        while not app.engine.wait(0.01):
            await pilot.pause()
        await pilot.pause()
        for y in range(SIZE[1]):
            console.print(Segments([*app.canvas.render_line(y), Segment.line()]))
    svg = console.export_svg(title="profwalk", theme=THEME, code_format=TEMPLATE, unique_id=name)
    (HERE / f"{name}.svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    os.chdir(Path(demo_files()[0]).parent)  # So that no path of this machine shows.
    for name, (file, keys) in SHOTS.items():
        asyncio.run(take(name, file, keys))
