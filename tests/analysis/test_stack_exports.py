"""Exports are read here by the rules of their readers: flamegraph.pl, and speedscope's importers."""

import json
import re

import numpy as np
import pytest
from profwalk.analysis.export import as_collapsed, as_speedscope
from profwalk.model.tree import from_preorder
from profwalk.parsers import Frame
from pytest import approx
from support import one, paths, recorded


def export(writer, names, totals, unit):
    """A root with the other names as its children."""
    frames = [Frame(name) for name in names]
    tree = from_preorder(frames, [-1] + [0] * (len(names) - 1), range(len(names)), {})
    warnings = []
    extra = ["title"] if writer is as_speedscope else []
    return "".join(writer(tree, np.array(totals, float), unit, False, *extra, warn=warnings.append)), warnings


def counts(text):
    """Every line but the comments has one whole count, and nothing before it passes for a second one."""
    found = [re.fullmatch(r"(.*) (\d+)", line) for line in text.splitlines() if not line.startswith("#")]
    assert not any(re.search(r"\s\d+(\.\d*)?$", line[1]) for line in found)
    assert not re.search(r"(?m)^#.*\s\d+$", text)
    return [int(line[2]) for line in found]


def test_names_are_not_taken_for_counts_or_locations_and_read_back():
    names = ["main 1", "worker 12", "step 0.5", "7", "copy (cuda:0)", "f (a.py:3)", "tab\t3"]
    text, warnings = export(as_collapsed, names, [7, 1, 1, 1, 1, 1, 1], "samples")
    assert counts(text) == [1] * 7 and not warnings
    assert list(one(text).rows.frames) == [Frame(name.replace("\t", " ")) for name in names]


def test_small_fractions_are_scaled_and_read_back():
    text, warnings = export(as_collapsed, "abc", [100, 0.3, 41.5], "percent")
    assert counts(text) == [582, 3, 415] and "multiplied by 10." in warnings[0]
    assert paths(one(text).tree) == {"a": 100, "a;b": 0.3, "a;c": 41.5}


def test_large_fractions_are_rounded_and_keep_their_total():
    text, warnings = export(as_collapsed, "abcde", [90_000, 0.5, 0.5, 0.5, 0.5], "samples")
    assert sum(counts(text)) == 90_000 and not warnings


@pytest.mark.parametrize("writer", [as_collapsed, as_speedscope])
@pytest.mark.parametrize("unit", ["bytes", "samples"])
def test_negative_weights_are_left_out_with_a_warning(writer, unit):
    text, warnings = export(writer, "abc", [700, 900, -200], unit)
    assert len(warnings) == 1 and "1 of 3" in warnings[0] and "-200" in warnings[0]
    assert one(text).tree.values["total_memory" if unit == "bytes" else "total"].min() >= 0


def test_rounded_times_are_not_called_negative():
    tree, warnings = recorded("pyinstrument-ascii-show-all.txt").tree, []
    text = "".join(as_collapsed(tree, tree.values["total"], "seconds", False, warnings.append))
    assert sum(counts(text)) / 1e9 == approx(tree.values["total"][0]) and not warnings


def test_speedscope_events_are_in_order_and_end_at_the_end():
    (profile,) = json.loads(export(as_speedscope, "abc", [0.7, 0.1, 0.2], "samples")[0])["profiles"]
    times = [event["at"] for event in profile["events"]]
    assert times == sorted(times) and times[-1] == profile["endValue"] == 0.7
