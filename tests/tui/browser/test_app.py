"""The browser, driven through Textual's Pilot."""

import asyncio
import random
from unittest.mock import Mock

import pytest
from profwalk.tui.browser import finder
from profwalk.tui.browser.browser import Browser
from profwalk.tui.browser.keys import ACTION_OF
from profwalk.tui.cli.arguments import parse
from profwalk.tui.opening import Opening
from profwalk.tui.terminal.app import ProfwalkApp
from profwalk.tui.text.lines import plain, width_of
from support import CUDA_TABLE, FIXTURES, GPU_EVENTS, PROFILES, event, torch_table, trace

STACKS = """\
main (app.py:1);train (app.py:9);wrapper (util.py:2);step (net.py:5);matmul (ops.py:3) 40
main (app.py:1);train (app.py:9);wrapper (util.py:2);step (net.py:5) 5
main (app.py:1);evaluate (app.py:20);step (net.py:5);matmul (ops.py:3) 25
main (app.py:1);load_model (app.py:30);fill_weights (init.py:7) 30
"""


def opened(*arguments):
    opening = Opening(parse([str(argument) for argument in arguments], stdin_is_terminal=True))
    opening.wait(30)
    return opening


class Screen:
    def __init__(self, app):
        self.lines = ["".join(s.text for s in app.canvas.render_line(y)).rstrip() for y in range(app.size.height)]
        self.text = "\n".join(self.lines)
        cursor = (plain(line) for line in app.canvas.lines[2:] if any("reverse" in style for _, style in line))
        self.cursor = next(cursor, "")
        self.clipboard = app.clipboard

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        return self.text


@pytest.fixture
def browse(saved):
    """Opens some data, and returns the screen after each group of keys. A pair in place of keys is a click."""

    def run(data, *groups, size=(80, 24), options=()):
        files = [
            saved(each) if isinstance(each, str) else each for each in (data if isinstance(data, list) else [data])
        ]
        app = ProfwalkApp(opened(*files, *options), ascii_only="--ascii" in options)

        async def drive():
            screens = []
            async with app.run_test(size=size) as pilot:
                for group in groups or [""]:
                    await (pilot.click(offset=group) if isinstance(group, tuple) else pilot.press(*group.split()))
                    await pilot.pause()
                    screens.append(Screen(app))
            return screens if len(screens) > 1 else screens[0]

        return asyncio.run(drive())

    return run


def test_the_first_screen_names_the_hotspot_and_shows_the_expensive_branches(browse):
    screen = browse(STACKS)
    assert "Hottest: matmul  65 samples (65.0%)" in screen and "plumbing folded" in screen
    assert screen.text.index("train") < screen.text.index("fill_weights") < screen.text.index("evaluate")
    assert "wrapper" not in screen and "step  net.py  ⋯1" in screen and "? help" in screen.lines[-1]


def test_open_close_hot_path_zoom_and_back(browse):
    closed, hot, zoomed, back = browse(STACKS, "C", "H", "h enter", "escape")
    assert "train" not in closed and "matmul" in hot.cursor and "main › train › step › matmul" in hot
    assert "evaluate" not in zoomed and "evaluate" in back


def test_a_row_leads_to_its_heaviest_place_and_escape_returns(browse):
    tree, table, flame = browse(STACKS, "2 enter", "escape", "j 4")
    assert "40.0" in tree.cursor and "matmul" in tree.cursor and "65.0" in table.cursor
    assert "main › load_model › fill_weights" in flame


def test_callers_open_lazily_and_can_be_walked(browse):
    callers, opened_up, walked, back = browse(STACKS, "2 c", "j l", "k c", "escape")
    assert "step" in callers.cursor and "train" in callers and "evaluate" in callers
    assert "main" not in callers and "main" in opened_up
    assert "train" in walked.cursor and "matmul" in walked and "step" in back.cursor


