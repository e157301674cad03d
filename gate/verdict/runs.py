"""What concerns two runs as a whole: whether they finished, and were asked and graded alike."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from gate.model.cells import as_texts
from gate.model.result import Note
from gate.model.run import SHARD, TASK
from gate.settings.policy import Policy
from gate.suite import Suite
from gate.suite.cases import Cases
from gate.text import counted, listed, quoted


def run_notes(suite: Suite, side: int, policy: Policy, whole: bool) -> Iterator[Note]:
    """Yield the notes on the baseline and a candidate. One that stopped early is not `whole`."""
    yield from suite.notes
    prefix = f"{quoted(variant)}: " if (variant := suite.variant(side)) else ""
    for note in (*_about_runs(suite.cases, side, whole), *_about_edits(suite.cases, side, policy)):
        yield replace(note, text=prefix + note.text)


def _about_runs(cases: Cases, side: int, whole: bool) -> Iterator[Note]:
    for name, run in (("baseline", cases.runs[0]), ("candidate", cases.runs[side])):
        yield from run.notes
        if run.unfinished:
            text = f"The {name} run did not finish: {run.unfinished}."
            yield Note("unfinished", "doubt", text, f"Run the {name} again, to the end.")
    for field, noun in ((TASK, "task"), (SHARD, "shard")):
        if whole and cases.paired_by and (absent := _absent_parts(cases, side, field)):
            text = (
                f"The candidate lacks every case of {counted(len(absent), noun)}: {listed(absent)}."
            )
            yield Note("part-missing", "doubt", text, f"Check that every {noun} ran and was saved.")
            break


def _absent_parts(cases: Cases, side: int, field: str) -> list[str]:
    if field not in cases.runs[0].fields or cases.in_every_run.all():
        return []
    parts = np.array(as_texts(cases.runs[0].fields[field]), object)
    return sorted(set(parts) - set(parts[cases.present(side)[cases.case_of_row[0]]]))


def _about_edits(cases: Cases, side: int, policy: Policy) -> Iterator[Note]:
    """Yield the signs that the two runs were not asked or graded alike."""

    def unless(accepted: bool, code: str, text: str, setting: str) -> Note:
        fix = f"Run the baseline again in the new way, or set `{setting}`."
        return Note(code, "warning", text) if accepted else Note(code, "doubt", text, fix)

    baseline, candidate = cases.runs[0], cases.runs[side]
    before, after = baseline.provenance, candidate.provenance
    if before.differs(after, "judge"):
        text = f"The judge changed from {quoted(before.judge)} to {quoted(after.judge)}."
        yield unless(policy.accept_judge_change, "judge-changed", text, "accept-judge-change")
    if before.differs(after, "dataset"):
        text = f"The dataset changed from {quoted(before.dataset)} to {quoted(after.dataset)}."
        checked = baseline.has_inputs and candidate.has_inputs
        accepted = checked or policy.accept_input_change or policy.unpaired
        text += "" if accepted else " With no inputs to check, an id may now mean another case."
        yield unless(accepted, "dataset-changed", text, "accept-input-change")
    shared = np.count_nonzero(cases.present(0) & cases.present(side))
    for field, noun, code, accepted, setting in (
        ("input", "input", "inputs-changed", policy.accept_input_change, "input"),
        (
            "expected",
            "expected answer or grading",
            "grading-changed",
            policy.accept_judge_change,
            "judge",
        ),
    ):
        # A few edits that nobody accepted are lost cases, which the guard weighs.
        if (count := int(cases.edits[field][side].sum())) and (accepted or 2 * count > shared):
            text = f"The {noun} differs in {count:,} of {counted(int(shared), 'case')}."
            yield unless(accepted, code, text, f"accept-{setting}-change")
