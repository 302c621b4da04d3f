"""`profwalk runs`: a line for each run, at once or as they come."""

import json
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing
from typing import Any

import numpy as np

from ....analysis.export import plain_values
from ....analysis.findings.run_list import RunList
from ....analysis.metrics import quantity
from ....analysis.views.columns import Column
from ....analysis.views.lens import Lens
from ....analysis.views.query import Query
from ....analysis.views.study import Study
from ...errors import UsageError
from ...session.opening import Opening
from ...text.runs import job_note, run_note
from ..command import Command
from ..messages import say
from ..options import add_printing_options
from ..printing import Printed, load, print_answer
from ..rows import cause_records, title
from ..sheets import Sheet, Texts


def add_arguments(parser: ArgumentParser) -> None:
    add_printing_options(parser)
    parser.add_argument(
        "--follow", action="store_true", help="watch a growing log or a pipe, and print each new run"
    )


def run(options: Namespace) -> int:
    if not options.follow:
        return print_answer(answer(load(options, takes_all_runs=True), options), options)
    with closing(Opening(options)) as opening:
        return _print_runs_as_they_come(opening, options)


def answer(lens: Lens, options: Namespace) -> Printed:
    study = lens.study
    listed = RunList(study, lens.query)
    count = len(study.runs)
    rows = list(lens.query.runs if options.run else range(count))[: options.n or None]
    notes = [run_note(listed, run) for run in rows]
    texts = [Texts("label", [study.labels[run] for run in rows]), Texts("note", notes)]
    numbers = [Column("run", "run", "runs", np.arange(1.0, count + 1)), *listed.columns()]

    def record(run: int) -> dict[str, Any]:
        profile = study.runs[run].profile
        return {
            "run": run + 1,
            "values": plain_values(listed.values(run)),
            "outlier": run in listed.outliers,
            "label": study.labels[run],
            "format": profile.format,
            "causes": cause_records(listed.causes(run)),
            "rank": profile.meta.get("rank"),
            "straggler": listed.is_straggler(run),
        }

    remarks = list(dict.fromkeys(map(job_note, listed.jobs.values())))
    return Printed(
        lens, [Sheet(numbers, rows, texts, title(lens) + remarks)], lambda: {"runs": list(map(record, rows))}
    )


def _print_runs_as_they_come(opening: Opening, options: Namespace) -> int:
    if options.format not in ("text", "json"):
        raise UsageError("--follow prints text, or one JSON document a line")
    count, runs = 0, opening.runs()
    while True:
        for run in runs:
            count += 1
            study = Study([run])
            view = study.view(Query((0,), study.groups(0)[0]))
            totals = [(metric, total) for metric in view.metrics if (total := view.total(metric)) is not None]
            if options.format == "json":
                values = {key: total for metric, total in totals for key in (metric.self_key, metric.total_key)}
                line = json.dumps({"runs": [{"run": count, "values": plain_values(values), "outlier": None}]})
            else:
                line = "  ".join(
                    [f"run {count}", *(f"{m.name} {quantity(t, m.unit)}" for m, t in totals if m.name != "calls")]
                )
            print(line, flush=True)
            for warning in run.profile.warnings:
                say(f"warning: Run {count}: {warning}")
        if opening.has_ended:
            return 0
        time.sleep(0.2)
        runs = opening.new_runs()


COMMAND = Command("FILE...", "a line for each run, with outliers marked", add_arguments, run)
