"""Choosing what identifies a case, once for every format.

It is the field that `id` names; or else the user's ids or the inputs, whichever leaves more cases
paired and unchanged. A harness's own numbering is used only when asked for.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from gate.errors import GateError
from gate.model import Column, Ints, Mask, vocabulary
from gate.model.cells import as_text, as_texts, fingerprint
from gate.model.run import (
    CACHED,
    GRADING,
    LABEL,
    LINK,
    POSITION,
    PREDICTED,
    REASON,
    SUITE,
    TASK,
    UNSHUFFLED,
    Run,
)
from gate.settings.policy import Policy
from gate.suite.cases import Cases, number_texts
from gate.suite.unmasking import unmasked
from gate.text import flag, listed, one_line, quoted

# What a run produced cannot name its case.
_PRODUCED = {"output", "error", "skipped", "answer", "response", "prediction", "actual", "got"}
_PRODUCED |= {"reason", "reasoning", "timestamp", "time", "ms", "latency", "tokens", "length"}
_PRODUCED |= {"reasons", "explanation", "rationale", "justification", "critique", "feedback"}


def match_cases(runs: Sequence[Run], policy: Policy) -> Cases:
    runs = shown = [unmasked(run, [e for e in runs if e is not run]) for run in runs]
    if all(run.fields.keys() >= set(UNSHUFFLED.values()) for run in runs):
        runs = list(map(_unshuffled, runs))
    if all(SUITE in run.fields for run in runs) and any(map(_names_a_suite, runs)):
        # A name that is taken twice in one run must be told apart in all of them.
        runs = list(map(_in_suites, runs))
    if policy.unpaired and len(runs) > 1:
        apart = [_identify([run], policy).keys[0] for run in runs]
        keys = [[f"{side + 1}:{key}" for key in each] for side, each in enumerate(apart)]
        cases = Cases.keyed(runs, keys, None)
    else:
        cases = _identify(runs, policy)
        for side in range(len(runs)):
            _refuse_double_trials(cases, side, policy.factor)
    edits = {
        field: cases.edits.get(field) or _edits_to(cases, field, bool(policy.factor))
        for field in ("input", "expected")
    }
    gradings = {each for run in runs for each in set(as_texts(run.fields.get(GRADING, ())))}
    regraded = _edits_to(cases, GRADING, True) if len(gradings - {""}) > 1 else ()
    for answers, rules in zip(edits["expected"], regraded, strict=False):
        answers |= rules
    changed = [
        (inputs & (not policy.accept_input_change)) | (answers & (not policy.accept_judge_change))
        for inputs, answers in zip(*edits.values(), strict=True)
    ]
    return replace(cases, runs=shown, edits=edits, changed=changed)


def _names_a_suite(run: Run) -> bool:
    tests = zip(as_texts(run.fields["id"]), run.fields[SUITE], strict=True)
    return any(name.startswith(f"{suite} > ") for name, suite in tests)


def _in_suites(run: Run) -> Run:
    ids = [
        f"{suite} > {name.removeprefix(f'{suite} > ')}" if suite else name
        for name, suite in zip(as_texts(run.fields["id"]), run.fields[SUITE], strict=True)
    ]
    return replace(run, fields={**run.fields, "id": ids})


def _unshuffled(run: Run) -> Run:
    """Return a run whose inputs and answers do not depend on the order of their choices."""
    fields = dict(run.fields)
    for name, other in UNSHUFFLED.items():
        cells = zip(run.fields[other], fields.get(name) or [None] * run.size, strict=True)
        fields[name] = [own if cell is None else cell for cell, own in cells]
    return replace(run, fields=fields)


def _identify(runs: Sequence[Run], policy: Policy) -> Cases:
    name = policy.id or "id"
    if name == "input" and (by_input := _by_input(runs)):
        return by_input
    ids = [run.required_field(name) if policy.id else run.fields.get(name) for run in runs]
    keys = [as_texts(column or [None]) for column in ids]
    by_id = Cases.keyed(runs, _within_tasks(runs, keys), name) if all(map(all, keys)) else None
    # A factor such as the prompt's wording varies the input on purpose.
    reused = _clash(by_id) if by_id and not policy.factor else None
    if by_id and not reused:
        return by_id if policy.id else _unless_inputs_pair_more(by_id, policy)
    if not policy.id and (by_input := _by_input(runs)):
        return by_input
    if by_id and reused:
        side, row = reused
        finding = f"the id {quoted(by_id.keys[side][row])} already stands for another input"
        raise GateError(runs[side].place(row), finding, _ask(runs[side], runs, policy))
    _refuse_blank(runs, ids, name)
    for run in runs:
        refuse_averages(run, policy)
    if len(runs) == 1 and "trial" not in runs[0].fields:  # with nothing to pair, a row is a case
        return Cases.keyed(runs, [[f"row {row + 1}" for row in range(runs[0].size)]], "row")
    _refuse_blank(runs, [run.fields.get("input") for run in runs], "input")
    lacking = min(runs, key=lambda run: ("id" in run.fields, "input" in run.fields))
    raise GateError(lacking.source, "its cases cannot be told apart", _ask(lacking, runs, policy))


def refuse_averages(run: Run, policy: Policy) -> None:
    """Refuse a table in which nothing names a case, and the rows are metrics, models or groups."""
    if policy.id or not {"id", "input", POSITION}.isdisjoint(run.fields):
        return
    texts = {name: as_texts(run.fields[name]) for name in run.fields if name not in run.scores}
    keys = {name: each for name, each in texts.items() if len(set(each)) == run.size}
    of_metrics = any(map(vocabulary.are_metrics, keys.values()))
    of_groups = vocabulary.among(keys, ("model", "category", "method", "system", "config", "split"))
    if of_metrics or of_groups or run.size == 1 or (keys and vocabulary.sum_up(run.fields)):
        fix = "have the eval write a row for each case, with an id"
        if not of_metrics and run.size > 1 and (flags := id_flag([run], policy)):
            fix += f"; or, if each row is a case, add {flags}"
        raise GateError(
            run.source, "looks like a table of averages, with no row for each case", fix
        )


def ask_for_id(run: Run) -> str:
    fields = [name for name in run.fields if name not in run.scores or _may_name_cases(run, name)]
    hidden = (
        "output",
        "error",
        "skipped",
        "trial",
        "prediction",
        PREDICTED,
        GRADING,
        CACHED,
        SUITE,
        REASON,
        LINK,
        *UNSHUFFLED.values(),
    )
    fields = [name for name in fields if run.fields[name] is not run.fields.get(REASON)]
    choices = listed(name.removeprefix("harness.") for name in fields if name not in hidden)
    return "set id to the field that names a case" + (f", from {choices}" if choices else "")


def _ask(run: Run, runs: Sequence[Run], policy: Policy) -> str:
    flags = id_flag(runs, replace(policy, id=None), needed=True)
    return ask_for_id(run) + (f", as in {flags}" if flags else "")


def id_flag(runs: Sequence[Run], policy: Policy, needed: bool = False) -> str:
    """Return the flag that would pair these runs, if they need one and some field can serve."""
    if not needed and (policy.id or not {"id", "input"}.isdisjoint(runs[0].fields)):
        return ""
    for name in sorted(runs[0].fields, key=runs[0].scores.__contains__):
        if all(name in run.fields and _may_name_cases(run, name) for run in runs):
            first, *others = (set(as_texts(run.fields[name])) for run in runs)
            if all(2 * len(first & other) >= min(len(first), len(other)) for other in others):
                return flag("id", name)
    return ""


def _may_name_cases(run: Run, name: str) -> bool:
    if name.startswith("harness.") or not _PRODUCED.isdisjoint(vocabulary.words(name)):
        return False
    is_whole = name not in run.scores or all(map(str.isdecimal, as_texts(run.fields[name])))
    if not is_whole or vocabulary.is_quality(name):
        return False
    return vocabulary.tells_apart(run.fields[name], run.fields)


def _unless_inputs_pair_more(by_id: Cases, policy: Policy) -> Cases:
    """Pass over ids that are random or are row numbers: the same inputs turn up under others."""
    runs = by_id.runs
    if not all("input" in run.fields for run in runs):
        return by_id
    by_id = replace(by_id, edits={"input": _edits_to(by_id, "input", bool(policy.factor))})
    unmatched = np.logical_or.reduce(by_id.edits["input"]) | ~by_id.in_every_run
    first, *others = (
        {fingerprint(run.fields["input"][row]) for row in rows[unmatched & (rows >= 0)].tolist()}
        for run, rows in zip(runs, by_id.row_of_case, strict=True)
    )
    by_input = _by_input(runs) if any(map(first.intersection, others)) else None
    return by_input if by_input and by_input.in_every_run.sum() > (~unmatched).sum() else by_id


def _refuse_blank(runs: Sequence[Run], columns: Sequence[Column | None], name: str) -> None:
    for run, column in zip(runs, columns, strict=True) if all(columns) else ():
        if not all(texts := as_texts(column or ())):
            fix = "give every row one, or set id to another field"
            raise GateError(run.place(texts.index("")), f"{name} is empty", fix)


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
    return None if merged else Cases.keyed(runs, keys, "input")


def _metadata_differs(run: Run, keys: list[str]) -> bool:
    """Notice rows that look like repeats of one case, but were given different metadata."""
    metadata = [column for name, column in run.fields.items() if name.startswith("metadata.")]
    slots = list(zip(keys, as_texts(run.fields.get("trial", keys)), strict=True))
    # A harness numbers its cases, and their metadata is the dataset's. A script's may be the run's.
    if POSITION not in run.fields or len(set(slots)) == len(slots):
        return False
    return len(set(zip(slots, *map(as_texts, metadata), strict=True))) > len(set(slots))


def _redaction_merges(keys: list[str]) -> bool:
    """A harness may hide inputs that look secret, which can make distinct cases equal."""
    uses = Counter(keys)
    repeats = min((count for key, count in uses.items() if "[REDACTED]" not in key), default=1)
    return any(count > repeats for key, count in uses.items() if "[REDACTED]" in key)


def _unequal(first: Column, first_rows: Ints, second: Column, second_rows: Ints) -> Mask:
    """Compare cells pair by pair. An empty one differs from nothing."""
    unequal = np.zeros(len(first_rows), bool)
    for index, (left, right) in enumerate(
        zip(first_rows.tolist(), second_rows.tolist(), strict=True)
    ):
        if first[left] != second[right]:
            texts = {fingerprint(first[left]), fingerprint(second[right])}
            unequal[index] = len(texts) == 2 and "" not in texts
    return unequal


def _edits_to(cases: Cases, field: str, varies: bool) -> list[Mask]:
    """Return, for each run, the cases whose field is not as in the first run.

    Where it `varies` among a case's runs, the same values in another order are no edit.
    """
    found = [np.zeros(cases.count, bool) for _ in cases.runs]
    first, rows = cases.runs[0].fields.get(field), cases.row_of_case
    for side, run in enumerate(cases.runs[1:] if field != cases.paired_by else (), 1):
        if first and (column := run.fields.get(field)):
            both = cases.present(0) & cases.present(side)
            if varies:
                before, after = (
                    set(zip(cases.case_of_row[index].tolist(), map(fingerprint, each), strict=True))
                    for index, each in ((0, first), (side, column))
                )
                known = {case for case, text in before if text and both[case]}
                found[side][[case for case, text in after - before if text and case in known]] = (
                    True
                )
            else:
                found[side][both] = _unequal(first, rows[0][both], column, rows[side][both])
    return found


def _clash(cases: Cases) -> tuple[int, int] | None:
    """Find a side and row whose id already stands for another input."""
    for side, run in enumerate(cases.runs):
        if column := run.fields.get("input"):
            firsts = cases.row_of_case[side][cases.case_of_row[side]]
            repeats = np.flatnonzero(firsts != np.arange(run.size))
            for row in repeats[_unequal(column, firsts[repeats], column, repeats)][:1]:
                return side, int(row)
    return None


def _refuse_double_trials(cases: Cases, side: int, factors: Sequence[str]) -> None:
    run = cases.runs[side]
    if "trial" not in run.fields or cases.present(side).sum() == run.size:
        return
    trials = as_texts(run.fields["trial"])
    others = [as_texts(column) for name in (POSITION, *factors) if (column := run.field(name))]
    runs = list(map("\n".join, zip(cases.keys[side], trials, *others, strict=True)))
    numbers, firsts = number_texts(runs)
    for row in np.flatnonzero(firsts[numbers] != np.arange(run.size)):
        if trials[row]:
            case = cases.labels(cases.case_of_row[side][row : row + 1], case_text=False)[0]
            earlier = run.place(int(firsts[numbers[row]]))
            finding = f"{quoted(case)} has trial {quoted(trials[row])} twice (first at {earlier})"
            raise GateError(
                run.place(int(row)), finding, "keep one run's results in each file or folder"
            )
