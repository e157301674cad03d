"""Finding the cases in one JSON document, among the summaries and settings around them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, repeat, takewhile
from typing import Any

from gate.errors import GateError
from gate.model import vocabulary
from gate.model.cells import as_score, as_text
from gate.model.run import TASK
from gate.model.vocabulary import IDS, INPUTS, LABELS, among, listing, words
from gate.text import flag, listed, quoted

Rows = list[dict[str, Any]]

_TOP = "."  # the path of the document itself
_DEEPEST = 4
_SAMPLE, _FEWEST_RIVALS = 200, 5
_OF_CASES = listing("case cases test tests question questions query queries task tasks")
_OF_ROWS = (*_OF_CASES, *listing("results rows records examples samples items details evals"))
_OF_RUNS = listing("runs trials attempts repeats samples results")
_SUMMARIES = listing(
    "summary aggregate aggregates aggregated overall average averages avg mean means totals stats"
    " statistics config settings parameters params thresholds usage categories breakdown by per"
)
_FAILURES = listing("failures failed failing errors misses missed wrong incorrect mismatches")
_SELECTIONS = (*_FAILURES, *listing("regressions skipped worst best top slowest preview"))
_NO_IDS = listing("summary overall average avg mean total totals aggregate meta metadata config")
# Numbered like cases, as in `top_5` or `epoch_3`.
_SERIES = listing("k top at epoch step checkpoint fold seed run v version level class")


class _Keyed(dict[str, Any]):
    """A row that was given its key as an id, which is then no sign that it is a case."""


class _Bare(_Keyed):
    """A row that was nothing but a key and a number."""


class _Grouped(dict[str, Any]):
    """A row from one of several lists of cases."""


def rows_in(document: Any, name: str, path: str | None) -> list[Any]:
    """Return the rows at `path`, or else the only ones that could be the cases."""
    is_case = isinstance(document, dict) and _is_one_case(document)
    if path and not (is_case and path == _TOP) and (rows := _at(document, path)) is not None:
        return rows
    if is_case:
        return [document]
    if isinstance(document, list):
        return _opened(document)
    found = dict(_collections(document, ()))
    cases = {keys: rows for keys, rows in found.items() if _are_cases(keys, rows)}
    parts = {keys: rows for keys, rows in cases.items() if _is_selection(document, keys, len(rows))}
    whole = [keys for keys in cases if keys not in parts]
    if not path and len(whole) == 1:
        main = cases[whole[0]]
        parts = {keys: rows for keys, rows in parts.items() if not _is_within(keys, rows, main)}
        rivals = {
            k: rows for k, rows in found.items() if k not in cases and _is_rival(k, rows, main)
        }
        if not (parts or rivals):
            return main
        cases, whole = cases | rivals, [*whole, *rivals]
    if whole:
        whole.sort(key=lambda keys: (not _is_scored(cases[keys]), -len(cases[keys])))
        choices = [_path(keys) for keys in (*whole, *parts)]
        finding = f"has cases in {listed(choices)}"
        finding = f"has no rows at {quoted(path)}, but {finding}" if path else finding
        shared = takewhile(lambda keys: len(set(keys)) == 1, zip(*whole, strict=False))
        parent = _path(tuple(keys[0] for keys in shared))
        if (
            len(whole) > 1
            and not parts
            and _are_suites(_at(document, parent) or [], sum(map(len, cases.values())))
        ):
            finding, choices = f"{finding}, which {quoted(parent)} joins", [parent]
        raise GateError(
            name, finding, f"choose with `rows: PATH`, as in {flag('rows', choices[0])}"
        )
    if parts:
        finding = f"lists only some of its cases, in {listed(map(_path, parts))}"
        raise GateError(name, finding, "have the eval write a row for every case")
    if any(document[key] in ([], {}) for key in among(document, _OF_ROWS)):
        return []
    raise _no_cases(name, document, found)


def _no_cases(name: str, document: dict[str, Any], found: dict[tuple[str, ...], Rows]) -> GateError:
    fix = 'have the eval write a row for each case, as in {"id": "q1", "score": 1}'
    for keys, rows in found.items():
        if among(_columns(rows), INPUTS):
            return GateError(name, f"has cases in {quoted(_path(keys))}, but no score for any", fix)
    for keys, rows in found.items():
        ids = [as_text(row.get("id")) for row in rows[:_SAMPLE]]
        are_figures = _is_summary(keys) or any(map(_is_figure, ids))
        if len(rows) > 1 and all(ids) and _is_scored(rows) and not are_figures:
            fix += f"; or, if {listed(ids, 2)} are cases, add {flag('rows', _path(keys))}"
            break
    what = "only averages or counts" if _holds_numbers(document) else "nothing that could be cases"
    return GateError(name, f"holds {what} ({listed(document, 5)}), and no score for each case", fix)


def _path(keys: tuple[str, ...]) -> str:
    return ".".join(keys) or _TOP


def _at(value: Any, path: str) -> list[Any] | None:
    """Follow a path, whose keys may themselves hold dots."""
    if isinstance(value, list) and path != _TOP:
        return _joined(value, path) if path in _columns(value) else None
    if path == _TOP:
        return value if isinstance(value, list) else _keyed(value)
    for key in value if isinstance(value, dict) else ():
        if path == key:
            return _opened(value[key]) if isinstance(value[key], list) else _keyed(value[key])
        if path.startswith(f"{key}.") and (rows := _at(value[key], path[len(key) + 1 :])):
            return rows
    return None


def _collections(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Rows]]:
    """Yield everything that has the shape of rows, with the keys that lead to it."""
    if _is_rows(value):
        yield keys, _opened(value)
    elif isinstance(value, dict) and len(keys) < _DEEPEST:
        rows = _keyed(value)
        # Lists under names of their own may be suites, variants or subsets, so each is a choice.
        if rows and not isinstance(rows[0], _Grouped):
            yield keys, rows
            if _are_cases(keys, rows):
                return
        for key, inner in value.items():
            yield from _collections(inner, (*keys, key))


def _keyed(value: Any) -> Rows | None:
    """Return the rows of an object that holds columns, or that maps ids to rows or to scores."""
    if not isinstance(value, dict) or not value:
        return None
    if (rows := _by_columns(value)) is not None:
        return rows
    members = {key: each for key, each in value.items() if key.lower().strip("_") not in _NO_IDS}
    cells = list(members.values())
    if len(cells) > 1 and any(cells) and all(each == [] or _is_rows(each) for each in cells):
        return _joined([{"id": key, "runs": each} for key, each in members.items()], "runs", True)
    if _are_alike(cells):
        objects = ((k, e or {}) for k, e in members.items() if e is None or isinstance(e, dict))
        return _opened([row if "id" in row else _Keyed({"id": key} | row) for key, row in objects])
    if any(isinstance(cell, dict | list) for cell in cells):
        return None
    if 2 * sum(as_score(cell) is not None for cell in cells[:_SAMPLE]) > len(cells[:_SAMPLE]):
        return [_Bare(id=key, score=cell) for key, cell in members.items()]
    return None


def _by_columns(value: dict[str, Any]) -> Rows | None:
    """Read pandas' layouts, and an object of lists."""
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        rows = [row for row in value["data"] if isinstance(row, list)]
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in rows]
    cells = list(value.values())
    if not among(islice(value, _SAMPLE), (*IDS, *INPUTS, "request")):
        return None
    if all(isinstance(each, dict) for each in cells) and _are_alike(cells):
        return [{key: column.get(row) for key, column in value.items()} for row in cells[0]]
    if all(isinstance(each, list) for each in cells) and len(set(map(len, cells))) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*cells, strict=True)]
    return None


