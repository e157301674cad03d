"""SWE-bench's run reports: lists of instance ids, one for each outcome."""

import math

from msgspec import Struct

from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.json_text import decode
from gate.readers.rows import Row, run_of
from gate.readers.source import Source


class _Report(Struct):
    resolved_ids: set[str]
    unresolved_ids: set[str] | None = None
    empty_patch_ids: set[str] = set()
    error_ids: set[str] = set()  # a patch that did not apply, a timeout or a broken container
    infra_failure_ids: set[str] = set()  # these are among the unresolved or the errors too
    incomplete_ids: set[str] = set()  # the rest of the dataset, for which nothing was submitted
    submitted_ids: set[str] = set()
    total_instances: int | None = None


def read(source: Source) -> Run:
    report = decode(source.whole_text(), _Report, source.name)
    lost = report.error_ids | report.infra_failure_ids
    failed = report.submitted_ids if report.unresolved_ids is None else report.unresolved_ids
    tried = report.resolved_ids | failed | report.empty_patch_ids | lost
    # Every prediction counts as submitted, even one that --instance_ids kept out of the run.
    if len(tried | report.incomplete_ids) != report.total_instances:
        lost |= report.submitted_ids - tried
    lost -= report.resolved_ids | report.empty_patch_ids
    rows = [
        Row(
            scores={"resolved": math.nan if name in lost else name in report.resolved_ids},
            id=name,
            trial=1,  # so that two runs in one folder are not taken for repeats
            error="could not be graded" if name in lost else None,
            metadata={"repo": name.rpartition("-")[0] or name},
        )
        for name in sorted(tried | lost)
    ]
    return run_of(rows, Provenance(source.name, "SWE-bench"), default_metrics=["resolved"])
