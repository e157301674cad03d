"""Files that hold several prompts or models side by side."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from gate.errors import GateError
from gate.model.cells import as_text, as_texts
from gate.model.run import Run
from gate.model.vocabulary import SYSTEMS, among
from gate.settings.policy import Policy
from gate.text import apart, quoted

_FIELDS = ("variant", "model", "prompt", "run", "version")
_BEFORE = {"baseline", "base", "before", "control", "current", "main", "master", "old", "prod"}
_AFTER = {"candidate", "after", "treatment", "new", "pr", "proposed", "exp", "experiment"}


def variant_fields(run: Run, policy: Policy) -> list[str]:
    """Return `variant` if it varies, and the usual fields that run the same cases several ways."""
    crossed: list[str] = []
    for field in () if policy.preference else _varying(run, policy):
        values = as_texts(run.fields[field])
        keys = as_texts(run.field(policy.id or "id") or run.fields.get("input") or values)
        cases = len(set(keys))
        again = len(set(zip(keys, values, strict=True))) >= 1.5 * cases >= 1.5 * len(set(values))
        crossed += [field] * (again or field == "variant")
    return crossed


def _varying(run: Run, policy: Policy) -> list[str]:
    taken = {name.casefold() for name in (*policy.factor, policy.id or "")}
    fields = (e for e in (*_FIELDS, *among(run.fields, SYSTEMS)) if e.casefold() not in taken)
    return [field for field in fields if len(set(as_texts(run.fields.get(field, ())))) > 1]


def _usual(run: Run, policy: Policy) -> list[str]:
    return [field for field in _varying(run, policy) if field in _FIELDS]


def sides_of_one_file(run: Run, policy: Policy) -> list[Run]:
    """Return the baseline, then the candidates."""
    field = next(iter(variant_fields(run, policy) or _usual(run, policy)), None)
    if field is None:
        fix = "give a baseline and a candidate, or tell rows apart with a variant column"
        raise GateError(run.source, "holds only one variant", fix)
    names = _names(run, field)
    if len(policy.variant) == 1 or (not policy.variant and len(names) > 2):
        raise _choose(run, names, "--variant 1 --variant 2, baseline first")
    if not policy.variant and _counts_down(*names):
        raise _choose(run, names, "--variant 2 --variant 1, or the other way: baseline first")
    return [_one(run, field, name, policy) for name in policy.variant or sorted(names, key=_role)]


def _counts_down(first: str, second: str) -> bool:
    """Notice `v2` before `v1`, where the order and the names disagree on the baseline."""
    words, numbers = (
        [find(name) for name in (first, second)]
        for find in (
            re.compile(r"\D+").findall,
            lambda name: [*map(int, re.findall(r"\d{1,9}", name))],
        )
    )
    return words[0] == words[1] and numbers[0] > numbers[1]


def _role(name: str) -> tuple[bool, int]:
    words = set(map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)))
    # A long name is a prompt's text, in which "before" means nothing.
    role = bool(words & _AFTER) - bool(words & _BEFORE) if len(words) <= 4 else 0
    return name.lower().rpartition("] ")[2] != "baseline", role


def one_variant_each(runs: Sequence[Run], wanted: Sequence[str], policy: Policy) -> list[Run]:
    """Narrow each file to one variant: the same for all, or one named for each."""
    if policy.preference:  # whose rows were chosen as they were read
        return list(runs)
    if len(wanted) not in (0, 1, len(runs)):
        finding = f"has {len(wanted)} values for {len(runs)} files"
        raise GateError("variant", finding, "give one, or one for each file")
    if not wanted:
        return [_unmixed(run, policy) for run in runs]
    narrowed = []
    for index, run in enumerate(runs):
        name = wanted[index % len(wanted)]
        fields = variant_fields(run, policy) or [f for f in _usual(run, policy) if f != "prompt"]
        if run.variants:  # narrowed before, perhaps to another
            if (chosen := _matching(run, run.variants, name)) != as_texts(run.fields["variant"])[0]:
                raise run.lacking(f"the variant {quoted(chosen)}")
        elif fields:
            run = _one(run, fields[0], name, policy)
        narrowed.append(run)
    for index, run in enumerate(narrowed):
        name = wanted[index % len(wanted)]
        only = [text for field in _FIELDS[:2] for text in _names(run, field)]
        # Beside a file of several, a file of one need not match a number, or have a name at all.
        excused = len(wanted) == 1 and any(each.variants for each in narrowed)
        excused &= name.isdigit() or not only
        if not (run.variants or excused or name == "1" or any(name in text for text in only)):
            finding = f"holds only one variant, and {quoted(name)} does not name it"
            raise GateError(run.source, finding, "leave variant out, or give one for each file")
    return narrowed


def every_variant(runs: Sequence[Run], policy: Policy) -> list[Run]:
    """Return each file's variants: those that the policy names, or else all."""
    found = []
    for run in runs:
        fields = variant_fields(run, policy) or _usual(run, policy) * (len(runs) == 1)
        if policy.preference or not fields or (len(runs) > 1 and fields == ["run"]):
            found.append(run)
            continue
        field, *more = [each for each in fields if each != "run"] or fields
        if more:  # a grid, such as of models and prompts
            cells = zip(*(as_texts(run.fields[each]) for each in (field, *more)), strict=True)
            run = replace(run, fields={**run.fields, "variant": list(map(", ".join, cells))})
            field = "variant"
        found += [_one(run, field, name, policy) for name in policy.variant or _names(run, field)]
    return found


def names_apart(runs: Sequence[Run], by_model: bool = False) -> list[str]:
    """Name runs by their variants, or else by their models or files, in what tells them apart."""
    labels = [as_text(run.fields.get("variant", [""])[0]) * bool(run.variants) for run in runs]
    models = [run.provenance.model or "" for run in runs]
    for names in (labels, *[models] * by_model):
        if all(names) and len(set(names)) == len(runs):
            return apart(names)
    sources = [run.source for run in runs]
    return apart(sources) if by_model else sources


def _names(run: Run, field: str) -> list[str]:
    return list(dict.fromkeys(as_texts(run.fields.get(field, ()))))


def _one(run: Run, field: str, wanted: str, policy: Policy) -> Run:
    names = _names(run, field)
    name = _matching(run, names, wanted)
    part = run.take([row for row, text in enumerate(as_texts(run.fields[field])) if text == name])
    origin = replace(run.provenance, source=f"{run.source} ({name})")
    part = replace(
        part,
        fields={**part.fields, "variant": [name] * part.size},
        provenance=replace(origin, model=name) if field == "model" else origin,
        variants=tuple(names),
    )
    return _unmixed(part, policy)


def _unmixed(run: Run, policy: Policy) -> Run:
    """Refuse to average variants as if they were repeats, which only a `run` column marks."""
    for field in variant_fields(run, policy):
        if field != "run":
            how = "" if run.variants else "--variant 1, or "
            raise _choose(run, _names(run, field), f"{how}--factor {field} to pool them")
    return run


def _matching(run: Run, names: Sequence[str], wanted: str) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if (exact := wanted if wanted in names else numbered.get(wanted)) is not None:
        return exact
    matches = [name for name in names if wanted in name]
    if len(matches) != 1:
        raise _choose(run, names, f"its number; {quoted(wanted)} matches {len(matches)}")
    return matches[0]


def _choose(run: Run, names: Sequence[str], how: str) -> GateError:
    shown = [f"{number}. {quoted(name)}" for number, name in enumerate(names[:30], 1)]
    finding = f"holds {len(names):,} variants: {', '.join(shown)}"
    return GateError(run.source, finding, f"choose with {how}")
