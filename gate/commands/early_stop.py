"""Running a candidate only as far as its verdict needs."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from gate.baselines import Sources
from gate.commands.compare import compare_runs
from gate.commands.sides import from_python, load_judge, with_history, with_provenance
from gate.errors import GateError
from gate.model.cells import as_text
from gate.model.result import Note, Provenance, Result
from gate.model.run import Run
from gate.readers import Results
from gate.sequential import Session
from gate.sequential.answers import identities
from gate.sequential.order import seeded_order
from gate.sequential.stopping import cases_done
from gate.settings.policy import Policy
from gate.suite import resolve
from gate.suite.variants import one_variant_each
from gate.text import listed, quoted


class EarlyStop:
    """Hands out a baseline's cases in seeded order until the verdict is settled.

    stop = gate.EarlyStop("baseline.jsonl", seed=7, delta="-5pp")
    for case_id in stop:
        stop.record(case_id, evaluate(case_id))
    result = stop.result()
    """

    def __init__(self, baseline: Results, *, seed: int | None = None, **settings: Any) -> None:
        policy, sources = from_python(settings | {"seed": seed, "early_stop": True})
        self._sources = sources
        runs = one_variant_each([sources.load(baseline, "baseline")], policy.variant[:1], policy)
        self._baseline, self._policy = runs[0], replace(policy, variant=())
        self._order = seeded_order(self._baseline, policy)
        self._ids = self._order.cases.keys_of(self._order.sequence)
        self._row_of = dict(zip(self._ids, self._order.rows.tolist(), strict=True))
        self._metrics = [metric.name for metric in resolve(runs, policy).metrics]
        self._named = bool(policy.metric or policy.checks or self._baseline.default_metrics)
        self._records: list[tuple[int, dict[str, Any]]] = []
        self._batches = self._each_batch()

    def __iter__(self) -> Iterator[str]:
        return (case_id for batch in self.batches() for case_id in batch)

    def batches(self) -> Iterator[list[str]]:
        """Yield cases that can run at the same time. Record them all before asking for more."""
        return self._batches

    def record(self, case_id: object, score: Any = None, **fields: Any) -> None:
        """Record one run of a case; call again for a repeat. A score of None is a lost run.

        With several metrics, pass a dict or keywords. `output` and `error` are kept too.
        """
        row = self._row_of.get(as_text(case_id))
        if row is None:
            raise GateError(
                "record", f"{quoted(case_id)} is not in the baseline", "use the ids handed out"
            )
        if isinstance(score, Mapping):
            fields = {**score, **fields}
        elif score is not None and len(self._metrics) > 1 and self._named:
            raise GateError(
                "record",
                "got one score for several metrics",
                f"give a dict of {listed(self._metrics)}",
            )
        elif score is not None:
            fields[self._metrics[0]] = score
        self._records.append((row, fields))

    def result(self) -> Result:
        if not self._records:
            raise GateError("result", "nothing was recorded", "record the cases handed out first")
        self._sources.answered.clear()
        result = compare_runs(self._sides(), self._policy, self._sources)
        return self._sources.secrets.hidden_in(result)

    def _each_batch(self) -> Iterator[list[str]]:
        session = Session(self._baseline, self._policy)
        for ids in session.first_run(self._order):
            yield ids
            if self._records:
                baseline, candidate = self._sides()
                session.record(candidate, baseline)

    def _sides(self) -> list[Run]:
        """Return the baseline and the candidate. A further column counts only if it is recorded."""
        recorded = {name for _, record in self._records for name in record}
        further = [] if self._named else self._metrics[1:]
        if not (unrecorded := [name for name in further if name not in recorded]):
            return [self._baseline, self._candidate(self._metrics)]
        scores = {k: v for k, v in self._baseline.scores.items() if k not in unrecorded}
        note = Note("unchecked", "warning", f"Not recorded, so not checked: {listed(unrecorded)}.")
        return [
            replace(self._baseline, scores=scores, notes=(*self._baseline.notes, note)),
            self._candidate([name for name in self._metrics if name in scores]),
        ]

    def _candidate(self, metrics: list[str]) -> Run:
        """Return the records as a run whose cases are the baseline's own rows."""
        rows, records = zip(*self._records, strict=True)
        run = identities(self._baseline).take(rows)
        names = dict.fromkeys([*metrics, *(name for record in records for name in record)])
        given = {name: [record.get(name) for record in records] for name in names}
        scores = {k: v for k, v in given.items() if k in self._baseline.scores or k in metrics}
        fields = {k: v for k, v in run.fields.items() if k not in self._baseline.scores}
        return replace(
            run,
            provenance=Provenance("candidate", self._baseline.provenance.format),
            fields=fields | given,
            scores=scores,
            place=lambda row: f"record {row + 1}",
            unfinished=None,
            notes=(),
        )


def next_cases(
    baseline: Run, so_far: Run | None, again: Run | None, policy: Policy, sources: Sources
) -> list[str]:
    """Return the ids to run next, or none once the run may end. `again` holds any rechecks."""
    baseline = with_history(with_provenance([baseline], policy)[0], policy, sources)
    if not policy.rechecked:  # a run that is under way is no subset
        baseline = replace(baseline, allows_subsets=False)
    session, order = Session(baseline, policy), seeded_order(baseline, policy)
    if so_far:
        session.record(with_provenance([baseline, so_far], policy)[1])
        if not cases_done(session.suite, order).any():
            raise GateError(
                so_far.source, "has no case of the baseline's", "check the path, and id"
            )
    # What a whole first run lacks is for the retry.
    is_whole = so_far and policy.rechecked and not policy.early_stop
    ids = [] if is_whole else next(session.first_run(order), [])
    if ids or session.stopped_early or not policy.rechecked:
        return ids
    for _ in session.rechecks(load_judge(policy)):
        if again:
            session.record(again)
        if failure := session.notes.get("recheck-failed"):
            raise GateError(policy.rechecked, failure.text.rstrip("."), "then remove those results")
        if ids := session.unanswered():
            return ids
    return []
