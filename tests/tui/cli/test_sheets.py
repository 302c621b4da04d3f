"""Names stay text in what is printed."""

import csv

import pytest


@pytest.mark.parametrize("start", "=+-@")
def test_no_name_becomes_a_spreadsheets_formula(cli, saved, start):
    rows = csv.reader(cli("top", saved(f"main;{start}cmd 2\nmain 1\n"), "--format", "csv").out.splitlines())
    assert [row[0] for row in rows] == ["name", f"'{start}cmd", "main"]
