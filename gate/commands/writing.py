"""Writing reports and snapshots."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gate.baselines import Sources
from gate.baselines.storing import fault_of
from gate.commands.sides import earlier_runs, from_python, with_provenance
from gate.errors import GateError
from gate.masking import Secrets
from gate.model.remembered import Origin
from gate.model.result import Report
from gate.model.run import PREDICTED, SHOWN_FIRST, SLICE_FIELDS, Run
from gate.readers import Results
from gate.report import encoded
from gate.settings.policy import FORMATS, Policy
from gate.suite.classes import without_free_text
from gate.suite.identity import match_cases
from gate.suite.metrics import default_metrics
from gate.suite.past import remembered
from gate.suite.variants import one_variant_each, variant_fields


def write_reports(report: Report, policy: Policy, inputs: Iterable[object]) -> None:
    protected = [*inputs, policy.baseline, *policy.candidate, *policy.history]
    protected += [policy.judge_labels, policy.rechecked]
    for name in policy.output:
        format = FORMATS[name[name.rindex(".") :].lower()]
        write_file(name, encoded(report, format), protected)


def write_file(name: str | os.PathLike[str], data: bytes, inputs: Iterable[object] = ()) -> None:
    """Write all of a file or none of it, and never over one that was just read."""
    path = Path(name).resolve()
    for each in inputs:
        if (
            isinstance(each, str | os.PathLike)
            and path.is_file()
            and (path == Path(each).resolve() or path.match(str(Path(each).resolve())))
        ):
            raise GateError(str(name), "is also an input", "write to another file")
    partial = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise GateError(
            str(name), f"cannot be written ({error.strerror})", "choose another path"
        ) from None


def snapshot(
    run: Results, output: str | os.PathLike[str], *, keep_outputs: bool = False, **settings: Any
) -> None:
    """Write a run as a small JSON Lines file that is fit to commit as a baseline."""
    policy, sources = from_python(settings)
    stored = to_store(sources.load(run), policy, sources)
    write_file(output, snapshot_of(stored, policy, sources.secrets, keep_outputs), [run])


def to_store(run: Run, policy: Policy, sources: Sources) -> Run:
    """Return a run as it is to be stored, with the history that the policy names."""
    from gate.baselines.git import origin_of_checkout

    narrowed, fault = _narrowed(run, policy), None
    with suppress(GateError):  # what to compare can still be chosen later
        fault = fault_of(
            narrowed, replace(policy, factor=(*policy.factor, *variant_fields(narrowed, policy)))
        )
    if fault:
        raise GateError(run.source, fault, "a baseline must be whole, so run it again")
    if run.history and not policy.history:
        return narrowed
    origin = run.history.origins[0] if run.history else origin_of_checkout(sources.environment)
    return _with_history(narrowed, earlier_runs(policy, sources, [run]), origin, policy)


def following(run: Run, earlier: Sequence[Run], origin: Origin, policy: Policy) -> Run:
    """Return a run as it is to be stored after these earlier ones."""
    return _with_history(_narrowed(run, policy), earlier, origin, policy)


def _with_history(run: Run, earlier: Sequence[Run], origin: Origin, policy: Policy) -> Run:
    if earlier:
        return remembered(one_variant_each([run], (), policy)[0], earlier, policy, origin)
    try:
        return run if variant_fields(run, policy) else remembered(run, [], policy, origin)
    except GateError:  # what to compare can still be chosen later
        return run


def _narrowed(run: Run, policy: Policy) -> Run:
    if policy.variant:
        (run,) = one_variant_each([run], policy.variant[-1:], policy)
    # Given twice, the second value is the candidate's, which is what a snapshot is made from.
    return with_provenance([run, run], policy)[1]


def snapshot_of(run: Run, policy: Policy, secrets: Secrets, keep_outputs: bool = False) -> bytes:
    from gate.readers.harnesses import snapshot as snapshots

    if not (variants := variant_fields(run, policy)):
        match_cases([run, run], policy)  # refuse now what could never be compared
    selectors = [*policy.must_pass, *(check.slice for check in policy.checks)]
    metrics = [*policy.metric, *(check.metric for check in policy.checks)]
    named = [policy.id, policy.cluster, *policy.slice, *policy.factor, *metrics, *policy.weights]
    named += ["cluster", "tags", *SLICE_FIELDS, *(each.field for each in selectors if each)]
    named += [PREDICTED, SHOWN_FIRST]
    run = without_free_text(run) if policy.reads_labels else run
    checked = [*filter(None, metrics), *default_metrics(run, policy)]
    return snapshots.write(run, variants, list(filter(None, named)), checked, keep_outputs, secrets)
