import json
from itertools import starmap

import pytest

import gate
from benchmarks import early_stop
from tests.helpers import HARNESSES, codes, pair, rows, write


def run(before, after, **settings):
    """Return the rows of the cases that were asked for, and the result."""
    stop, by_id, ran = (
        gate.EarlyStop(before, **{"seed": 3} | settings),
        {row["id"]: row for row in after},
        [],
    )
    for case in stop:
        ran.append(by_id[case])
        stop.record(case, by_id[case]["score"])
    return ran, stop.result()


@pytest.mark.parametrize(("broken", "verdict"), [(30, "pass"), (200, "fail")])
def test_it_stops_with_the_whole_run_s_verdict(broken, verdict):
    before, after = pair(1_000, 40, broken)
    ran, result = run(before, after)
    assert result.verdict == verdict == gate.compare(before, after).verdict
    assert result.stopped_early.cases_run == len(ran) < 600
    assert f"Stopped early at {len(ran)} of 1,000 cases" in gate.render(result)
    assert "not adjusted for stopping" in " ".join(gate.render(result).split())


@pytest.mark.parametrize(("cases", "settings"), [(80, {}), (400, {"method": "exact"})])
def test_a_run_that_reaches_the_end_is_an_ordinary_comparison(cases, settings):
    before, after = pair(cases, 3, 30)
    ran, result = run(before, after, **settings)
    assert len(ran) == cases
    assert result == gate.compare(before, after, **settings)


