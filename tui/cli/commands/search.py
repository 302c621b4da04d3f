"""`profwalk search`: fuzzy matches."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ....analysis.search import SearchIndex
from ....analysis.views.lens import Lens
from ....analysis.views.searchable import SearchCosts
from ..command import Command
from ..options import add_printing_options
from ..printing import Printed, printing
from ..rows import records, row_limit, table_sheet, title


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="every term must match a name or its location")
    add_printing_options(parser)


def answer(lens: Lens, options: Namespace) -> Printed:
    lens = lens if options.group else lens.unsplit
    view, costs = lens.view, SearchCosts(lens)
    index = SearchIndex(view.table.frames, costs.ranks)
    rows = [match.item for match in index.search(options.query, row_limit(options))]
    if rows and not options.metric:
        lens = lens.asking(replace(lens.query, metric=costs.metric_of(rows[0]).name))
    sheet = table_sheet(lens, options, view.table_columns(lens.metric), rows, title(lens))
    remarks = [] if rows else [f"nothing matches {options.query!r}"]
    return Printed(lens, [sheet], lambda: {"rows": records(view.table, rows)}, remarks)


COMMAND = Command("QUERY FILE...", "fuzzy search, best match first", add_arguments, printing(answer))