def _are_alike(cells: list[Any]) -> bool:
    """Tell rows, most of which share a key, from the sections of a report."""
    sample = [cell for cell in cells[:_SAMPLE] if not _only_errored(cell)]
    uses = Counter(key for cell in sample if isinstance(cell, dict) for key in cell)
    return 2 * max(uses.values(), default=0) > len(sample) and (len(cells) > 1 or _is_scored(cells))


def _only_errored(row: Any) -> bool:
    return isinstance(row, dict) and bool(row.get("error")) and not _has_score(row, "")


def _opened(rows: list[Any]) -> list[Any]:
    """Return the rows inside these, if these are suites of cases or cases that hold their runs."""
    columns = _columns(rows)
    is_keyed = any(isinstance(row, _Keyed) for row in rows[:1])
    if among(columns, IDS) and among(columns, vocabulary.OVERALL) and not is_keyed:
        return rows  # each has a name and a verdict of its own
    for key in among(columns, (*_OF_ROWS, *_OF_RUNS)):
        lists: list[Any] = [row.get(key) for row in rows[:_SAMPLE] if isinstance(row, dict)]
        inner = [row for each in lists if _is_rows(each) for row in each[:_SAMPLE]]
        if not _is_scored(inner):
            continue
        asked, named = among(_columns(inner), INPUTS), among(_columns(inner), (*IDS, *LABELS))
        # Otherwise they are a case's own checks, or the documents that it retrieved.
        are_cases = not among(columns, INPUTS) and (asked or (named and not _is_scored(rows)))
        are_runs = key in _OF_RUNS and not (asked or named or _is_scored(rows))
        if are_cases or (are_runs and key != "results"):
            return _joined(rows, key)
    return rows


