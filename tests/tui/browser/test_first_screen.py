"""The first screen tells the story, and every name can be read at 80 columns."""

import pytest
from support import APP_STACKS, APP_STACKS_AFTER, FIXTURES, TREE_REPORT, event, torch_table, trace

LOAD = "_find_and_load (<frozen importlib._bootstrap>:1)"
SCRIPT = "<module> (job.py:1)"
TORCH = f"{SCRIPT};{LOAD};<module> (/env/site-packages/torch/__init__.py:1)"
IMPORTS = (
    f"{TORCH} 10\n{TORCH};{LOAD};<module> (/env/site-packages/sympy/__init__.py:1) 15\n"
    f"{SCRIPT};{LOAD};<module> (helpers.py:1) 5\n{SCRIPT};main (job.py:9);work (job.py:4) 70\n"
)
CHAIN = "main;a;b;c;d;left 600\nmain;a;b;c;d;right 300\nmain;a;b;tiny 1\nmain;other 98\nmain;speck 1\n"
# A cost that adds up over call sites, and another at the end of a way with a fork at every step.
TWO_COSTS = "".join(
    f"main;run;layer{n};linear;quantize;{leaf} 45\nmain;run;layer{n};linear;gemm{n} 15\nmain;run;layer{n} 20\n"
    for n in range(4)
    for leaf in ("scale", "round")
) + "".join(f"main;load;{''.join(f'init{n};' for n in range(depth))}side{depth} 12\n" for depth in range(14))
TWO_COSTS += f"main;load;{''.join(f'init{n};' for n in range(14))}fill 200\n"


def rows(screen):
    """The names in the tree."""
    start = screen.lines.index(screen.line_with("total")) + 1
    return [line[21:].lstrip("│├└▾▿▸ ") for line in screen.lines[start:-3] if line]


def test_the_tree_shows_both_things_that_the_headlines_name(browse):
    screen = browse(TWO_COSTS)
    assert screen.lines[2] == "360 samples 36%  quantize, over 4 call sites"
    assert screen.lines[3].startswith("200 samples 20%  fill, under")
    assert {"quantize", "fill"} <= {row.split(" › ")[-1] for row in rows(screen)}


@pytest.mark.parametrize("width", [30, 50, 80])
def test_a_headline_keeps_its_number_at_any_width(browse, width):
    headline = browse(f"main;{'very_long_' * 20}name 9\nmain 1\n", size=(width, 24)).lines[2]
    assert headline.startswith("9 samples 90%  very_") and "…" in headline


def test_a_chain_takes_one_row_and_a_small_remainder_none(browse):
    first, split, recalled = browse(CHAIN, "", "j l", "g l")
    assert rows(first) == ["main", "a › b › c › d", "left", "right", "other"]
    assert "▾ main" in first and "900" in first.line_with("a › b")
    assert rows(split) == ["main", "a", "b", "c", "d", "left", "right", "other"] and split.cursor.endswith(" d")
    assert rows(recalled)[-1] == "speck"


def test_a_search_lands_on_a_call_inside_a_chain(browse):
    assert browse(CHAIN, "/ b enter").cursor.endswith("a › b")


def test_guide_lines_join_siblings_at_any_depth(browse):
    stacks = "".join(f"{';'.join(f'f{n}' for n in range(depth))};side{depth} 3\n" for depth in range(1, 16))
    lines = browse(stacks, "E", size=(80, 50)).lines
    first, last = (next(y for y, line in enumerate(lines) if line.endswith(name)) for name in (" f3", " side3"))
    column = lines[first].index("├")
    assert lines[last][column] == "└" and {line[column] for line in lines[first + 1 : last]} == {"│"}


def test_imports_read_as_imports_everywhere(browse):
    first, opened, deepest, flame, found = browse(IMPORTS, "", "G l", "H", "4", "/ i m p o r t space s y")
    assert "30 samples 30%  imports, most in sympy 15, torch 10, helpers 5" in first.lines
    assert rows(first) == ["job.py", "main › work  job.py", "imports: torch, helpers"]
    assert rows(opened)[2:] == ["import torch", "import helpers"]
    assert "job.py › import torch › import sympy" in deepest.lines
    assert "▏import torch" in flame and "import sympy" in found.cursor
    assert not any("<module>" in screen for screen in (first, opened, deepest, flame, found))


