"""The seeded order in which a candidate runs, and the points at which it may stop."""

from hashlib import sha256

import numpy as np
from msgspec import Struct

from gate.model import Ints
from gate.model.run import Run
from gate.settings.policy import Policy
from gate.suite import required_cases
from gate.suite.cases import Cases
from gate.suite.groups import Selection, cluster_of_cases
from gate.suite.identity import match_cases

_LOOKS = np.arange(0.1, 0.99, 0.025)  # shares of the suite
_FEWEST_CASES = 100
_FEWEST_UNITS = {"cases": 40, "clusters": 20}  # at the first look


class Order(Struct, frozen=True):
    cases: Cases  # the baseline's alone
    sequence: Ints
    required: int  # how many come first because they must pass, with their clusters
    looks: list[int]  # how many cases have run at each look; the last is all of them

    @property
    def rows(self) -> Ints:
        """Each case's first row in the baseline, in order."""
        return self.cases.row_of_case[0][self.sequence]


def seeded_order(baseline: Run, policy: Policy) -> Order:
    """Order by a hash of the seed and the key, so neither row order nor numpy's version matters."""
    cases = match_cases([baseline], policy)
    groups, _ = cluster_of_cases(cases, policy.cluster)
    units = np.arange(cases.count) if groups is None else groups
    digests = (
        sha256(f"{policy.seed}:{key}".encode(errors="replace")).digest()[:8]
        for key in cases.keys_of(np.arange(cases.count))
    )
    draws = np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)
    # A sum, unlike a minimum, does not bring large clusters to the front.
    unit_draws = np.zeros(units.max() + 1, np.uint64)
    np.add.at(unit_draws, units, draws)
    first = np.zeros(len(unit_draws), bool)
    if (required := required_cases(Selection(cases, policy.slice), policy)) is not None:
        first[units[required]] = True
    sequence = np.lexsort((draws, unit_draws[units], ~first[units]))

    ahead = int(np.count_nonzero(first[units]))
    ends = np.flatnonzero(np.diff(units[sequence], append=-1)) + 1
    ends = ends[ends > ahead]
    counts = (_LOOKS * len(ends)).round().astype(int)
    counts = counts[counts >= _FEWEST_UNITS["cases" if groups is None else "clusters"]]
    # The forecast models the mean's usual intervals, and nothing that widens them further.
    exact = "exact" in (policy.method, *(check.method for check in policy.checks))
    widened = policy.factor or policy.judge_counts or policy.judge_labels or policy.weights
    named = {figure.name for figure in policy.figures}.union(*baseline.reducers.values())
    if cases.count < _FEWEST_CASES or exact or widened or named - {"mean"}:
        return Order(cases, sequence, ahead, [cases.count])
    return Order(cases, sequence, ahead, sorted({*ends[counts - 1].tolist(), cases.count}))