def _joined(groups: list[Any], key: str, keyed: bool = False) -> Rows:
    """Join the lists under `key`: each a case's runs, a suite's cases or a variant's results."""
    lists = [
        (group, group[key] if _is_rows(group.get(key)) else [])
        for group in groups
        if isinstance(group, dict)
    ]
    inner = [row for _, rows in lists for row in rows]
    own = _name_in(inner)
    named = [(_name_in(rows), rows) for _, rows in lists]
    each_has = [{as_text(row.get(name)) for row in rows} for name, rows in named]
    mixed = len({name for name, rows in named if rows}) > 1
    is_key = keyed and all(
        e <= {as_text(g["id"])} for e, (g, _) in zip(each_has, lists, strict=True)
    )
    if not own or is_key:
        kind = _Keyed if keyed and not own else dict
        # A case with no runs is lost, not absent.
        return [kind(group | {key: None} | row) for group, rows in lists for row in rows or [{}]]
    recur = sum(map(len, each_has)) >= 1.5 * len(set().union(*each_has))
    joined: Rows = []
    for (group, rows), (name, _) in zip(lists, named, strict=True):
        shared = {mark: group[mark] for mark in among(group, vocabulary.REPEATS)}
        titles = among(group, (*LABELS, "suite", "category", "label", "title", "id"))
        if titles and not (recur and shared):
            shared["variant" if recur else TASK] = as_text(group[titles[0]])
        # Suites may name their cases in different ways, and the whole needs one.
        joined += [
            _Grouped(shared | row | ({"input": row.get(name)} if mixed else {})) for row in rows
        ]
    return joined


def _name_in(rows: Rows) -> str:
    return next(iter(among(_columns(rows), (*INPUTS, *IDS, *LABELS))), "")


def _are_suites(joined: Rows, size: int) -> bool:
    """Say whether these rows are all that there are, and no case is in two of their lists."""
    name = _name_in(joined)
    cases = {(as_text(row.get(name)), as_text(row[TASK])) for row in joined if TASK in row}
    return len(joined) == size and 0 < len(cases) == len(dict(cases))


def _is_one_case(document: dict[str, Any]) -> bool:
    """JSON Lines may have one line, and a folder may have a file for each case."""
    ids, inputs = among(document, IDS), among(document, INPUTS)
    if all(isinstance(each, dict | list) for each in document.values()) or not (ids or inputs):
        return False
    if among(document, INPUTS[1:]):
        return True
    if not (inputs or among(document, (*IDS[:2], *vocabulary.OVERALL, "error", "status"))):
        return False  # a run's id, beside its averages
    lists = [keys for keys, rows in _collections(document, ()) if keys and _are_cases(keys, rows)]
    if _is_scored([document]) or "error" in document:
        lists = [keys for keys in lists if not set(_OF_ROWS).isdisjoint(words(_path(keys)))]
    if inputs and _is_scored([document]):
        return not lists
    return not (lists or any(map(vocabulary.is_count, document)) or among(document, _SUMMARIES))


def _are_cases(keys: tuple[str, ...], rows: Rows) -> bool:
    if not _is_rows(rows):
        return False
    columns, last = _columns(rows), words(_path(keys[-1:]))
    is_keyed = isinstance(rows[0], _Keyed)
    if among(columns, INPUTS) or among(columns, IDS[1:] if is_keyed else IDS):
        return _holds_numbers(rows[:_SAMPLE]) or _is_scored(rows) or last[-1:] == ("results",)
    if not set(_OF_CASES).isdisjoint(last[-1:]) and not vocabulary.is_count(_path(keys[-1:])):
        if isinstance(rows[0], _Bare):
            return not any(_is_figure(as_text(row.get("id"))) for row in rows[:_SAMPLE])
        return _is_scored(rows) or _holds_numbers(rows[:_SAMPLE])
    if _is_summary(keys):
        return False
    if not is_keyed:
        label = next(iter(among(columns, LABELS)), "")
        labels = {as_text(row.get(label)) for row in rows[:_SAMPLE]}
        if vocabulary.sum_up(columns) or vocabulary.are_metrics(labels):
            return label in _OF_CASES
        is_named = last[-1:] in (("results",), ("rows",), ("records",))
        return _is_scored(rows) or (is_named and _holds_numbers(rows[:_SAMPLE]))
    return _are_keyed_by_case(rows[:_SAMPLE], columns)


