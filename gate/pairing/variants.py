"""Files that hold several prompts or models side by side."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from gate.errors import GateError
from gate.model.cells import as_texts
from gate.model.run import Run
from gate.text import quoted

_FIELDS = ("variant", "model", "prompt", "run", "version")


def variant_field(run: Run, names: Sequence[str] = ("variant",)) -> str | None:
    """Return the first of these fields that takes several values."""
    return next((name for name in names if len(set(as_texts(run.fields.get(name, ())))) > 1), None)


def sides_of_one_file(run: Run, wanted: Sequence[str]) -> list[Run]:
    """Return the baseline, then the candidates."""
    field = variant_field(run, _FIELDS)
    if field is None:
        fix = "give a baseline and a candidate, or tell rows apart with a variant column"
        raise GateError(run.source, "holds only one variant", fix)
    variants = _rows_by_variant(run, field)
    if len(wanted) == 1 or (not wanted and len(variants) > 2):
        raise _choose(run, variants, "--variant 1 --variant 2, baseline first")
    return [_one(run, variants, name) for name in wanted or variants]


def one_variant_each(runs: Sequence[Run], wanted: Sequence[str]) -> list[Run]:
    """Narrow each file to one variant: the same for all, or one named for each."""
    if len(wanted) not in (0, 1, len(runs)):
        finding = f"has {len(wanted)} values for {len(runs)} files"
        raise GateError("variant", finding, "give one, or one for each file")
    narrowed = []
    for index, run in enumerate(runs):
        several = variant_field(run) is not None
        variants = _rows_by_variant(run, "variant") if several else {}
        if several and not wanted:
            raise _choose(run, variants, "--variant 1")
        narrowed.append(_one(run, variants, wanted[index % len(wanted)]) if several else run)
    return narrowed


def _rows_by_variant(run: Run, field: str) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, name in enumerate(as_texts(run.field(field) or ())):
        rows[name].append(row)
    return dict(rows)


def _one(run: Run, variants: dict[str, list[int]], wanted: str) -> Run:
    names = list(variants)
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    matches = [name for name in names if wanted in name]
    name = wanted if wanted in variants else numbered.get(wanted)
    if name is None and len(matches) != 1:
        raise _choose(run, variants, f"its number; {quoted(wanted)} matches {len(matches)}")
    name = matches[0] if name is None else name
    return replace(
        run.take(variants[name]),
        provenance=replace(run.provenance, source=f"{run.source} ({name})"),
    )


def _choose(run: Run, variants: dict[str, list[int]], how: str) -> GateError:
    names = [f"{number}. {quoted(name)}" for number, name in enumerate(list(variants)[:30], 1)]
    finding = f"holds {len(variants):,} variants: {', '.join(names)}"
    return GateError(run.source, finding, f"choose with {how}")
