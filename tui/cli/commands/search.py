"""`profwalk search`: fuzzy matches."""

from argparse import ArgumentParser, Namespace

from ....analysis.search import SearchIndex
from ....analysis.views.lens import Lens
from ....analysis.views.searchable import search_costs
from ..command import Command
from ..options import add_printing_options
from ..printing import Printed, printing
from ..rows import records, row_limit, table_sheet


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="every term must match a name or its location")
    add_printing_options(parser)


def answer(lens: Lens, options: Namespace) -> Printed:
    view = lens.view
    index = SearchIndex(view.table.frames, search_costs(lens, view))
    rows = [match.item for match in index.search(options.query, row_limit(options))]
    sheet = table_sheet(lens, options, view.table_columns(lens.metric), rows, [])
    remarks = [] if rows else [f"nothing matches {options.query!r}"]
    return Printed([sheet], lambda: {"rows": records(view.table, rows)}, remarks)


COMMAND = Command("QUERY FILE...", "fuzzy search, best match first", add_arguments, printing(answer))
