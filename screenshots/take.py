"""Takes the screenshots from the real app. Run it with `make screenshots`.

Those of GPU traces need the public traces in ../shared, and are left as they are without them.
"""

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

HERE = Path(__file__).resolve().parent
TREE, STEPS, _ = map(Path, demo_files())
SERVICE = HERE.parent / "tests/fixtures/recordings/django-many-queries.speedscope.json.gz"
TRACES = HERE.parents[1] / "shared/cases/gpu-traces"
RESNET, BEFORE, AFTER = (
    TRACES / f"{name}.json.gz" for name in ("resnet-no-loader-workers", "recommender-before", "recommender-after")
)
SIZE = (80, 24)
# name: (files, keys). Two files are compared.
SHOTS = {
    "service": ([SERVICE], ""),
    "gpu": ([RESNET], ""),
    "timeline": ([RESNET], "7"),
    "regression": ([BEFORE, AFTER], "x"),
    "tree": ([TREE], ""),
    "runs": ([STEPS], "5"),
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


async def take(name, files, keys):
    os.chdir(files[0].parent)  # So that no path of this machine shows.
    words = ["--diff"] * (len(files) - 1) + [file.name for file in files]
    opening = Opening(parse(words, stdin_is_terminal=True), is_for_browser=True)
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
    for name, (files, keys) in SHOTS.items():
        if files[0].exists():
            asyncio.run(take(name, files, keys))