def test_callees_of_another_run_do_not_stay_on_a_flat_report(browse):
    with_stacks, flat = browse([STACKS, CUDA_TABLE], "j c", "] i")
    assert "step" in with_stacks and "step" not in flat and "aten::addmm" in flat


def test_transforms_stack_and_undo(browse):
    dropped, focused, undone = browse(STACKS, "2 j d", "g f", "u u")
    assert "70 samples" in dropped.lines[0] and "drop fill_weights  70.0% left" in dropped
    assert "drop fill_weights › focus matmul" in focused and "100 samples" in undone.lines[0]


def test_threshold_gathers_small_children(browse):
    screen = browse("main;big 90\n" + "".join(f"main;small{n} 2\n" for n in range(5)), "+ + + + +")
    assert "5 more" in screen and "small" not in screen and "threshold 5.0%" in screen


def test_search_marks_reveals_and_walks_places(browse):
    typed, first, second, nothing, folded = browse(
        STACKS, "C / m a t m l", "enter", "n", "/ q z x", "ctrl+u w r a p enter"
    )
    assert "1 match" in typed and "65" in typed.cursor and "place 1 of 2" in first and "25.0" in second.cursor
    assert "No match" in nothing and "wrapper" in folded.cursor and "plumbing folded" not in folded


def test_search_reaches_other_runs(browse):
    screen = browse([STACKS, CUDA_TABLE], "/ a d d m m enter")
    assert "run 2 of 2" in screen and "aten::addmm" in screen.cursor


def test_a_search_in_a_worker_is_caught_up_with_by_enter(browse, monkeypatch):
    monkeypatch.setattr(finder, "_INSTANT", 0)
    assert "fill_weights" in browse(STACKS, "/ f i w e enter").cursor


def test_sorting_by_key_and_by_click(browse):
    by_total, reverse, clicked = browse(CUDA_TABLE, "s", "S", (5, 3))
    assert "aten::linear" in by_total.cursor and "gemm" in reverse.cursor and "aten::addmm" in clicked.cursor


def test_a_narrow_table_keeps_the_name_and_the_sort_column_and_scrolls_to_the_rest(browse):
    screens = browse(CUDA_TABLE, *["l"] * 8, size=(44, 12))
    assert all("▼self" in screen and "aten::addmm" in screen.cursor for screen in screens)
    assert all(any(label in screen.lines[3] for screen in screens) for label in ("calls", "self dev", "total dev"))


def test_the_device_metric_answers_which_layer_launched_a_kernel(browse):
    screen = browse(trace(GPU_EVENTS), "x H")
    assert "device time" in screen and "layer › aten::mm › gemm" in screen


def test_grouping_by_package_and_by_shape(browse):
    assert "torch" in browse("f (app/a.py:1);g (torch/b.py:1) 9\n", "2 b b b").cursor
    assert "[[16, 32], [64, 32], [64]]" in browse(
        FIXTURES / "torch-trace-shapes-memory.json", "2 b", size=(140, 30)
    )


def test_flat_reports_say_what_their_tree_is(browse):
    tree, callers = browse(CUDA_TABLE, "1", "2 c")
    assert "not a call tree" in tree and "export_chrome_trace" in callers
    assert "Measured edges" in browse(FIXTURES / "cprofile-recursion.prof", "1")


def test_many_runs(browse):
    log = "".join(torch_table([("mm", t, t, 2), ("add", 1, 1, 1)]) for t in (90, 10, 11, 12, 11))
    together, runs, one, compared = browse(log, "", "5", "j enter", "D")
    assert "5 runs" in together and "Outlier: run 1, 91 ms (median 12 ms): +79 ms in mm" in together
    assert "outlier" in runs.cursor and "run 2 of 5" in one and "+1 ms" in compared.cursor


def test_a_diff_has_tree_search_and_callers(browse):
    after = STACKS.replace(" 25", " 75").replace("fill_weights", "read_weights")
    table, tree, callers = browse([STACKS, after], "", "1 H", "/ m a t enter c l", options=["--diff"])
    assert "+50" in table.cursor and "new read_weights" in table and "gone fill_weights" in table
    assert "evaluate › step › matmul" in tree and "+50" in callers.cursor


