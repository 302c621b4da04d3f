import subprocess
import sys

import pytest
from support import CUDA_TABLE, FIXTURES, fixture, numbers, one, read, rows

TREE = fixture("pyinstrument-hidden-frames.txt")


@pytest.mark.parametrize(("name", "page"), [("données_größe", "cp1252"), ("загрузка_данных", "cp1251")])
def test_bytes_that_are_not_utf8_are_spelled_out(name, page):
    profile = one(CUDA_TABLE.replace("aten::copy_", name).encode(page))
    spelled = ascii(name.encode(page).decode("latin-1")).strip("'")
    assert rows(profile)[spelled] == rows(one(CUDA_TABLE))["aten::copy_"]


def test_no_break_spaces_of_one_byte():
    assert numbers(read(CUDA_TABLE.replace(" ", "\xa0").encode("cp1252"))) == numbers(read(CUDA_TABLE))


def test_names_that_were_misread_once_or_twice_are_restored():
    table = CUDA_TABLE.replace("aten::copy_", "données")
    for _ in range(2):
        table = table.encode().decode("cp1252")
        assert "données" in rows(one(table))


def test_one_foreign_line_leaves_the_others_as_they_are():
    tree = TREE.replace("save", "保存")
    assert numbers(read(b"caf\xe9 \x81\n" + tree.encode())) == numbers(read(tree))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "utf-32-le"])
def test_wide_text(encoding):
    assert numbers(read(TREE.encode(encoding))) == numbers(read(TREE))


@pytest.mark.parametrize("hole", [1, 10, 5000])
def test_a_hole_of_zeros_is_not_wide_text(hole):
    assert numbers(read(bytes(hole) + TREE.encode())) == numbers(read(TREE))


def test_clean_files_import_no_library_for_decoding_or_unpacking():
    code = "import sys; from profwalk.parsers import load; [*map(load, sys.argv[1:])]; print(*sys.modules)"
    files = [FIXTURES / "pyinstrument-hidden-frames.txt", FIXTURES / "cprofile-recursion.prof"]
    modules = subprocess.check_output([sys.executable, "-c", code, *files], text=True).split()
    assert not {"charset_normalizer", "ftfy", "zstandard", "tarfile"} & set(modules)


def test_mojibake_beside_html_entities():
    page = CUDA_TABLE.replace("<", "&lt;").replace("  ", "&nbsp;\xa0").encode().decode("latin-1")
    assert numbers(read(page)) == numbers(read(CUDA_TABLE))