def _are_keyed_by_case(rows: Rows, columns: list[str]) -> bool:
    """Tell ids from the names of metrics, models and categories, whose figures are averages."""
    ids = list(dict.fromkeys(as_text(row.get("id")) for row in rows))
    is_score = isinstance(rows[0], _Bare)
    if (
        len(ids) < 2
        or vocabulary.are_metrics(ids)
        or not (_is_scored(rows) or _holds_numbers(rows))
    ):
        return False
    stems = {re.sub(r"\d+", " ", each) for each in ids}
    if 2 * len(stems) <= len(ids) and all(re.search(r"\d", each) for each in ids):
        return not any(words(stem)[-1:] and words(stem)[-1] in _SERIES for stem in stems)
    if len(first := {words(each)[:1] for each in ids}) == 1 and first <= {(e,) for e in _OF_CASES}:
        return True
    if len(ids) < len(rows):  # a few long lists are variants, whose rows have no names
        return False
    if any(map(vocabulary.is_count, columns)) or (is_score and any(map(_is_figure, ids))):
        return False
    verdicts = [
        name for name in columns if vocabulary.spelt(name) in (*vocabulary.FLAGS, "score", "status")
    ]
    for name in verdicts:
        cells = [row[name] for row in rows if row.get(name) is not None]
        are_flags = all(as_score(cell) in (0, 1) for cell in cells)
        if 2 * len(cells) > sum(not _only_errored(row) for row in rows) and (
            are_flags or (name == "score" and not is_score)
        ):
            return True
    return len(ids) >= 20 or all(each.count(" ") > 2 for each in ids)


def _is_selection(document: dict[str, Any], keys: tuple[str, ...], size: int) -> bool:
    """Notice a list of failures, or a few examples beside a larger count."""
    said = set(words(_path(keys[-1:])))
    if said.isdisjoint(("sample", "samples", "example", "examples")):
        return not said.isdisjoint(_SELECTIONS)
    for key in keys[:-1]:
        document = document[key]
    around = [
        document,
        *(each for each in islice(document.values(), _SAMPLE) if isinstance(each, dict)),
    ]
    members = (member for each in around for member in islice(each.items(), _SAMPLE))
    counts = [v for k, v in members if vocabulary.is_count(k) or k == "total"]
    return bool(counts) and all(isinstance(count, int) and count > size for count in counts)


def _is_within(keys: tuple[str, ...], part: Rows, main: Rows) -> bool:
    """Tell a selection from a suite or a variant that is only named like one."""
    shared = among(set(_columns(part)) & set(_columns(main)), (*IDS, *INPUTS, *LABELS))
    of_failures = not set(_FAILURES).isdisjoint(words(_path(keys[-1:])))
    return (len(part) < len(main) or of_failures) and any(
        {as_text(row.get(name)) for row in part} <= {as_text(row.get(name)) for row in main}
        for name in shared
    )


def _is_rival(keys: tuple[str, ...], rows: Rows, main: Rows) -> bool:
    """Notice scored rows under names of their own, which are no groups of the main list's cases."""
    name = "id" if isinstance(rows[0], _Keyed) else _name_in(rows)
    has_flags = any(isinstance(rows[0].get(each), bool) for each in vocabulary.FLAGS)
    if len(rows) < _FEWEST_RIVALS or isinstance(rows[0], _Bare) or not name:
        return False
    if _is_summary(keys) and not has_flags:
        return False
    ids = {as_text(row.get(name)) for row in rows}
    cells = {as_text(cell) for row in main for cell in row.values() if isinstance(cell, str | int)}
    are_groups = vocabulary.sum_up(_columns(rows)) or vocabulary.are_metrics(ids) or ids & cells
    return _is_scored(rows) and not are_groups


def _is_summary(keys: tuple[str, ...]) -> bool:
    return any(not set(_SUMMARIES).isdisjoint(words(key)) for key in keys)


def _is_figure(name: str) -> bool:
    counters = ("total", "failed", "errors", "skipped", "loss", "latency", "cost", "tokens")
    return vocabulary.are_metrics([name]) or vocabulary.spelt(name).rpartition("_")[2] in counters


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(isinstance, value, repeat(dict)))


def _columns(rows: Iterable[Any]) -> list[str]:
    sample = (row for row in islice(rows, _SAMPLE) if isinstance(row, dict))
    return list({key: None for row in sample for key in row})


def _is_scored(rows: list[Any]) -> bool:
    return any(_has_score(row, "") for row in rows[:_SAMPLE] if isinstance(row, dict))


def _has_score(row: dict[str, Any], prefix: str) -> bool:
    return any(
        prefix.count(".") < 2 and _has_score(cell, f"{prefix}{key}.")
        if isinstance(cell, dict)
        else (isinstance(cell, str) and cell.strip().lower() in vocabulary.VERDICTS)
        or (vocabulary.is_quality(prefix + key) and as_score(cell) is not None)
        or (key == "scores" and _is_rows(cell))
        for key, cell in row.items()
    )


def _holds_numbers(value: Any, depth: int = _DEEPEST) -> bool:
    """Look for a number that is not just a case's own."""
    if isinstance(value, dict):
        value = [cell for key, cell in value.items() if vocabulary.spelt(key) not in IDS]
    if isinstance(value, list):
        return depth > 0 and any(_holds_numbers(each, depth - 1) for each in value[:_SAMPLE])
    return isinstance(value, int | float)