def test_a_finding_jumps_to_its_evidence(browse):
    assert "matmul" in browse(STACKS, "6 enter").cursor


def test_source_copy_palette_and_help(browse):
    options = ["--source-root", FIXTURES]
    source, copied, absent = browse(
        FIXTURES / "pyinstrument-ascii-show-all.txt", "2 v", "escape 1 y", "g v", options=options
    )
    assert "def checksum(size)" in source.cursor and copied.clipboard.startswith("<module>  r.py:1")
    assert "Looked for" in absent
    palette, helped = browse(STACKS, ": s u m m a r y enter", "?")
    assert "Recorded" in palette and "What is slowest?" in helped


def test_warnings_are_shown(browse):
    first, listed = browse(CUDA_TABLE[:1000], "", "w")
    assert "warning" in first.lines[0] and "Line " in first and "footer" in listed


def test_names_are_text_and_wide_ones_keep_the_columns(browse):
    path = trace([event("[self] [/x.so] \x1b[31m", 0, 9), event("計算" * 40, 10, 5)])
    assert "[self] [/x.so] [31m" in browse(path)
    assert browse(path, "4", options=["--ascii"]).text.isascii()


def test_following_does_not_move_the_cursor(saved):
    log = saved(torch_table([("mm", 5, 5, 1), ("add", 1, 1, 1)]))
    opening = Opening(parse([str(log), "--follow"], stdin_is_terminal=True))
    browser = Browser(opening.state(), Mock())
    browser.press("j")
    with open(log, "a") as file:
        file.write(torch_table([("add", 50, 50, 1), ("mm", 5, 5, 1)]) * 2)
    browser.add_runs(opening.new_runs())
    assert browser.pane.selection().name == "add" and "3 runs" in plain(browser.render()[0])


def test_five_thousand_deep_in_every_view(saved):
    stack = ";".join(f"f{level % 1700}" for level in range(5000))
    browser = Browser(opened(saved(f"{stack};leaf 9\n")).state(), Mock())
    for keys in ("H", "4G", "2g", "cH", "6", "1gEG", "r2g"):
        for key in keys:
            browser.press(key)
        assert any("leaf" in plain(line) for line in browser.render()[3:]), keys


FILE_SETS = [[name] for name in PROFILES] + [
    ["--diff", "pstats-recursion.txt", "cprofile-recursion.prof"],
    ["--diff", "pyinstrument-short.txt", "pyinstrument-ascii-show-all.txt"],
    ["--diff", "torch-plain.txt", "torch-trace-shapes-memory.json"],
    [
        "torch-plain.txt",
        "torch-memory.txt",
        "torch-shapes-flops.txt",
        "go-heap.pb.gz",
        "line-profiler-two-functions.txt",
    ],
    [
        "pstats-callers.txt",
        "pstats-callees.txt",
        "pstats-recursion.txt",
        "uftrace-graph.txt",
        "uftrace-graph-fields.txt",
    ],
]


@pytest.mark.parametrize("files", FILE_SETS, ids=" ".join)
def test_any_keys_at_any_size(files, presses=400, seed=0):
    generator = random.Random(f"{files}{seed}")
    browser = Browser(opened(*(name if name[0] == "-" else FIXTURES / name for name in files)).state(), Mock())
    keys = [*ACTION_OF, *"jjjl123456", *["enter", "escape"] * 4]
    for _ in range(presses):
        if generator.random() < 0.05:
            browser.width, browser.height = generator.choice([(80, 24), (40, 10), (160, 48), (20, 6)])
        if generator.random() < 0.1:
            browser.click(generator.randrange(browser.width), generator.randrange(browser.height))
        browser.press(generator.choice(keys))
        if generator.random() < 0.7:
            lines = browser.render()
            assert len(lines) == browser.height
            assert [plain(line) for line in lines if width_of(line) > browser.width] == []
