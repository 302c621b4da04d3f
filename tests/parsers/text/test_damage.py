"""A damaged report gives the same numbers as the clean one."""

import random
import re

import damage
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from profwalk.parsers import ProfileError
from support import CUDA_TABLE, PROFILES, fixture, numbers, one, read, rows, torch_table

PRINTED = ("sampling-", "yappi-", "pytest-", "lightning-", "nsys-", "nvprof-", "perf-report")
PRINTED += (
    "pprof-",
    "py-spy-dump",
    "torch-",
    "pstats-",
    "pyinstrument-",
    "uftrace-",
    "importtime",
    "line-profiler",
)
REPORTS = {name: fixture(name) for name in PROFILES if name.startswith(PRINTED) and name.endswith(".txt")}
REPORTS["cuda"] = CUDA_TABLE
KINDS = {name: change for stage in damage.STAGES for name, change in stage.items()}


def survives(kinds):
    """Once the line breaks are gone, nothing tells a report's words from other text mixed into them."""
    mixed_in = {"noise", "progress bars", "gutter", "ragged gutter", "page pipes", "compose", "srun"}
    return "newlines collapsed" not in kinds or not mixed_in & set(kinds)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_on_every_report(kind):
    for name, text in REPORTS.items():
        damaged = read(KINDS[kind](text, random.Random(0)))
        assert numbers(damaged) == numbers(read(text)), name
        expected = "flat list|not understood" if kind == "noise" else "flat list"
        assert all(re.search(expected, warning) for warning in damaged[0].warnings), name


@pytest.mark.parametrize("kind", damage.BYTES)
def test_each_encoding_on_every_report(kind):
    for name, text in REPORTS.items():
        assert numbers(read(damage.BYTES[kind](text))) == numbers(read(text)), name


@settings(max_examples=max(settings().max_examples, 400))
@given(
    st.sampled_from(sorted(REPORTS)),
    st.tuples(*(st.sampled_from([None, *stage]) for stage in damage.STAGES)).filter(survives),
    st.sampled_from([None, *damage.BYTES]),
    st.integers(0, 1000),
)
@example("pyinstrument-flat-self.txt", ("double spaced", "quoted", "newlines collapsed"), None, 0)
@example("pyinstrument-flat-self.txt", ("double spaced", "logger", "newlines collapsed"), None, 0)
@example("perf-report-two-events.txt", ("colours", "quoted", "newlines collapsed"), "utf-16 without a bom", 0)
@example("torch-plain.txt", ("progress bars", "gutter", "html breaks"), None, 0)
@pytest.mark.slow
def test_kinds_together(name, kinds, encoding, seed):
    text, generator = REPORTS[name], random.Random(seed)
    for kind in filter(None, kinds):
        text = KINDS[kind](text, generator)
    assert numbers(read(damage.BYTES[encoding](text) if encoding else text)) == numbers(read(REPORTS[name]))


@pytest.mark.parametrize("codec", ["cp437", "cp850", "cp1252"])
def test_windows_code_pages(codec):
    text = REPORTS["pyinstrument-hidden-frames.txt"]
    assert numbers(read(text.encode(codec, "replace"))) == numbers(read(text))
    assert numbers(read(text.encode().decode(codec))) == numbers(read(text))


@pytest.mark.parametrize("name", ["cuda", "pstats-recursion.txt", "uftrace-report-all.txt"])
def test_markdown_table(name):
    text = REPORTS[name].replace(" filename", "  filename")
    lines = [re.split(r"  +|(?<=\d\.\d{3}) (?![mu]?s\b)", line.strip()) for line in text.splitlines()]
    table = "\n".join("| " + " | ".join(cells) + " |" if len(cells) > 2 else " ".join(cells) for cells in lines)
    assert numbers(read(table)) == numbers(read(text))


@pytest.mark.parametrize("prefix", ["[rank{}]: ", "{}: ", "(Worker pid=70{}) 10:01:02 ", "[default{}]:"])
@pytest.mark.parametrize("name", ["cuda", "pyinstrument-hidden-frames.txt", "pstats-recursion.txt"])
def test_ranks_that_print_at_once_are_told_apart(prefix, name):
    generator = random.Random(1)
    texts = [REPORTS[name].replace("checksum", f"sum{rank}").replace("addmm", f"mm{rank}") for rank in range(4)]
    waiting = [[prefix.format(rank) + line for line in text.splitlines()] for rank, text in enumerate(texts)]
    mixed = []
    while any(waiting):
        mixed.append(generator.choice([lines for lines in waiting if lines]).pop(0))
    assert sorted(map(str, numbers(read("\n".join(mixed))))) == sorted(str(numbers(read(t))[0]) for t in texts)


@pytest.mark.parametrize("joint", ["\n", "\nand then\n\n"])
def test_reports_of_different_formats_in_one_file(joint):
    names = [name for name in REPORTS if not name.startswith("pstats-call")]
    for seed in range(5):
        random.Random(seed).shuffle(names)
        expected = [numbers(read(REPORTS[name]))[0] for name in names]
        assert numbers(read(joint.join(REPORTS[name] for name in names))) == expected, names


def test_prefix_on_the_first_line_only():
    for name, text in REPORTS.items():
        logged = f"INFO 10:00:01 train.py:40] {text.lstrip()}INFO 10:00:02 train.py:44] done\n"
        assert numbers(read(logged)) == numbers(read(text)), name


def test_rank_and_step_label_a_run():
    profile = one("".join(f"[rank2]: {line}\n" for line in ["step 40 done", *CUDA_TABLE.splitlines()]))
    assert (profile.meta["rank"], profile.meta["step"]) == (2, 40)


def test_a_row_that_is_lost_is_reported_with_its_line():
    lines = CUDA_TABLE.splitlines()
    lines[4] = lines[4][:80]
    profile = one("\n".join(lines))
    assert "aten::addmm" not in rows(profile) and len(profile.rows) == 5
    assert profile.warnings[0].startswith("Line 5:")


def test_a_count_that_was_cut_short_is_not_believed():
    text = torch_table([("a", 5, 5, 2), ("b", 4, 4, 800)])
    profile = one(text[: text.index("800") + 1])
    assert list(rows(profile)) == ["a"] and profile.warnings


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-01 10:00:00 INFO step;loss 5\n2024-01-01 10:00:01 INFO step;loss 4\n",
        "epoch 1; loss 5\nepoch 2; loss 4\n",
        "Total time: 3.5 s\nFile: a.py\n",
        "1 0.100 0.200 0.300 0.400 (train)\n2 0.100 0.200 0.300 0.400 (train)\n",
        "0.512 loading train.py:12\n0.613 ready train.py:40\n",
        "project\n├─ 1.0 notes\n└─ 2.0 notes\n",
        "Size  Function\n  12  main\n",
        "name;age;score\nx;3;4\n",
        "The Self CPU column and 300 function calls in 1.5 seconds worry me.\n",
    ],
)
def test_an_ordinary_log_is_no_profile(text):
    with pytest.raises(ProfileError):
        read(text)
