"""Choosing what identifies a case, once for every format.

In order: the field that the `id` setting names, the ids that the user gave, the case's input.
A harness's own numbering is used only where the expected answers confirm it.
"""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from gate.errors import GateError
from gate.model.cells import as_text, as_texts, fingerprint
from gate.model.result import Note
from gate.model.run import LABEL, POSITION, TASK, Run
from gate.model.types import Column
from gate.pairing.cases import Cases
from gate.pairing.consistency import NEARLY_ALL, clash, differs, mark_changed, refuse_double_trials
from gate.settings.policy import Policy
from gate.text import listed, one_line, quoted


def match_cases(runs: Sequence[Run], policy: Policy) -> Cases:
    if policy.unpaired and len(runs) > 1:
        apart = [_identify([run], policy, optional=True).keys[0] for run in runs]
        keys = [[f"{side + 1}:{key}" for key in each] for side, each in enumerate(apart)]
        return Cases.keyed(runs, keys, by_content=True)
    cases = _identify(runs, policy, optional=len(runs) == 1)
    for side in range(len(runs)):
        refuse_double_trials(cases, side, policy.factor)
    return mark_changed(cases, policy.accept_judge_change)


def _identify(runs: Sequence[Run], policy: Policy, optional: bool) -> Cases:
    if policy.id == "input" and (by_input := _by_input(runs)):
        return by_input
    if policy.id:
        columns = [run.required_field(policy.id) for run in runs]
        cases = _by_field(runs, columns)
        return _checked(cases, policy) if cases else _refuse_blank(runs, columns, policy.id)
    ids = [run.fields.get("id") for run in runs]
    by_id = _by_field(runs, ids)
    plain = all(run.provenance.format == "plain" for run in runs)
    if by_id and not all("input" in run.fields for run in runs):
        return _checked(by_id, policy)
    if by_id and (plain or not clash(by_id)):
        if not _ids_mislead(_checked(by_id, policy)) or not (by_input := _by_input(runs)):
            return by_id
        if by_input.in_every_run.sum() < NEARLY_ALL * by_id.in_every_run.sum():
            return by_id
        text = "The ids differ for the same inputs, so cases were paired by input."
        return replace(by_input, notes=(Note("paired-by-input", "info", text),))
    if plain and not by_id and all(ids):
        return _refuse_blank(runs, ids, "id")
    if by_input := _by_input(runs):
        return _by_confirmed_position(by_input) or by_input
    if optional and "trial" not in runs[0].fields:  # with nothing to pair, a row can be a case
        return Cases.keyed(runs, [[f"row {row + 1}" for row in range(runs[0].size)]], False)
    inputs = [run.fields.get("input") for run in runs]
    if all(inputs) and not all(all(as_texts(column or ())) for column in inputs):
        return _refuse_blank(runs, inputs, "input")
    lacking = min(runs, key=lambda run: ("id" in run.fields, "input" in run.fields))
    raise GateError(lacking.source, "its cases cannot be told apart", ask_for_id(lacking))


def ask_for_id(run: Run) -> str:
    names = [name.removeprefix("harness.") for name in run.fields if name not in run.scores]
    choices = listed(name for name in names if name not in ("output", "error", "skipped", "trial"))
    return "set id to the field that names a case" + (f", from {choices}" if choices else "")


def _by_field(runs: Sequence[Run], columns: Sequence[Column | None]) -> Cases | None:
    keys = [as_texts(column or [None]) for column in columns]
    return Cases.keyed(runs, _within_tasks(runs, keys), False) if all(map(all, keys)) else None


def _refuse_blank(runs: Sequence[Run], columns: Sequence[Column | None], name: str) -> Cases:
    run, row = next(
        (run, row)
        for run, column in zip(runs, columns, strict=True)
        for row, cell in enumerate(column or ())
        if not as_text(cell)
    )
    raise GateError(
        run.place(row), f"{name} is empty", "give every row one, or set id to another field"
    )


