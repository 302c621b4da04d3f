"""What the tests of the cache share."""

from dataclasses import fields, is_dataclass

import numpy as np
import pytest
from support import FIXTURES, ROOT

CASES = ROOT.parent / "shared/cases"
_NO_PROFILES = (".py", ".md", ".cc", ".pyc", ".expect.json", ".questions.json")


def _profiles_in(folder, **marks):
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.endswith(_NO_PROFILES))
    return [pytest.param(path, id=str(path.relative_to(folder)), **marks) for path in files]


def every_profile(*marks):
    """The fixtures, with these marks, and the cases where those lie beside the checkout."""
    return _profiles_in(FIXTURES, marks=marks) + _profiles_in(CASES, marks=pytest.mark.slow)


def assert_same(one, other):
    """In value, in type and in order."""
    assert type(one) is type(other)
    if isinstance(one, np.ndarray):
        assert (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes())
    elif is_dataclass(one):
        for field in fields(one):
            assert_same(getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, dict):
        assert_same(list(one.items()), list(other.items()))
    elif isinstance(one, (list, tuple)):
        for pair in zip(one, other, strict=True):
            assert_same(*pair)
    else:
        assert one == other or repr(one) == repr(other) == repr(type(one)("nan"))
