"""`pytest --durations`. A row is a test, and its phases are metrics of their own."""

import re

from ...model.frames import Frame
from ...model.meta import Meta
from ...model.profile import Profile, Table, columns_from
from ..text.report import Anchor, Lines, TextFormat
from ..text.rows import unjoined

_HEADER = re.compile(r"(?:={1,400} {1,9})?slowest (?:\d{1,9} )?(?:test )?durations {1,9}=")
_ROW = re.compile(r"(?<!\S)(\d{1,9}\.\d{2,9})s (setup|call|teardown) ")
_CUT_ROW = re.compile(r"\d{1,9}\.\d\ds(?: [a-z]{1,8})?")
_HIDDEN = re.compile(r"\((?:\d{1,9}|0\.00) durations (?:< \S{1,20} )?hidden")
_FOOTER = re.compile(r"[= ]*\d{1,9} (?:passed|failed|skipped|error)[\w, ]{0,200} in (\d{1,9}\.\d\d)(?:s| seconds)")
_STARTS = re.compile(rf"{_ROW.pattern}|{_HIDDEN.pattern}|(?<!\S)(?:=+ )?\d+ (?:passed|failed)|(?<!\S)=+ ")


def _read(lines: Lines) -> Profile | None:
    tests: dict[str, dict[str, float]] = {}
    meta: Meta = {}
    for line in unjoined(lines, _HEADER, _STARTS):
        if _HEADER.search(line):
            if tests:
                break
            lines.take()
        elif row := _ROW.match(line):
            values = tests.setdefault(line[row.end() :], {})
            for key in ("self", "total", f"self_{row[2]}"):
                values[key] = values.get(key, 0.0) + float(row[1])
            lines.take()
        elif _HIDDEN.match(line):
            meta["note"] = "pytest hid the shortest phases; -vv shows them"
            lines.pass_over()
        elif footer := _FOOTER.match(line):
            meta["duration"] = float(footer[1])
            break
        elif _CUT_ROW.fullmatch(line):
            lines.skip_damaged(line)
    if not tests:
        return None
    rows = Table([Frame(test, test.partition("::")[0]) for test in tests], columns_from(list(tests.values())))
    # Tests that ran side by side add up to more than the session.
    meta["self_total"] = max(float(rows.column("self").sum()), meta.get("duration", 0.0))
    return Profile(FORMAT.name, rows, meta=meta)


FORMAT = TextFormat(
    "pytest-durations", [Anchor(re.compile("slowest "), _HEADER)], _read, has_footer=True, owns_its_lines=True
)