def test_labels_take_one_row_and_are_no_finding(browse):
    screen, summary = browse("P1;T1;read 20\nP1;T2;write 10\nP1;T2 5\nP2;T3 65\n", "", "6")
    assert screen.lines[2].startswith("20 us 20%  read")
    assert rows(screen) == ["P2 › T3", "P1 › T1 › read", "P1 › T2", "write"] and "T3" not in summary


def test_by_line_the_flame_chart_has_line_numbers(browse):
    screen = browse("main (a.py:3);f (a.py:8) 5\nmain (a.py:4);f (a.py:8) 5\n", "4", options=["--group", "line"])
    assert "main:3" in screen and "main:4" in screen


def test_the_summary_begins_with_the_headlines_and_leaves_out_a_caller_that_only_leads_to_one(browse):
    first, lines = (screen.lines for screen in browse(TWO_COSTS, "", "6"))
    assert lines[2:4] == first[2:4] and not any("linear, over" in line for line in lines)


def test_the_summary_lists_a_cost_once(browse):
    report = (
        "9 4.000 0.444 4.000 0.444 {method 'to' of 'torch._C._TensorBase' objects}\n1 1.0 1.0 5.0 5.0 a.py:1(f)\n"
    )
    findings = browse(report, "6").lines[2:-3]
    assert [line for line in findings if "4 s" in line] == ["4 s 80%  copies, most in _TensorBase.to"]


@pytest.mark.parametrize("width", [60, 80, 160])
def test_different_kernels_never_look_alike(browse, width):
    start = "void at::native::vectorized_elementwise_kernel<4, at::native::"
    names = [
        f"{start}{functor}<{kind}> >(int)" for functor in ("AddFunctor", "MulFunctor") for kind in ("int", "half")
    ]
    names += [f"Cijk_Ailk_Bljk_{'A_' * 50}MT{size}_{'B_' * 50}" for size in (32, 64)]
    kernels = [event(name, 10 * n, 5, "kernel", pid=0, tid=7) for n, name in enumerate(names)]
    table, details = browse(
        trace([event("op", 0, 99), *kernels]),
        "2",
        "/ A d d enter i",
        size=(width, 24),
        options=["--group", "kernel"],
    )
    shown = [line for line in table.lines[:-3] if line.lstrip().startswith("5 us  16.7")]
    assert len(set(shown)) == len(names) and "void" not in table and "void at::native::" in details
    assert sum("Functor" in line for line in shown) == 4


def test_a_location_goes_before_a_name_is_cut(browse):
    name = "a_name_that_only_just_fits_in_the_tree_at_80_columns"
    assert rows(browse(f"main;{name} (file.py:1) 5\nmain;short (file.py:2) 4\n"))[1:] == [name, "short  file.py"]


def test_callers_add_up_to_the_numbers_above_them(browse):
    screen = browse("main;f 30\nmain;f;wrapper 20\nother;f 10\nmain;f;g 5\n", "/ f enter c")
    assert "self 60 samples" in screen.lines[screen.lines.index("f") + 1]
    assert screen.line_with("called by").split()[:5] == ["its", "total", "%", "its", "self"]
    assert "f by this way: self 50 samples" in screen


def test_totals_of_lines_are_not_called_own_cost(cli):
    text = cli("summary", FIXTURES / "line-profiler-two-functions.txt").out
    assert "with what it calls" in text and "Self:" not in text


def test_a_comparison_says_which_cost_its_columns_are(browse):
    table, tree = browse([APP_STACKS, APP_STACKS_AFTER], "", "1", options=["--diff"])
    assert "self +/-" in table and "self was" in table and "total was" in tree


