import pytest
from profwalk.analysis.errors import NotAvailableError
from profwalk.parsers import Frame
from profwalk.tui.source.files import find_source


def test_source_is_found_by_root_folder_or_environment(saved, tmp_path, monkeypatch):
    mine = saved("\n\ndef f():\n    pass\n", "shop/cart.py")
    assert find_source(Frame("f", "/srv/old/shop/cart.py", 3), [str(tmp_path)])[::2] == (str(mine), 3)
    monkeypatch.chdir(tmp_path)
    assert find_source(Frame("f", "shop/cart.py")).line == 3
    assert find_source(Frame("f", "shop/cart.py", 900)).doubt
    assert find_source(Frame("approx", "/opt/x/site-packages/pytest/__init__.py")).path == pytest.__file__
    with pytest.raises(NotAvailableError, match=r"(?s)--source-root.*/opt/x/site-packages/other/cart\.py"):
        find_source(Frame("f", "/opt/x/site-packages/other/cart.py"), [str(mine.parent)])
