"""`profwalk source`: a function's lines, with their costs."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

from ....analysis.errors import NotAvailableError
from ....analysis.export import plain_values
from ....analysis.views.lens import Lens
from ....model.profile import Table, columns_from
from ...session.lookup import frames_named
from ...source.costed import CostedSource
from ..command import Command
from ..options import add_printing_options, add_source_root
from ..printing import Printed, printing
from ..sheets import Sheet, Texts


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a function's name, or 'NAME FILE:LINE'")
    add_printing_options(parser)
    add_source_root(parser)


def answer(lens: Lens, options: Namespace) -> Printed:
    function = frames_named(lens.study.view(replace(lens.query, group="function")), options.name)[0]
    try:
        file = CostedSource(lens, function, options.source_root)
        costs, path, remarks = file.costs, file.source.path, [file.doubt] if file.doubt else []
        texts = {line: file.lines[line - 1] for line in file.span() if line <= len(file.lines)}
    except NotAvailableError as error:
        costs, path, texts = lens.line_costs(function), function.file or "", {}
        if not costs.own_lines:
            raise
        remarks = [str(error).partition(" Looked for")[0]]
    if not costs.own_lines:
        remarks.append("this profile has no costs by line; `profwalk run` records them")
    texts = {line: costs.frames[line].detail for line in costs.own_lines} | texts
    lines = sorted(texts)[: options.n or None]
    values = [costs.values.get(line, {}) for line in lines]
    table = Table([function] * len(lines), columns_from(values))
    make = lens.view.column_maker(table, lens.metric)
    others = [key for key in (lens.metric.self_key, "calls") if key in table.values and key != costs.key]
    numbers = [*make.with_share(make.plain(costs.key)), *map(make.plain, others)]
    words = [Texts("line", list(map(str, lines))), Texts("source", [texts[line] for line in lines], is_code=True)]

    def document() -> dict[str, Any]:
        records = [
            {"line": line, "text": texts[line], "values": plain_values(each)}
            for line, each in zip(lines, values, strict=True)
        ]
        return {"name": function.name, "file": path, "lines": records}

    return Printed(
        lens,
        [Sheet(numbers, range(len(lines)), words, [f"{function.name} · {path} · {lens.metric.label}"])],
        document,
        remarks,
    )


COMMAND = Command("NAME FILE...", "a function's lines, with their costs", add_arguments, printing(answer))
