"""A run of only some cases, judged on those alone. It is for a laptop, and never gates a merge."""

from msgspec.structs import replace

from gate.errors import GateError
from gate.model.result import Note
from gate.suite import Suite
from gate.text import listed


def on_the_cases_run(suite: Suite) -> Suite:
    cases = suite.cases
    run, whole = cases.in_every_run, int(cases.present(0).sum())
    if not run.any() or run.sum() == whole:
        return suite
    left_out = cases.present(0) & ~run
    asked, unasked = [], []
    for question in suite.questions:
        chosen = ~left_out if question.chosen is None else question.chosen & ~left_out
        if (chosen & question.metric.scores[0].applies).any():
            asked.append(replace(question, chosen=chosen))
        else:
            unasked.append(question.name)
    if not asked:
        fix = "run some of those cases, or add --config none"
        raise GateError(cases.runs[-1].source, f"has no case of {listed(unasked)}", fix)
    text = f"Only {run.sum():,} of the baseline's {whole:,} cases were run. This is their verdict."
    text += f" They leave out {listed(unasked, 5)}." * bool(unasked)
    return replace(
        suite,
        questions=asked,
        required=None if suite.required is None else suite.required & ~left_out,
        notes=[Note("subset", "warning", text), *suite.notes],
        is_subset=True,
    )