def _within_tasks(runs: Sequence[Run], keys: list[list[str]]) -> list[list[str]]:
    tasks = [as_texts(run.fields.get(TASK, ())) for run in runs]
    if not all(tasks) or all(len(set(each)) == 1 for each in tasks):
        return keys
    return [list(map("{}/{}".format, *side)) for side in zip(tasks, keys, strict=True)]


def _by_input(runs: Sequence[Run]) -> Cases | None:
    keys = [list(map(fingerprint, run.fields.get("input", [None]))) for run in runs]
    if not all(map(all, keys)) or any(map(_redaction_merges, keys)):
        return None
    keys = _within_tasks(runs, keys)
    # One input can serve several cases, which then differ in what they expect or in their names.
    for field, text_of in (
        ("expected", fingerprint),
        (LABEL, lambda cell: one_line(as_text(cell))),
    ):
        if all(field in run.fields for run in runs) and any(len(set(k)) < len(k) for k in keys):
            sides = [
                list(zip(each, map(text_of, run.fields[field]), strict=True))
                for each, run in zip(keys, runs, strict=True)
            ]
            uses = [Counter(key for key, _ in set(side)) for side in sides]
            shared = {key for use in uses for key, count in use.items() if count > 1}
            keys = [[f"{k} | {more}" if k in shared else k for k, more in side] for side in sides]
    merged = any(_metadata_differs(run, each) for run, each in zip(runs, keys, strict=True))
    return None if merged else Cases.keyed(runs, keys, by_content=True)


def _metadata_differs(run: Run, keys: list[str]) -> bool:
    """Notice rows that look like repeats of one case, but were given different metadata."""
    metadata = [column for name, column in run.fields.items() if name.startswith("metadata.")]
    slots = list(zip(keys, as_texts(run.fields.get("trial", keys)), strict=True))
    if run.provenance.format == "plain" or len(set(slots)) == len(slots):
        return False
    return len(set(zip(slots, *map(as_texts, metadata), strict=True))) > len(set(slots))


def _redaction_merges(keys: list[str]) -> bool:
    """promptfoo hides vars that look secret, which can make distinct cases equal."""
    uses = Counter(keys)
    repeats = min((count for key, count in uses.items() if "[REDACTED]" not in key), default=1)
    return any(count > repeats for key, count in uses.items() if "[REDACTED]" in key)


def _by_confirmed_position(by_input: Cases) -> Cases | None:
    """If a new template rewrote every input, trust the order where all the answers line up."""
    runs = by_input.runs
    if by_input.in_every_run.sum() > (1 - NEARLY_ALL) * by_input.present(0).sum():
        return None
    cases = _by_field(runs, [run.fields.get(POSITION) for run in runs])
    answers = [set(map(fingerprint, run.fields.get("expected", ()))) for run in runs]
    if not cases or min(map(len, answers)) < 2 or not cases.in_every_run.all():
        return None
    return None if differs(cases, "expected").any() else cases


def _checked(cases: Cases, policy: Policy) -> Cases:
    # A factor such as the prompt's wording varies the input on purpose.
    if not policy.factor and (found := clash(cases)):
        side, row = found
        finding = f"the id {quoted(cases.keys[side][row])} already stands for another input"
        raise GateError(cases.runs[side].place(row), finding, ask_for_id(cases.runs[side]))
    return cases


def _ids_mislead(cases: Cases) -> bool:
    """Notice ids that are random or are row numbers: the same inputs turn up under other ids."""
    moved = differs(cases, "input")
    unmatched = moved | ~cases.in_every_run
    if not unmatched.any() or (not moved.any() and cases.in_every_run.any()):
        return False
    first, *others = (
        {fingerprint(run.fields["input"][row]) for row in rows[unmatched & (rows >= 0)].tolist()}
        for run, rows in zip(cases.runs, cases.row_of_case, strict=True)
    )
    return 2 * len(first & set().union(*others)) > max(len(first), 1)