def test_the_order_is_seeded_by_whole_clusters_with_must_pass_first():
    before, after = pair(600, cluster=lambda case: case // 4)
    ran, _ = run(before, after, must_pass="c501")
    clusters = [row["cluster"] for row in ran]
    assert clusters[:4] == [125] * 4
    assert clusters == [cluster for cluster in clusters[::4] for _ in range(4)]
    assert run(before[::-1], after, must_pass="c501")[0] == ran
    assert run(before, after, must_pass="c501", seed=4)[0] != ran


def test_a_failed_must_pass_case_ends_the_run_at_the_first_look():
    ran, result = run(*pair(1_000, 30, 30), must_pass="c0", delta=-0.01)
    assert (result.verdict, len(ran)) == ("fail", 101)


def test_lost_cases_are_guarded():
    before, _ = pair(1_000)
    _, result = run(before, rows([None] * 150 + [1] * 850))
    assert (result.verdict, codes(result)) == ("inconclusive", {"lost-cases"})


def test_a_floor_is_forecast_too():
    before = rows([1] * 700 + [0] * 300)
    assert [run(before, before, floor=floor)[1].verdict for floor in (0.5, 0.9)] == ["pass", "fail"]


def test_batches_repeats_and_several_graded_metrics():
    before = rows([0.5 + case % 5 / 10 for case in range(500)], cost=lambda case: 1 + case % 3)
    by_id = {row["id"]: row for row in before}
    checks = [{"metric": "score"}, {"metric": "cost", "lower-is-better": True}]
    stop = gate.EarlyStop(before * 2, seed=1, checks=checks)
    for batch in stop.batches():
        for case in batch[::-1] * 2:
            stop.record(case, {"score": by_id[case]["score"]}, cost=by_id[case]["cost"] + 1)
    result = stop.result()
    assert (result.verdict, result.stopped_early.cases_run) == ("fail", 50)
    assert result.checks[1].runs_per_case == (2, 2)


def test_a_harness_file_can_be_the_baseline():
    stop = gate.EarlyStop(HARNESSES / "deepeval/unnamed_reordered/baseline.json")
    for case in stop:
        stop.record(case, False)
    assert (stop.result().verdict, stop.result().checks[0].n) == ("fail", 42)


def test_misuse_is_explained():
    stop = gate.EarlyStop(rows([1] * 400))
    with pytest.raises(gate.GateError, match="not in the baseline"):
        stop.record("other", 1)
    with pytest.raises(gate.GateError, match="record each case"):
        list(stop)


def test_only_a_run_that_the_rule_stopped_is_accepted():
    before, after = pair(1_000, 40, 30)
    ran, result = run(before, after)

    def verdict(candidate, seed=3):
        return gate.compare(before, candidate, early_stop=True, seed=seed, missing="ignore").verdict

    assert gate.compare(before, ran, early_stop=True, seed=3) == result
    unrun = [row for row in after if row not in ran]
    for candidate in (ran[:-1], ran[:-25], ran + unrun[:1], ran[1:] + unrun[:1], after[30:]):
        assert verdict(candidate) == "inconclusive"
    assert verdict(ran, seed=4) == "inconclusive"
    assert gate.compare(before, ran).verdict == "inconclusive"


def test_any_harness_can_loop_on_the_command(command):
    before, after = pair(1_000, 40, 30)
    baseline, by_id, batch = write("base.jsonl", before), {row["id"]: row for row in after}, 0
    while ids := command("next", baseline, "done", "--seed", 3)[1].split():
        write(f"done/{(batch := batch + 1)}.jsonl", [by_id[case] for case in ids])
    code, output, _ = command(baseline, "done", "--seed", 3, "--early-stop", "--format", "json")
    assert (code, json.loads(output)["stopped_early"]["cases_run"]) == (
        0,
        len(run(before, after)[0]),
    )
    assert json.loads(command("next", baseline, "done", "--seed", 3, "--format", "json")[1])["done"]


def test_the_savings_in_small():
    calls, same, errors, _ = early_stop.study(starmap, (400, None, 0.1), 40)
    assert calls < 0.55
    assert same >= 0.95
    assert errors[0] <= errors[1] + 0.025


def stopped(before, after, **settings):
    stop, runs = gate.EarlyStop(before, **settings), {}
    for row in after:
        runs.setdefault(row["id"], []).append(row["score"])
    for case in stop:
        for score in runs[case]:
            stop.record(case, score)
    result = stop.result()
    return result.verdict, result.stopped_early.cases_run if result.stopped_early else len(runs)


@pytest.mark.parametrize(
    ("sides", "settings"),
    [
        (pair(600, 20, 12, slice=lambda case: 0 if case < 12 else 1 + case % 3), {}),
        (pair(600, 20, 12, slice=lambda case: 0 if case < 12 else 1 + case % 3), {"delta": "-9pp"}),
        ([side * 3 for side in pair(200, broken=3)], {}),
        ([side * 3 for side in pair(200, 20, 1)], {"max_broken": 0}),
        (pair(600, broken=90, cluster=lambda case: case // 30 if case < 90 else case // 5), {}),
    ],
)
def test_stopping_early_does_not_miss_a_collapse(sides, settings):
    assert gate.compare(*sides, **settings).verdict == "fail"
    assert [stopped(*sides, seed=seed, **settings)[0] for seed in range(6)] == ["fail"] * 6


def test_a_collapse_that_is_plain_to_see_ends_the_run():
    sides = pair(1_000, 200, 200, slice=lambda case: case // 200)
    verdict, cases = stopped(*sides)
    assert (verdict, cases <= 150) == ("fail", True)
    assert stopped(*(side * 3 for side in pair(400, 40, 40)), max_broken=0) == ("fail", 40)


def test_sound_slices_still_let_a_run_stop():
    sides = pair(1_000, slice=lambda case: case % 5)
    assert stopped(*sides)[1] < 500


def test_one_recorded_score_is_the_main_one_of_several_known_columns():
    before = rows([0.5] * 20, passed=lambda _: True)
    stop = gate.EarlyStop(before)
    for case in stop:
        stop.record(case, True)
    assert "Not recorded, so not checked: `score`" in gate.render(stop.result())
    stop = gate.EarlyStop(before)
    for case in stop:
        stop.record(case, {"passed": True, "score": 0.1})
    assert stop.result().verdict == "fail"


@pytest.mark.parametrize(("lost", "verdict"), [(36, "inconclusive"), (24, "pass")])
def test_what_the_baseline_lost_is_judged_on_all_of_it(lost, verdict):
    sides = rows([None] * lost + [1] * (300 - lost)), rows([1] * 300)
    assert {stopped(*sides, seed=seed)[0] for seed in range(15)} == {verdict}


def test_shards_that_a_stopped_run_never_reached_are_not_missing():
    before, after = pair(1_000, **{"harness.shard": lambda case: case // 2})
    result = run(before, after)[1]
    assert (result.verdict, result.stopped_early.cases_run < 500) == ("pass", True)
