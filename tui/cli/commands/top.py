"""`profwalk top`: the flat table."""

from argparse import ArgumentParser, Namespace

from ....analysis.export import number
from ....analysis.metrics import quantity
from ....analysis.views.lens import Lens
from ....model.keys import aspect_of
from ...errors import UsageError
from ...text.wording import headlines
from ..command import Command
from ..options import add_printing_options
from ..printing import Printed, printing
from ..rows import records, row_extras, row_limit, table_sheet, title

_OVERLAPPING = 1.05  # threads' time over the wall time


def add_arguments(parser: ArgumentParser) -> None:
    add_printing_options(parser)
    parser.add_argument("--sort", metavar="KEY", help="a value key, such as total, calls or self_device")


def answer(lens: Lens, options: Namespace) -> Printed:
    view = lens.view
    columns = view.table_columns(lens.metric)
    keys = [column.key for column in columns if not aspect_of(column.key)]
    if options.sort and options.sort not in keys:
        raise UsageError(f"this profile has no value {options.sort!r} to sort by; choose from {', '.join(keys)}")
    order = next(c for c in columns if c.key == (options.sort or keys[0])).order()
    rows = order[view.is_listed(lens.metric)[order]][: row_limit(options)].tolist()
    total = view.total(lens.metric)
    return Printed(
        lens,
        [table_sheet(lens, options, columns, rows, title(lens) + _notes(lens))],
        lambda: {
            "rows": records(view.table, rows, row_extras(view)),
            "total": None if total is None else number(total),
        },
    )


def _notes(lens: Lens) -> list[str]:
    view, metric, notes = lens.view, lens.metric, [sentence.text for sentence in headlines(lens)]
    total, extent = view.total(metric), view.extent(metric)
    if total and extent and total >= _OVERLAPPING * extent:
        notes.append(f"Shares are of {quantity(total, metric.unit)}: all threads added up, waiting included")
    return notes


COMMAND = Command("FILE...", "the flat table, by self cost", add_arguments, printing(answer))
