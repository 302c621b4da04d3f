"""What the timeline draws."""

import pytest
from driving import Driver, through_the_app
from profwalk.analysis.errors import NotAvailableError
from profwalk.model.window import Window
from profwalk.tui.browser.panes.timeline import scene
from profwalk.tui.browser.panes.timeline.lane import Lane
from profwalk.tui.browser.panes.timeline.paint import instant
from support import APP_STACKS, FIXTURES, LARGE, SMALL, trace
from timelines import TWO_DEVICES, call, lanes, launch, ranks, ruler, selected, training

GUTTER = 14


@pytest.mark.parametrize("size", [SMALL, LARGE, (40, 10)], ids=str)
def test_whole(check_screen, size):
    check_screen(training(), "7", size=size)


def test_a_gap(check_screen):
    check_screen(training(), "7 g")


def test_a_step(check_screen):
    check_screen(training(), "7 l enter -")


def test_a_collective_on_three_ranks(check_screen):
    check_screen(ranks(), "7 l J J F")


def test_two_devices(check_screen):
    check_screen(TWO_DEVICES, "7")


@pytest.mark.parametrize("name", ["torch-trace-shapes-memory.json", "py-spy-sampled.speedscope.json"])
def test_real_recordings(check_screen, name):
    check_screen(FIXTURES / name, "7 j j")


@pytest.mark.parametrize("name", ["node-idle.cpuprofile", "perf-script.txt", "viztracer-children-first.json"])
def test_the_selection_is_a_function_of_the_other_views(browse, name):
    timeline, table = browse(FIXTURES / name, "7 H", "2")
    assert selected(timeline).split("  ")[0] in table.cursor


def test_a_profile_without_time_says_what_to_record(browse):
    assert "export_chrome_trace" in browse(APP_STACKS, "7")


def test_in_ascii_the_characters_alone_tell_busy_from_idle(saved):
    tiny = [call("tiny", 200 + n / 10, 0.1) for n in range(1000)]
    sparse = [call("sparse", 400 + n, 0.01) for n in range(100)]
    path = saved(trace([call("first", 0, 100), *tiny, *sparse, call("last", 560, 100)]))
    (screen,) = through_the_app([path, "--ascii"], ["7 home"])
    row = screen.line_with("last")[GUTTER + 10 :]
    assert screen.text.isascii() and "?" not in "".join(screen.lines[:-1])
    assert row == " " * 10 + "#" * 10 + " " * 10 + "_" * 10 + " " * 6 + "|last ===="


def test_ranks_are_aligned_by_their_collectives(browse):
    """Rank 2's clock is 900 ms ahead, and its first step begins 20 ms early."""
    screen = browse(ranks(), "7 0")
    assert lanes(screen)[:3] == ["▾ r0 main", "▸ r0 GPU 0", "stream 9"]
    assert len({len(line) for line in screen.lines if "stream 9" in line}) == 1
    assert len({line.index("▏ProfilerStep#2") for line in screen.lines if " main" in line}) == 1


def test_a_collective_names_the_rank_that_came_last(browse):
    early, late = browse(ranks(), "7 J J", "J J J")
    assert "waited 40 ms for rank 1, the last of 3" in early
    assert "this rank came last of 3; the others waited up to 40 ms" in late


def test_a_queued_kernel_is_not_blamed_on_the_host(browse):
    ids = iter(range(1, 9))
    events = [call("work", 0, 100), *launch(ids, 0, "a", 1, 19), *launch(ids, 5, "b", 60, 40)]
    assert "already queued" in browse(trace(events), "7 g")


def test_a_deep_thread_leaves_room_for_the_device_and_scrolls(browse):
    ids = iter(range(1, 9))
    deep = [call(f"level{n}", n, 300 - 3 * n) for n in range(40)]
    top, bottom = browse(trace([*deep, *launch(ids, 45, "gemm", 60, 90)]), "7 space", "H")
    assert "↓ deeper" in top and "gemm" in top and "gemm" in bottom and "level39" in bottom and "more" in bottom


