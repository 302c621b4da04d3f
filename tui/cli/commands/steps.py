"""`profwalk steps`: a line for each step."""

from argparse import Namespace
from typing import Any

from ....analysis.export import number, plain_values
from ....analysis.findings.steps import step_causes
from ....analysis.metrics import quantity
from ....analysis.views.lens import Lens
from ....analysis.views.step_table import StepTable
from ....model.profile import values_at
from ...text.facts import counted, runs_title, step_note
from ..command import Command
from ..options import add_printing_options
from ..printing import Printed, printing
from ..rows import cause_records
from ..sheets import Sheet, Texts


def answer(lens: Lens, options: Namespace) -> Printed:
    trace, *others = lens.traces()
    table, steps = StepTable(trace), trace.steps
    rows = trace.steps_in(lens.window).nonzero()[0].tolist()[: options.n or None]
    name, median = runs_title(lens.study, (trace.run,)), quantity(table.steps.median, "seconds")
    title = f"{name} · {counted(len(table), 'step')} · median {median}"
    remarks = [f"these are the steps of run {trace.run + 1}; --run picks another"] if others else []
    if steps.concurrent:
        remarks.append(f"{counted(steps.concurrent, 'call')} began during another step, and so are no steps")

    def record(index: int) -> dict[str, Any]:
        return {
            "step": int(steps.number[index]),
            "start": number(float(table.steps.start[index])),
            "values": plain_values(values_at(table.values, index)),
            "outlier": bool(table.steps.is_outlier[index]),
            "cut": bool(steps.is_cut[index]),
            "causes": cause_records(step_causes(trace, index)),
        }

    sheet = Sheet(table.columns(), rows, [Texts("note", [step_note(trace, i) for i in rows])], [title])
    return Printed(lens, [sheet], lambda: {"steps": list(map(record, rows))}, remarks)


COMMAND = Command(
    "FILE", "a line for each step of a trace, with odd ones explained", add_printing_options, printing(answer)
)
