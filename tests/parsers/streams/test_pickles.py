"""A pickle gives its plain data or a clear error. Nothing in it is looked up or run."""

import os
import pickle
import sys
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from profwalk.parsers import ProfileError
from profwalk.parsers.streams import pickles
from profwalk.parsers.streams.pickles import read_pickle

SCALARS = st.none() | st.booleans() | st.integers(-(2**64), 2**64) | st.floats(allow_nan=False) | st.text()
PLAIN = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(SCALARS | st.tuples(SCALARS, SCALARS), inner)
    ),
)
FRAME = {"filename": "train.py", "line": 3, "name": "step"}
EVENTS = [{"addr": 2**46 + n, "pool": (0, n), "frames": [FRAME] * 3} for n in range(9000)]


class Stats:
    def __init__(self):
        self.unit = 0.5


@given(PLAIN, st.integers(0, 5))
@pytest.mark.slow
def test_plain_data_comes_back(value, protocol):
    assert read_pickle(pickle.dumps(value, protocol)) == value


@pytest.mark.parametrize("protocol", [2, 4])
def test_a_list_of_records_is_not_interpreted(protocol, monkeypatch):
    monkeypatch.setattr(pickles.limits, "INTERPRETED_OPCODES", 0)
    value = {"before": "x" * 100_000, "events": EVENTS}
    assert read_pickle(pickle.dumps(value, protocol)) == value


@pytest.mark.parametrize("protocol", range(6))
def test_code_is_refused_and_not_run(protocol, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(ProfileError, match=r"names the class or function '\w+\.mkdir'"):
        read_pickle(pickle.dumps([1, MakesFolder()], protocol))
    assert not (tmp_path / "made").exists()


def test_a_module_is_not_imported_even_for_an_expected_class():
    instance = read_pickle(b"\x80\x02ctabnanny\nNannyNag\n)\x81}X\x01\0\0\0aK\x01sb.", ["tabnanny.NannyNag"])
    assert (instance.class_name, instance.state) == ("tabnanny.NannyNag", {"a": 1})
    assert "tabnanny" not in sys.modules


def test_an_expected_class_gives_its_state():
    assert read_pickle(pickle.dumps(Stats()), [f"{__name__}.Stats"]).state == {"unit": 0.5}


@pytest.mark.parametrize(
    "data",
    [
        b"\x80\x04}K\x01" + b"\x85" * 200_000 + b"Ns.",  # Its hash would overflow the stack.
        b"\x80\x04}K\x01" + b"q\x00h\x00\x86" * 80 + b"Ns.",  # Its hash would take for ever.
        b"\x80\x04(" + b"]" * 3_000_000 + b"l.",
        b"\x80\x04\x8e" + (2**40).to_bytes(8, "little") + b".",
        b"\x80\x04X\xff\xff\xff\x7f.",
        b"\x80\x04\x95" + b"\xff" * 8,
        b"\x80\x02\x82\x01.",
        b"\x80\x02Pname\n.",
        pickle.dumps(EVENTS)[:-5000],
    ],
    ids=range(9),
)
def test_what_would_exhaust_the_machine_is_refused(data):
    with pytest.raises(ProfileError):
        read_pickle(data)


def test_a_far_memo_index_takes_no_memory():
    read_pickle(pickle.dumps(1))
    tracemalloc.start()
    assert read_pickle(b"\x80\x02]r\xff\xff\xff\x7f.") == []
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000


@settings(max_examples=max(settings().max_examples, 400))
@given(st.sampled_from([0, 2, 4]), st.integers(0, 300), st.binary(max_size=6), st.integers(0, 6))
def test_fuzzed_pickles(protocol, at, insert, length):
    data = pickle.dumps([EVENTS[:3], {(1, "a"): 1.5}] if at % 2 else EVENTS[:4], protocol)
    with suppress(ProfileError):
        assert not callable(read_pickle(data[:at] + insert + data[at + length :]))
