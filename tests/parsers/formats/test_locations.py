import pytest
from profwalk.analysis.trees.printed_callers import has_printed_stacks, printed_callers
from profwalk.model.frames import printed_stack, split_location
from profwalk.model.profile import Table, columns_from
from profwalk.parsers import Frame
from support import recorded, rows

LABELS = [
    "copy to device (cuda:0)",
    "load (size:32)",
    "read (I/O)",
    "split (train/val:2)",
    "GET (example.com:80)",
    "layer(3): attention",
    "nccl:all_reduce:4",
]


@pytest.mark.parametrize("label", LABELS)
def test_a_label_stays_whole(label):
    assert split_location(label) == Frame(label)


@pytest.mark.parametrize("spelling", ["f ({}:3)", "{}(3): f", "{}:f:3"])
def test_a_location_is_split(spelling):
    for file in ("a.py", "/srv/bin/serve", "C:\\my app (x86)\\a.py", "<frozen runpy>", "src/kernel.cu"):
        assert split_location(spelling.format(file)) == Frame("f", file, 3)
    assert split_location(spelling.format("serve"), is_code=True) == Frame("f", "serve", 3)


def test_a_table_by_stack_is_told_from_one_by_shape():
    by_stack = recorded("torch-stacks-flops.txt").rows
    assert has_printed_stacks(by_stack) and not has_printed_stacks(recorded("torch-shapes-flops.txt").rows)
    assert not has_printed_stacks(recorded("line-profiler-two-functions.txt").rows)
    assert printed_stack(by_stack.frames[1])[:2] == [
        Frame("<built-in function linear>"),
        Frame("forward", "torch/nn/modules/linear.py", 130),
    ]


def test_printed_stacks_give_callers():
    stacks = ["[[2, 3]] < a.py(1): f < a.py(9): main", "a.py(1): f < a.py(5): g", "a.py(5): g"]
    frames = [*(Frame("aten::mm", detail=stack) for stack in stacks), Frame("aten::add", detail=stacks[2])]
    table = Table(frames, columns_from([{"self": cost} for cost in (1, 2, 4, 8)]))
    assert rows(printed_callers(table, [Frame("aten::mm")])) == {"f": {"self": 3}, "g": {"self": 4}}
    assert rows(printed_callers(table, [frames[1]])) == {"f": {"self": 2}}
    above = printed_callers(table, [Frame("aten::mm"), Frame("f", "a.py", 1)])
    assert rows(above) == {"main": {"self": 1}, "g": {"self": 2}}
