"""A classifier's labels: what each run expected, and what it said."""

import math

from msgspec.structs import replace

from gate.errors import GateError, unknown_name
from gate.model import Column
from gate.model.cells import as_labels, as_text, as_texts, fingerprint
from gate.model.run import PREDICTED, Run
from gate.model.vocabulary import among, listing
from gate.suite.groups import as_typed
from gate.text import listed

MATCH = "right label"  # the metric under precision, recall and F1
_NO_LABEL = "(no label)"
_EXPECTED = listing("expected gold gold_label true_label y_true ground_truth label actual")
OUTPUTS = listing("prediction predicted predicted_label pred y_pred output actual")


def _as_labels(column: Column) -> list[str]:
    """Return what is equal for `Spam`, `spam` and `["spam"]`, and for `true`, `1` and `1.0`."""
    texts = as_texts(column)
    known = {text: _as_label(text) for text in set(texts)}
    return [known[text] for text in texts]


def _as_label(text: str) -> str:
    """A list of labels is one label, in any order."""
    return ", ".join(sorted(as_typed(e.removesuffix(".0")) for e in as_labels(fingerprint(text))))


def _are_labels(said: list[str], right: list[str]) -> bool:
    given = list(filter(None, said))
    return 2 * sum(map(set(right).__contains__, given)) >= len(given)


def with_matches(run: Run) -> Run:
    """Add the labels that a run said, and a score for whether each was right, if it has both."""
    expected = among(run.fields, _EXPECTED)[:1]
    said = [name for name in among(run.fields, OUTPUTS) if name not in expected]
    if PREDICTED in run.fields and not (said and MATCH in run.scores):  # a snapshot's
        said = [PREDICTED]
    if not (expected and said):
        return run
    right, *answers = (_as_labels(run.fields[name]) for name in (*expected, *said))
    # Beside the label there may be its probability, or the model's whole answer.
    predicted = next(
        (each for each in answers if any(each) and _are_labels(each, right)), answers[0]
    )
    matches = [
        None if not label else float(label == answer) if answer else math.nan
        for label, answer in zip(right, predicted, strict=True)
    ]
    return replace(
        run,
        fields={**run.fields, "expected": run.fields[expected[0]], PREDICTED: predicted},
        scores={**run.scores, MATCH: matches},
        sparse=run.sparse | {MATCH},
        lower_is_better={**run.lower_is_better, MATCH: False},
    )


def without_free_text(run: Run) -> Run:
    """Return a run for a snapshot, which says of an answer that is no label only that much."""
    if PREDICTED not in (run := with_matches(run)).fields:
        return run
    labels = set(expected_labels(run))
    kept = [each if each in labels else each and _NO_LABEL for each in run.fields[PREDICTED]]
    scores = {name: column for name, column in run.scores.items() if name != MATCH}
    return replace(run, fields={**run.fields, PREDICTED: [e or None for e in kept]}, scores=scores)


def expected_labels(run: Run) -> list[str]:
    return _as_labels(run.fields["expected"])


def refuse_without_labels(run: Run, figure: str, is_first: bool) -> None:
    if MATCH not in run.scores:
        if among(run.left_out, OUTPUTS):
            raise run.lacking(f"the outputs that {figure} needs")
        fix = f"give each row both; it has {listed(run.fields)}"
        raise GateError(run.source, f"{figure} needs the fields `expected` and `output`", fix)
    # Two runs of free text would both score 0, and pass.
    if is_first and not _are_labels(list(run.fields[PREDICTED]), expected_labels(run)):
        finding = f"most outputs are none of the expected labels, so {figure} would mean nothing"
        raise GateError(run.source, finding, "write the predicted label alone as `output`")


def positive_label(typed: str | None, run: Run, figure: str) -> str:
    labels = sorted(set(expected_labels(run)) - {""})
    if typed is None and labels == ["0", "1"]:
        return "1"
    if typed is None:
        fix = f"set `positive` to one of {listed(labels)}, or use macro-f1"
        raise GateError("statistic", f"{figure} needs the label that counts as positive", fix)
    if (label := _as_label(as_text(typed))) not in labels:
        raise unknown_name("positive", "expected label", typed, labels)
    return label
