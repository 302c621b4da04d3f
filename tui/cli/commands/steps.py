"""`profwalk steps`: a line for each step."""

from argparse import Namespace
from typing import Any

from ....analysis.export import number, plain_values
from ....analysis.findings.steps import step_causes
from ....analysis.views.lens import Lens
from ....analysis.views.step_table import StepTable
from ....model.profile import values_at
from ...text.facts import counted, runs_title, step_note
from ...text.runs import batch_text, median_text
from ..command import Command
from ..options import add_printing_options
from ..printing import Printed, printing
from ..rows import cause_records
from ..sheets import Sheet, Texts


def answer(lens: Lens, options: Namespace) -> Printed:
    trace, *others = lens.traces()
    table, steps = StepTable(trace), trace.steps
    rows = trace.steps_in(lens.window).nonzero()[0].tolist()[: options.n or None]
    title = f"{runs_title(lens.study, (trace.run,))} · {counted(len(table), 'step')} · {median_text(table.steps)}"
    remarks = [f"these are the steps of run {trace.run + 1}; --run picks another"] if others else []
    if steps.concurrent:
        remarks.append(f"{counted(steps.concurrent, 'call')} began during another step, and so are no steps")

    def record(index: int) -> dict[str, Any]:
        batch = table.steps.batches[index]
        return {
            "step": int(steps.number[index]),
            "start": number(float(table.steps.start[index])),
            "values": plain_values(values_at(table.values, index)),
            "stage": batch and batch.stage,
            **({"requests": batch.requests, "tokens": batch.tokens} if batch else {}),
            "outlier": bool(table.steps.is_outlier[index]),
            "cut": bool(steps.is_cut[index]),
            "causes": cause_records(step_causes(trace, index)),
        }

    texts = [Texts("note", [step_note(trace, i) for i in rows])]
    if any(table.steps.batches):
        texts.insert(0, Texts("stage", [batch_text(table.steps.batches[i]) for i in rows]))
    sheet = Sheet(table.columns(), rows, texts, [title])
    return Printed(lens, [sheet], lambda: {"steps": list(map(record, rows))}, remarks)


COMMAND = Command(
    "FILE", "a line for each step of a trace, with odd ones explained", add_printing_options, printing(answer)
)
