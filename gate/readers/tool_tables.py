"""Tools whose results are a plain table, once a few columns are given their usual names.

Each function adds those columns, and returns the names of the tool's own that are no metrics.
"""

import math

from gate.errors import GateError
from gate.model import Column
from gate.model.cells import as_text, as_texts
from gate.model.run import GRADING
from gate.model.vocabulary import is_quality

Fields = dict[str, Column]


def azure_ai(fields: Fields, source: str) -> set[str]:
    """An evaluator gives a score, often under several names, and a result by its threshold."""
    spent = {name for name in fields if name.startswith("inputs.") or name == "line_number"}
    thresholds = sorted(name for name in fields if name.endswith("_threshold"))
    for name in [name for name in fields if name.startswith("outputs.") and name.count(".") == 2]:
        _, evaluator, key = name.split(".")
        metric = key.removeprefix("gpt_").removesuffix("_score").removesuffix("_result")
        own = f"scores.{metric}" if metric == evaluator else f"scores.{evaluator}_{metric}"
        if key.endswith("_result") and {"pass", "fail", "unknown"} & set(as_texts(fields[name])):
            results = {"pass": 1, "fail": 0, "not_applicable": None}
            fields[f"{own}_passed"] = [results.get(e, math.nan) for e in as_texts(fields[name])]
        elif is_quality(metric) and not key.endswith(("_passed", "_result")):
            fields.setdefault(own, fields[name])
        elif not key.endswith(("_passed", "_threshold")):
            continue
        spent.add(name)
    if thresholds:
        rows = zip(*(as_texts(fields[name]) for name in thresholds), strict=True)
        fields[GRADING] = [" ".join(row) if all(row) else None for row in rows]
    return spent


def langsmith(fields: Fields, source: str) -> set[str]:
    fields["id"] = fields["example_id"]  # LangSmith's `id` names the run
    for prefix, name in (("inputs.", "input"), ("reference.", "expected")):
        keys = sorted(key for key in fields if key.startswith(prefix) and key.count(".") == 1)
        if keys:
            rows = zip(*(fields[key] for key in keys), strict=True)
            fields[name] = ["\n".join(filter(None, map(as_text, row))) for row in rows]
    return {name for name in fields if name.startswith(("inputs.", "reference.", "outputs."))}


def evalite(fields: Fields, source: str) -> set[str]:
    fields.pop("id", None)  # a number in evalite's database
    # "fail" is a task or scorer that threw. Its average of no scores is written as 0.
    fields["error"] = [None if status == "success" else status for status in fields["status"]]
    return {"status", "colOrder"}


def evalplus(fields: Fields, source: str) -> set[str]:
    """A sample must pass the base tests and, if they were run, the further ones."""
    base, plus = as_texts(fields["base_status"]), as_texts(fields["plus_status"])
    both = zip(base, plus, strict=True)
    fields["pass"] = [b == "pass" and p in ("pass", "") if b else None for b, p in both]
    for name, texts in (("base_status", base), ("plus_status", plus)):
        fields[name] = [text == "pass" if text else None for text in texts]
    fields[GRADING] = ["plus" if any(plus) else "base"] * len(plus)
    return {"plus_status"}


def helm(fields: Fields, source: str) -> set[str]:
    finding = "is HELM's per-instance statistics, which mix metrics, splits and perturbations"
    fix = "write a row for each instance, with its instance_id and a column for each metric"
    raise GateError(source, finding, fix)
