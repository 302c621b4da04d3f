"""`profwalk steps`: a line for each step."""

from argparse import ArgumentParser, Namespace
from typing import Any

from ....analysis.export import number, plain_values
from ....analysis.findings.steps import step_causes
from ....analysis.lens import Lens
from ....analysis.metrics import quantity
from ....analysis.step_table import StepTable
from ....parsers.model.profile import values_at
from ...text.facts import counted, runs_title, step_note
from ..command import Command
from ..options import add_printing_options
from ..printing import Printed, printing
from ..rows import cause_records
from ..sheets import Sheet, Texts


def add_arguments(parser: ArgumentParser) -> None:
    add_printing_options(parser)
    parser.set_defaults(needs_events=True)


def answer(lens: Lens, options: Namespace) -> Printed:
    recording, *others = lens.recordings()
    table, steps = StepTable(recording), recording.steps
    rows = recording.steps_in(lens.window).nonzero()[0].tolist()[: options.n or None]
    name, median = runs_title(lens.study, (recording.run,)), quantity(table.steps.median, "seconds")
    title = f"{name} · {counted(len(table), 'step')} · median {median}"
    remarks = [f"these are the steps of run {recording.run + 1}; --run picks another"] if others else []
    if steps.concurrent:
        remarks.append(f"{counted(steps.concurrent, 'call')} began during another step, and so are no steps")

    def record(index: int) -> dict[str, Any]:
        return {
            "step": int(steps.number[index]),
            "start": number(float(table.steps.start[index])),
            "values": plain_values(values_at(table.values, index)),
            "outlier": bool(table.steps.is_outlier[index]),
            "cut": bool(steps.is_cut[index]),
            "causes": cause_records(step_causes(recording, index)),
        }

    sheet = Sheet(table.columns(), rows, [Texts("note", [step_note(recording, i) for i in rows])], [title])
    return Printed([sheet], lambda: {"steps": list(map(record, rows))}, remarks)


COMMAND = Command(
    "FILE",
    "a line for each step of a trace, with odd ones explained",
    add_arguments,
    printing(answer),
    yields_to_file=True,
)
