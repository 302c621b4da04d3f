"""No string of a loaded profile can change the terminal."""

import io
import json
import pickle
import zipfile

import pytest
from profwalk.model.frames import Frame
from profwalk.model.profile import Profile, Table
from profwalk.parsers import ProfileError
from profwalk.parsers.cleaning import cleaned
from profwalk.parsers.loading import read_input
from profwalk.parsers.sources.follow import Follower
from support import CUDA_TABLE, one, paths, read, rows

ODD = "odd\x1b\x07\x9b\u202ename"


def _trace():
    call = {"ph": "X", "cat": "cpu_op", "name": ODD, "ts": 0, "dur": 5, "pid": 1, "tid": 1}
    call["args"] = {"Input Dims": [[2]], "Input type": [ODD], "Concrete Inputs": [ODD]}
    thread = {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": ODD}}
    return json.dumps({"traceEvents": [thread, call, call | {"tid": 2}]}).encode()


def _snapshot():
    frames = [{"name": ODD, "filename": ODD + ".py", "line": 1}]
    event = {"action": "alloc", "addr": 0, "size": 512, "stream": 0, "frames": frames}
    return pickle.dumps({"segments": [], "device_traces": [[event]]})


def _archive():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(ODD, "a;b 1\n")
    return packed.getvalue()


INPUTS = {
    "trace": _trace(),
    "snapshot": _snapshot(),
    "member": _archive(),
    "unit": f"events: {ODD}\ncmd: {ODD}\nfl={ODD}\nfn=f\n1 5\n".encode(),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_no_part_of_a_profile_keeps_a_control_character(kind):
    everything = pickle.dumps(read_input(INPUTS[kind], keep_events=True))
    assert b"oddname" in everything and b"odd\x1b" not in everything


def test_names_that_differ_only_in_control_characters_stay_apart():
    profile = one("main;work 1\nmain;wo\x07rk 2\nmain;wo\x08rk 4\nmain;work #2 8\n")
    assert paths(profile.tree) == {
        "main": 15,
        **{"main;work": 1, "main;work #3": 2, "main;work #4": 4, "main;work #2": 8},
    }
    assert rows(profile)["work #4"]["self"] == 4


def test_a_clean_profile_is_not_copied():
    profile = Profile("collapsed", Table([Frame("保存\xa0all", "a.py", 3)], {}))
    assert cleaned(profile) is profile


def test_an_error_is_printable(saved):
    with pytest.raises(ProfileError, match="oddname: the file is empty"):
        read_input(saved("", ODD))


def test_a_followed_report_is_cleaned_too(saved):
    table = CUDA_TABLE.replace("aten::copy_", "co\x07py")
    (run,) = Follower(str(saved(table))).poll()
    assert "copy" in rows(run.profile) and rows(run.profile) == rows(read(table)[0])
