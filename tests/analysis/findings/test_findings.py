"""Findings, as `summary` gives them."""

import pytest
from support import event, torch_table, trace


@pytest.fixture
def found(cli, saved):
    """The (name, value) of a profile's findings of one kind."""

    def find(profile, kind):
        findings = cli("summary", saved(profile), "--format", "json").json["findings"]
        return [(finding["name"], finding["value"]) for finding in findings if finding["kind"] == kind]

    return find


@pytest.mark.parametrize(
    "wait",
    ["cudaDeviceSynchronize", "cudaStreamSynchronize", "hipDeviceSynchronize", "aten::_local_scalar_dense"],
)
def test_waiting_for_the_device(found, wait):
    table = torch_table([("aten::mm", 70, 70, 5), (wait, 30, 30, 2)])
    assert found(table, "sync") == [(wait, pytest.approx(0.030))]


def test_waits_inside_waits_count_once(found):
    events = [
        event("aten::mm", 0, 600),
        event("aten::item", 600, 400),
        event("aten::_local_scalar_dense", 610, 380),
        event("cudaStreamSynchronize", 620, 360, "cuda_runtime"),
    ]
    assert found(trace(events), "sync") == [("cudaStreamSynchronize", pytest.approx(400e-6))]


@pytest.mark.parametrize(("name", "time"), [("cudaDeviceSynchronize", 1), ("synchronize_clocks", 500)])
def test_a_small_wait_or_a_similar_name_is_no_finding(found, name, time):
    assert found(torch_table([("aten::mm", 1000, 1000, 5), (name, time, time, 1)]), "sync") == []