def test_memory_bars_are_to_scale_and_signed(browse):
    def memory(time, size):
        return {
            "ph": "i",
            "name": "[memory]",
            "pid": 1,
            "tid": 1,
            "ts": time,
            "args": {"Bytes": size, "Device Type": 0},
        }

    events = [event(name, 10 * n, 9) for n, name in enumerate(("big", "half", "free"))]
    events += [memory(1, 4 << 20), memory(11, 2 << 20), memory(21, -4 << 20)]
    screen = browse(trace(events), "1 E", size=(120, 24), options=["--metric", "memory"])
    bars = {line.split()[-1]: line for line in screen.lines[4:-3] if "█" in line}
    assert "+█████████ " in bars["big"] and "+████▌ " in bars["half"] and "-█████████ " in bars["free"]
    assert "4 MiB" in bars["big"]


def test_a_costly_function_is_found_by_its_initials(browse):
    stacks = "main;scaled_dot_product_attention 9000\n" + "".join(f"main;sdpa_{n} 1\n" for n in range(30))
    assert "scaled_dot_product_attention" in browse(stacks, "/ s d p a").cursor


def test_a_search_prefers_real_code_to_a_wrapper(browse):
    screen = browse("main;wrapper;big 90\nmain;wrap_text 10\n", "/ w r a p enter")
    assert "wrap_text" in screen.cursor and "hidden frames" in screen.lines[1] and "now shown" not in screen


@pytest.mark.parametrize("keys", ["E j j j", "j enter E G", "s S j j h", "2 j j j", "4 j j enter j"])
@pytest.mark.parametrize("change", ["r", "d", "f", "+"])
def test_undo_restores_the_screen(browse, keys, change):
    before, changed, restored = browse(TWO_COSTS, keys, change, "u")
    assert changed != before and restored == before


def test_the_next_run_keeps_the_rows_and_the_cursor(browse):
    before, after = browse([CHAIN, CHAIN.replace("600", "700")], "] j l G", "]")
    assert rows(after) == rows(before) and after.cursor.endswith("other") and "700" in after


def test_the_footer_offers_the_source_only_where_there_is_some(browse):
    assert "v source" in browse(TREE_REPORT, options=["--source-root", FIXTURES]).lines[-1]
    assert "v source" not in browse(CHAIN, size=(200, 24)).lines[-1]


def test_the_palette_prefers_an_action_that_is_called_so(browse):
    assert browse(APP_STACKS, ": f l a m e enter").tab == "Flame"


def test_a_cut_tree_says_what_it_left_out(cli, saved):
    assert "the first 2 of 8 nodes" in cli("tree", saved(CHAIN), "-n", 2).out


def test_a_long_name_takes_room_from_columns_that_are_nearly_empty(browse):
    name = "a_" * 50 + "kernel"
    table = torch_table([(name, 9, 12, 2, 0, 0), *((f"op{n}", 1, 2, 3, 0, 0) for n in range(9))], device_total=1)
    first, scrolled = browse(table, "", "l", size=(160, 24))
    assert first.cursor.endswith(name) and "self dev" not in first.line_with("calls")
    assert "self dev" in scrolled.line_with("name")


def test_a_hotspot_in_a_library_is_told_by_the_users_function_above_it(browse):
    entry = "main (job.py:1);margin (job.py:5);iterrows (/env/site-packages/pandas/frame.py:1)"
    screen = browse("".join(f"{entry};{name} (/env/site-packages/pandas/core.py:1) 30\n" for name in "abc"))
    assert screen.lines[2] == "90 samples 100%  margin → iterrows 90" and "M my code" in screen.lines[-1]


def test_an_estimate_is_marked_and_a_measurement_is_not(browse, cli):
    path = FIXTURES / "cprofile-recursion.prof"
    tree, callers = browse(path, "E", "c", size=(120, 200))
    marks = {line.lstrip().startswith("~") for line in tree.lines[5:-4] if line}
    assert marks == {True, False} and "~" not in callers
    assert cli("tree", path, "--format", "json").json["estimated"] is True


def test_a_headline_leaves_out_later_details_before_it_shortens_the_name(browse):
    name, lib = "quantize_" + "x" * 36, "/env/site-packages/ao/q.py"
    sites = (f"decode_one_token (job.py:2);p{n} ({lib}:{n + 5});{name} ({lib}:2);leaf{n} 20\n" for n in range(4))
    assert browse("".join(sites) + "main (job.py:9) 20\n").lines[2].endswith(f"{name}, over 4 call sites")
