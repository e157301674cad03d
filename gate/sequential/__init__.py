"""The one session that says which cases to run next, behind every way in.

A candidate's first run may stop early. If it does not, its lost cases are retried, and then the
cases that moved are rechecked for as long as they are in doubt.
"""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from gate.errors import GateError, describe
from gate.model.result import Note, Rechecks
from gate.model.run import Run
from gate.sequential import rounds
from gate.sequential.answers import Answers, Request
from gate.sequential.order import Order
from gate.sequential.retries import Lost
from gate.sequential.stopping import cases_done, look
from gate.settings.policy import Policy
from gate.stats.judge import Judge
from gate.suite import Suite, resolve
from gate.text import counted, listed
from gate.verdict.rechecks import FEWEST_ROUNDS


class Session:
    """Hands out cases in batches. `record` each batch's results before asking for the next."""

    suite: Suite  # the baseline and the candidate, with all that has been recorded

    def __init__(self, baseline: Run, policy: Policy) -> None:
        self._baseline, self._policy = baseline, policy
        self._started = self.stopped_early = False
        self.spent = Rechecks(0, 0, 0, 0, 0, 0)
        self.notes: dict[str, Note] = {}  # one of each code is enough
        self._request: Request | None = None
        self._answers: Answers | None = None
        self._used: set[tuple[str, int]] = set()

    @classmethod
    def after(cls, suite: Suite, policy: Policy) -> "Session":
        """Return a session whose first run is over."""
        session = cls(suite.cases.runs[0], policy)
        session.suite, session._started = suite, True
        return session

    def record(self, run: Run, baseline: Run | None = None) -> None:
        """Take the whole candidate so far or, once rechecking, the answers to the last request."""
        if self._request is None:
            self.suite = resolve([baseline or self._baseline, run], self._policy)
            self._baseline, self._started = self.suite.cases.runs[0], True
            return
        try:
            self._answers = Answers.to(self._request, run, self.suite, self._policy, self._used)
        except GateError as error:
            self.fail(error)
        else:  # a command need not repeat a case as often as the first run did
            made = np.bincount(self._answers.places, None, len(self._request.ids)).clip(1)
            calls = self.spent.calls - self._request.calls + int(made.sum())
            self.spent = replace(self.spent, calls=calls)

    def fail(self, error: Exception) -> None:
        """Note that a recheck went wrong. From then on, rechecks can excuse nothing."""
        text = f"A recheck failed: {describe(error, self._policy.case_text)}."
        self.notes.setdefault("recheck-failed", Note("recheck-failed", "caveat", text))

    def unanswered(self) -> list[str]:
        """Return the ids of the last request for which nothing was recorded."""
        ids = self._request.ids if self._request else []
        answered = set(self._answers.places.tolist() if self._answers else ())
        return [each for place, each in enumerate(ids) if place not in answered]

    def first_run(self, order: Order) -> Iterator[list[str]]:
        """Yield ids in the seeded order, until the verdict is settled."""

        def lacking(end: int) -> list[str]:
            done = cases_done(self.suite, order) if self._started else np.zeros(end, bool)
            return order.cases.keys_of(order.sequence[:end][~done[:end]])

        for end in order.looks if lacking(order.looks[-1]) else ():
            if ids := lacking(end):
                yield ids
                if absent := lacking(end):
                    fix = "record each case, with None if it was lost, before asking for more"
                    raise GateError("record", f"has nothing for {listed(absent, 3)}", fix)
            if end < order.looks[-1] and look(self.suite, order, end, self._policy):
                self.stopped_early = True
                return

    def retries(self) -> Iterator[Request]:
        """Ask once more for the cases that errored or are absent, and mend the candidate."""
        candidate, limit = self.suite.cases.runs[1], self._policy.recheck_budget
        budget = int(limit.amount * (candidate.size if limit.unit else 1) + 1e-9)
        self.spent = replace(self.spent, budget=budget, first_calls=candidate.size)
        lost = Lost.of(self.suite, self._policy)
        if lost is None or candidate.unfinished:
            return
        if lost.request.calls > budget:
            self._note_budget()
            return
        yield self._ask(lost.request)
        recovered = 0
        if self._answers:
            mended, recovered = lost.mended(self._answers, self._policy)
            self.suite = resolve([self._baseline, mended], self._policy)
        self.spent = replace(self.spent, retried=len(lost.request.ids), recovered=recovered)

    def rechecks(self, judge: Judge | None) -> Iterator[Request]:
        """Retry the lost cases, then run the doubtful ones again, a round at a time."""
        yield from self.retries()
        policy, first = self._policy, self.suite
        if (rechecked := rounds.none_yet(first, policy)) is None:
            return
        self.suite = replace(first, rechecked=rechecked)
        doubtful = rounds.doubtful_checks(self.suite, policy, judge)
        doubted = [first.questions[index].metric.name for index in doubtful]
        while len(wanted := rounds.in_doubt(self.suite, policy, doubtful)):
            done = rechecked.asked.shape[1]
            room = (self.spent.budget - self.spent.calls) / max(FEWEST_ROUNDS - done, 1)
            repeats = np.bincount(first.cases.case_of_row[1], None, first.cases.count)[wanted]
            if not (affordable := repeats.cumsum() <= room).all():
                self._note_budget()
            if not affordable.any():
                break
            request = Request.of(f"recheck {done + 1}", first, np.sort(wanted[affordable]))
            yield self._ask(request)
            if (answers := self._usable(request, doubted)) is None:
                break
            rechecked = rounds.with_round(rechecked, request, answers)
            self.suite = replace(first, rechecked=rechecked)
        if steady := rounds.without_replays(self.suite, policy):
            finding = "even cases that are flaky on main only repeated their first results"
            self.fail(GateError("the rechecks", finding, "switch any cache off for them"))
        rechecked = replace(steady or rechecked, trusted="recheck-failed" not in self.notes)
        self.suite = replace(first, rechecked=rechecked)
        self.spent = replace(self.spent, rechecked=int(rechecked.asked.any(axis=1).sum()))

    def _usable(self, request: Request, metrics: list[str]) -> Answers | None:
        """Note what the last answers lack, and return them unless they tell nothing."""
        if absent := self.unanswered():
            finding = f"has no row for {listed(absent, 3)}"
            self.fail(GateError(request.name, finding, "run just the cases that it asks for"))
        scores = self._answers.scores if self._answers else {}
        if unscored := [each for each in metrics if np.isnan(scores.get(each, ())).all()]:
            finding = f"has no score for {listed(unscored, 3)}"
            self.fail(GateError(request.name, finding, "check that its cases ran, and were scored"))
        return self._answers if len(unscored) < len(metrics) else None

    def _ask(self, request: Request) -> Request:
        self._request, self._answers = request, None
        self.spent = replace(self.spent, calls=self.spent.calls + request.calls)
        return request

    def _note_budget(self) -> None:
        text = f"The budget of {counted(self.spent.budget, 'call')} cut the rechecks short."
        self.notes["recheck-budget"] = Note(
            "recheck-budget", "warning", text, "See `recheck-budget`."
        )
