"""`gate rank`: choosing among several prompts or models."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from gate.baselines import Sources
from gate.commands.sides import answered
from gate.commands.summary import run_warnings
from gate.errors import GateError
from gate.estimators.choice import estimator_for
from gate.model import Mask
from gate.model.ranking import Contender, Ranking, Spend
from gate.model.result import Note
from gate.readers import Results
from gate.settings.policy import Policy
from gate.stats.bootstrap import Resampling
from gate.stats.values import turned
from gate.suite import Suite, names, resolve
from gate.suite.pairs import Pairs
from gate.suite.questions import Question
from gate.suite.variants import every_variant, names_apart
from gate.text import counted, listed, quoted
from gate.verdict.runs import run_notes

_MOST_RUNS = 1_000


def rank(*runs: Results, **settings: Any) -> Ranking:
    """Order several runs, or a file's variants, and say which cannot be told from the best."""
    return answered(ranking_of, runs, settings)


def ranking_of(sides: Sequence[Results], policy: Policy, sources: Sources) -> Ranking:
    loaded = [sources.load(side, f"run {number}") for number, side in enumerate(sides, 1)]
    runs = every_variant(loaded, policy)
    if not 2 <= len(runs) <= _MOST_RUNS:
        fix = f"give 2 to {_MOST_RUNS:,} runs, or one file with a variant column"
        if policy.preference:
            fix = "give a file for each system, all judged against one reference"
        raise GateError("rank", f"got {counted(len(runs), 'run')}", fix)
    if policy.unpaired:
        raise GateError("rank", "needs the same cases in every run", "leave out unpaired")
    # The gate's rules have no say in an order.
    checks = tuple(replace(each, delta=None, floor=None) for each in policy.checks[:1])
    policy = replace(policy, checks=checks, delta=None, floor=None, must_pass=(), tried=1)
    suite = resolve(runs, policy)
    return _Contest(suite, policy, sources).ranking()


class _Contest:
    def __init__(self, suite: Suite, policy: Policy, sources: Sources) -> None:
        self._suite, self._policy = suite, policy
        self._question: Question = suite.questions[0]
        runs, question = suite.cases.runs, self._question
        self._names = names_apart(runs, by_model=True)
        self._pairs = [Pairs(suite, question, side, "ignore") for side in range(len(runs))]
        self._due: Mask = np.logical_or.reduce([each.usable for each in self._pairs])
        # One run that crashed must not take most cases away from all the others.
        least = 0 if policy.missing == "fail" else self._due.sum() / 2
        self._kept = [each for each in self._pairs if each.usable.sum() > least]
        self._shared: Mask = np.logical_and.reduce([each.usable for each in self._kept])
        if len(self._kept) < 2 or not (self._shared.any() or policy.missing == "fail"):
            for each in self._pairs:
                each.refuse_if_empty()
            fix = "run them all on the same cases, and check id"
            raise GateError("rank", "the runs have too few scored cases in common", fix)
        # The best was chosen by looking, so it could have been any pair that is now compared.
        self._alpha = policy.alpha / (len(self._kept) * (len(self._kept) - 1) / 2)
        resampling = Resampling(policy.seed, self._alpha, sources.progress)
        self._estimator = estimator_for(self._kept[0], policy, None, resampling)

    def ranking(self) -> Ranking:
        scale, alpha = self._question.metric.scale, self._policy.alpha
        as_worst = self._policy.missing == "fail"
        sides = [
            each.with_lost_as_worst(self._due) if as_worst else each.scored_on(self._shared)
            for each in self._kept
        ]
        merits = {side.run: scale.sign * self._estimator.level(side) for side in sides}
        sides.sort(key=lambda side: -merits[side.run])
        best, cases = sides[0], self._due if as_worst else self._shared
        costs, times = (self._spends(kind, merits) for kind in (names.is_cost, names.is_time))
        contenders = []
        for side in sides:
            measured = self._estimator.measure(self._kept[0].sample_of(best, side))
            limits = (0.0, 0.0) if side is best else measured.gain.limits(self._alpha)
            contenders.append(
                Contender(
                    name=self._names[side.run],
                    score=measured.candidate.value,
                    ci=measured.candidate.limits(alpha),
                    difference=scale.sign * measured.gain.value + 0.0,
                    difference_ci=turned(limits, scale.sign),
                    worse=limits[1] < 0,
                    lost=int((self._due & ~self._pairs[side.run].usable).sum()),
                    cost=costs.get(side.run),
                    latency=times.get(side.run),
                    run=self._suite.cases.runs[side.run].provenance,
                )
            )
        return Ranking(
            name=self._question.title,
            pass_fail=self._question.is_rate,
            lower_is_better=scale.lower_is_better,
            confidence=self._policy.confidence,
            n=int(cases.sum()),
            runs=tuple(contenders),
            notes=tuple(dict.fromkeys(self._notes(best.run))),
        )

    def _spends(
        self, is_of_kind: Callable[[str], bool], merits: dict[int, float]
    ) -> dict[int, Spend]:
        runs = self._suite.cases.runs
        # One column for all, since `latency` and `latency_ms` are in different units.
        named = Counter(name for side in merits for name in runs[side].scores if is_of_kind(name))
        means, column = (
            {},
            next((e for e, _ in named.most_common() if names.says_lower_is_better(e)), ""),
        )
        for side in (side for side in merits if column in runs[side].scores):
            if np.isfinite(values := runs[side].numbers(column, runs[side].scores[column])).any():
                means[side] = float(np.nanmean(values))

        def is_beaten(run: int) -> bool:
            own = merits[run], means[run]
            others = {(merits[each], means[each]) for each in means} - {own}
            return any(merit >= own[0] and mean <= own[1] for merit, mean in others)

        return {run: Spend(column, mean, not is_beaten(run)) for run, mean in means.items()}

    def _notes(self, best: int) -> Iterator[Note]:
        suite, named = self._suite, self._names
        yield from run_warnings(suite.cases.runs)
        for side in range(1, len(named)):
            for note in run_notes(suite, side, self._policy, whole=False):
                if note.code.endswith("-changed"):
                    yield Note(note.code, "warning", note.text)
        if dropped := [named[each.side] for each in self._pairs if each not in self._kept]:
            text = f"Left out, for scoring no more than half of the cases: {listed(dropped, 5)}."
            yield Note("few-paired", "warning", text)
        if self._policy.missing == "fail" or not (lost := int((self._due & ~self._shared).sum())):
            return
        text = f"{counted(lost, 'case')} that some run lost or changed count for none of them."
        sign, level = self._question.metric.scale.sign, self._estimator.level
        leader = max(self._kept, key=lambda each: sign * level(each.with_lost_as_worst(self._due)))
        if leader.side != best and self._policy.missing == "guard":
            text += f" With those scored as worst, {quoted(named[leader.side])} would lead."
        yield Note("lost-cases", "warning", text)