def test_threads_that_do_little_share_a_line(browse):
    events = [call("main", 0, 330), *(call(f"blip{tid}", 100 * tid, 5, tid=tid + 1) for tid in (1, 2, 3))]
    closed, opened = browse(trace(events), "7", "J space")
    assert closed.line_with("▸ 3 threads")[GUTTER:] == (" " * 20 + "█" + (" " * 19 + "█") * 2)
    assert lanes(opened) == ["thread 1", "▾ 3 threads", "thread 2", "thread 3", "thread 4"]


def test_an_odd_step_is_marked_among_many(browse):
    steps = [call(f"ProfilerStep#{n}", 10 * n + 90 * (n > 333), 100 if n == 333 else 10) for n in range(1, 1000)]
    overview = browse(trace(steps), "7").line_with("steps")
    assert "┬333!" in overview and "┬600" in overview


def test_a_folded_function_is_unfolded_to_be_shown(browse):
    assert selected(browse(training(), "2 / w r a p enter t")).startswith("wrapper  22 ms")


def test_a_finding_leads_to_its_stretch_of_time(browse):
    ids, events = iter(range(1, 99)), []
    for number, (start, waits) in enumerate([(0, 40), (100, 70), (200, 40)]):
        events += [call(f"ProfilerStep#{number}", start, 100, "user_annotation")]
        events += [
            call("aten::copy_", start, 95),
            call("cudaMemcpyAsync", start, 4, "cuda_runtime", correlation=90 + number),
        ]
        events += [call("Memcpy HtoD", start + 1, waits + 20, "gpu_memcpy", 0, 7, correlation=90 + number)]
        events += launch(ids, start + 95, "gemm", start + 96, 4)
    screen = browse(trace(events), "enter")
    assert screen.tab == "Timeline" and selected(screen) == "Memcpy HtoD  90 ms at 101 ms"


class Curve(Lane):
    def draw(self, axis, lines, selected):
        return [[("~" * axis.columns, "")]]

    def describe(self, spot, zero, width):
        return [[(f"curve at {spot.start - zero}", "")]]


def test_a_profile_without_events_can_have_lanes_of_another_kind(saved, monkeypatch):
    def refuse(state):
        raise NotAvailableError("no events")

    monkeypatch.setattr(scene, "LANE_SOURCES", [refuse, lambda state: [Curve("bytes", Window(0, 66_000))]])
    screen = Driver(saved(APP_STACKS)).press("7 l l g L enter + -")
    assert "~" * 66 in screen and "curve at 2500" in screen and ruler(screen).startswith("66 us wide")


@pytest.mark.parametrize(
    ("time", "precision", "text"),
    [(0, 5, "0"), (200, 100, "200 ns"), (-1_500_000, 500_000, "-1.5 ms"), (2_000_000_300, 100, "2.0000003 s")],
)
def test_an_instant_has_the_digits_that_it_needs(time, precision, text):
    assert instant(time, precision) == text


def test_from_a_threads_row_to_its_lane(browse):
    row, lane = browse(training(), "1 / t h r e a d space 2 enter", "t", options=["--metric", "host"])
    assert "thread 2" in row.cursor and selected(lane).startswith("autograd: MmBackward0")


@pytest.mark.parametrize(("group", "slowest"), [("module", "20 ms at 50 ms"), ("class", "25 ms at 25 ms")])
def test_from_a_modules_row_to_its_slowest_call(browse, group, slowest):
    spans = [("Linear_0", 0, 15), ("Linear_1", 25, 25), ("Linear_0", 50, 20)]
    events = [call(f"nn.Module: {name}", start, length, "python_function") for name, start, length in spans]
    assert selected(browse(trace(events), "2 t", options=["--group", group])).endswith(slowest)
