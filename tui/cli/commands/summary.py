"""`profwalk summary`: the findings."""

from argparse import ArgumentParser, Namespace

import numpy as np

from ....analysis.columns import Column
from ....analysis.export import number
from ....analysis.findings import findings
from ....analysis.lens import Lens
from ...text.facts import recording
from ...text.wording import worded
from ..command import Command
from ..options import add_printing_options
from ..printing import Printed, printing
from ..sheets import Sheet, Texts


def add_arguments(parser: ArgumentParser) -> None:
    add_printing_options(parser)
    parser.set_defaults(needs_events=True)


def answer(lens: Lens, options: Namespace) -> Printed:
    found = findings(lens.view, lens.metric)[: options.n or None]
    facts = recording(lens.view, lens.metric)
    records = [
        {
            "kind": f.kind,
            "text": worded(f, lens).text,
            "name": f.subject.name if f.subject else None,
            "value": number(float(f.cost)),
        }
        for f in found
    ]
    rank = Column("rank", "", "runs", np.arange(1.0, len(found) + 1))
    numbers, texts = [rank], [Texts("finding", [str(record["text"]) for record in records])]
    if options.format == "csv":
        numbers = [Column("value", "value", "", np.array([f.cost for f in found], float))]
        texts = [Texts(key, [str(record[key] or "") for record in records]) for key in ("kind", "name", "text")]
    return Printed(
        [Sheet(numbers, range(len(found)), texts, facts)], lambda: {"findings": records, "recording": facts}
    )


COMMAND = Command("FILE...", "what was recorded, and what stands out", add_arguments, printing(answer))
