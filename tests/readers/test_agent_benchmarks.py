"""Harbor, SWE-bench and Google ADK, beyond the figures in their expected.json."""

import gzip
import json
import math
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import gate
from gate.model.run import GRADING
from gate.readers import load_bytes, load_run
from tests.helpers import HARNESSES, codes

JOB = HARNESSES / "harbor/errors/candidate"
REPORT = HARNESSES / "swe_bench/errors/candidate.json"
ADK = HARNESSES / "adk/judge_errors/baseline.json.gz"


def save(name, document):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps(document))
    return str(name)


def scores(run, metric):
    """Return each case's score, with None for a lost one."""
    numbers = run.numbers(metric, run.scores[metric])
    return {
        case: None if math.isnan(score) else score
        for case, score in zip(run.fields["id"], numbers, strict=True)
    }


def trial(task, reward=1, **more):
    rewards = reward if isinstance(reward, dict) else {"reward": reward}
    return {
        "task_name": f"t{task}",
        "trial_name": f"t{task}__x",
        "task_checksum": f"sum{task}",
        "verifier_result": None if reward is None else {"rewards": rewards},
    } | more


def job(name, trials, **more):
    for number, each in enumerate(trials):
        save(f"{name}/trial{number}/result.json", each)
    summary = {"n_total_trials": len(trials), "stats": {}, "finished_at": "2026-01-01T00:00:00"}
    save(f"{name}/result.json", summary | more)
    return name


@pytest.mark.parametrize(
    "path",
    [
        *("jobs", "jobs/a", "jobs/a/result.json", "jobs/a/*", "jobs/a/*__*"),
        *("jobs/a/*/*.json", "jobs/a/*/result.json", "jobs/**/*.json", "jobs/**/result.json"),
    ],
)
def test_nothing_else_in_a_harbor_job_disturbs_it(path):
    shutil.copytree(JOB, "jobs/a")
    save("jobs/a/lock.json", {"trials": []})
    for folder in Path("jobs/a").glob("*__*"):
        save(folder / "config.json", {"trial_name": "x"})
        save(folder / "agent/result.json", trial(9))
        save(folder / "verifier/ctrf.json", [{"id": "a", "score": 1}])
        (folder / "agent/trajectory.json").write_text('{"steps": [')
        (folder / "verifier/result.json").write_bytes(b'{"trial_name": \xff')
    run = load_run(path)
    assert scores(run, "reward") == {
        f"chore-{n}": reward for n, reward in enumerate([1, 0, 0, None, None, 1])
    }
    assert (run.size, run.default_metrics, run.unfinished) == (6, ("reward",), None)
    assert gate.compare(path, path).checks[0].cases.errored == 2


def test_another_result_json_does_not_speak_for_its_folder():
    save("run/result.json", [{"id": "a", "trial_name": "x", "score": 1}])
    save("run/more/b.json", [{"id": "b", "score": 0}])
    assert load_run("run").size == 2


def test_a_harbor_summary_is_refused_without_its_own_trials():
    shutil.copy(f"{job('a', [trial(0)])}/result.json", "a/other.json")
    for path in ("a/other.json", job("b", [])):
        with pytest.raises(gate.GateError, match="without its trials"):
            load_run(path)


def test_harbor_trials_are_read_from_one_file_too():
    trials = [trial(0, 1), trial(1, 0)]
    Path("lines").write_text("\n".join(map(json.dumps, trials)))
    whole = save("whole", {"n_total_trials": 2, "stats": {}, "trial_results": trials})
    for path in ("lines", whole):
        assert scores(load_run(path), "reward") == {"t0": 1, "t1": 0}


@pytest.mark.parametrize("summary", [{"finished_at": None}, {"n_total_trials": 10}])
def test_an_unfinished_harbor_job_never_passes(summary):
    trials = list(map(trial, range(9)))
    result = gate.compare(job("a", trials), job("b", trials, **summary), missing="ignore")
    assert result.verdict == "inconclusive"
    assert "unfinished" in codes(result)


@pytest.mark.parametrize(
    ("exception", "more", "score"),
    [
        ("AgentTimeoutError", {}, 0),
        ("ApiRateLimitError", {}, None),
        ("ApiRateLimitError", {"reward_valid": True}, 0),
        ("BudgetExceededError", {"reward_valid": False}, None),
    ],
)
def test_harbor_s_reward_stands_unless_its_exception_voids_it(exception, more, score):
    raised = {"exception_info": {"exception_type": exception}}
    run = load_run(
        job("a", [trial(0, 0, **raised, **more), trial(1, 0, step_results=[raised], **more)])
    )
    assert scores(run, "reward") == {"t0": score, "t1": score}


def test_every_harbor_reward_is_checked():
    old, new = ([trial(n, {"reward": 1, "style": style}) for n in range(20)] for style in (1, 0))
    checks = gate.compare(job("a", old), job("b", new)).checks
    assert [(each.metric, each.verdict) for each in checks] == [
        ("reward", "pass"),
        ("style", "fail"),
    ]


def test_harbor_s_usage_is_summed_over_steps():
    step = {
        "agent_result": {
            "n_input_tokens": 9,
            "n_cache_tokens": 4,
            "n_output_tokens": 1,
            "cost_usd": 2,
        },
        "agent_execution": {
            "started_at": "2026-01-01T00:00:00Z",
            "finished_at": "2026-01-01T00:01:00Z",
        },
    }
    run = load_run(job("a", [trial(0, **step), trial(1, step_results=[step, step])]))
    usage = [list(run.scores[name]) for name in ("tokens", "cost", "latency")]
    assert usage == [[10, 20], [2, 4], [60, 120]]


@pytest.mark.parametrize(
    ("edit", "changed"),
    [
        ({"task_checksum": "other"}, True),
        ({"config": {"verifier": {"kwargs": {"threshold": 0.1}}}}, True),
        ({"config": {"verifier": {"env": {"JUDGE_MODEL": "lenient"}}}}, True),
        ({"config": {"verifier": {"env": {"OPENAI_API_KEY": "a", "OPENAI_BASE_URL": "b"}}}}, False),
        ({"config": {"agent": {"model_name": "new"}}}, False),
    ],
)
def test_an_edited_harbor_task_or_verifier_is_no_gain(edit, changed):
    gate.snapshot(job("a", [trial(n, 0) for n in range(20)]), "a.jsonl")
    result = gate.compare("a.jsonl", job("b", [trial(n, 1, **edit) for n in range(20)]))
    assert ("grading-changed" in codes(result)) == changed
    assert result.verdict == ("inconclusive" if changed else "pass")


def test_a_harbor_job_s_agents_are_variants_in_their_stated_order():
    agents = [{"name": "x", "kwargs": {"effort": effort}} for effort in ("low", "high")]
    trials = [trial(n, k, config={"agent": agents[k]}) for k in (0, 1) for n in range(20)]
    save("a/config.json", {"agents": agents[::-1]})
    assert gate.compare(job("a", trials)).checks[0].broken == 20


def test_harbor_s_attempts_are_repeats_but_its_jobs_and_datasets_are_not():
    trials = [trial(0, reward, source=name) for name in "xy" for reward in (0, 1)]
    check = gate.compare(job("jobs/a", trials), job("jobs/b", trials)).checks[0]
    assert (check.n, check.candidate.mean) == (2, 0.5)
    with pytest.raises(gate.GateError, match="keep one run's results"):
        gate.summary("jobs")


SWE_SCORES = {"resolved": 1, "unresolved": 0, "empty_patch": 0, "error": None, "infra": None}


@given(st.lists(st.sampled_from([*SWE_SCORES, "incomplete", "left out"]), max_size=12))
def test_each_swe_bench_outcome_has_its_score(outcomes):
    outcomes = {f"a__b-{n}": each for n, each in enumerate(["resolved", *outcomes])}

    def ids(*kinds):
        return [name for name, each in outcomes.items() if each in kinds]

    report = {
        f"{kind}_ids": ids(kind) for kind in ("resolved", "empty_patch", "error", "incomplete")
    }
    report |= {
        "unresolved_ids": ids("unresolved", "infra"),
        "infra_failure_ids": ids("infra"),
        "submitted_ids": ids(*SWE_SCORES, "left out"),
        "total_instances": len(ids(*SWE_SCORES, "incomplete")),
    }
    run = load_bytes(json.dumps(report).encode(), "report")
    assert scores(run, "resolved") == {
        name: SWE_SCORES[outcomes[name]] for name in ids(*SWE_SCORES)
    }


@pytest.mark.parametrize(("more", "score"), [({}, 0), ({"unresolved_ids": []}, None)])
def test_a_submitted_instance_with_no_outcome_still_counts(more, score):
    run = load_run(save("r", {"submitted_ids": ["a", "b"], "resolved_ids": ["a"]} | more))
    assert scores(run, "resolved") == {"a": 1, "b": score}


def test_swe_bench_s_repositories_can_be_slices():
    slices = gate.compare(REPORT, REPORT, slice="repo").checks[0].slices
    assert {part.name for part in slices} == {"repo=acme__web-kit", "repo=acme__tools"}


@pytest.mark.parametrize("path", [REPORT, ADK], ids=["swe-bench", "adk"])
def test_two_runs_in_a_folder_are_not_repeats(path):
    Path("runs").mkdir()
    for name in "ab":
        shutil.copy(path, f"runs/{name}.json")
    with pytest.raises(gate.GateError, match="keep one run's results"):
        gate.summary("runs")


def adk_document():
    return json.loads(gzip.decompress(ADK.read_bytes()))


def adk_edited(edit):
    document = adk_document()
    for case in document["eval_case_results"]:
        edit(
            case, case["overall_eval_metric_results"], case["eval_metric_result_per_invocation"][0]
        )
    return save("edited.json", document)


@pytest.mark.parametrize(
    "edit",
    [
        lambda case, metrics, turn: metrics.pop(0),
        lambda case, metrics, turn: metrics[1]["criterion"].update(threshold=0.0),
        lambda case, metrics, turn: metrics[0]["criterion"].update(match_type=2),
        lambda case, metrics, turn: turn["actual_invocation"].update(rubrics=[{"rubric_id": "a"}]),
        lambda case, metrics, turn: turn["expected_invocation"].update(intermediate_data=None),
        lambda case, metrics, turn: turn["expected_invocation"].update(final_response=None),
    ],
)
def test_adk_s_loosened_grading_never_passes(edit):
    result = gate.compare(ADK, adk_edited(edit))
    assert result.verdict == "inconclusive"
    assert "grading-changed" in codes(result)


def test_adk_s_grading_is_the_same_across_versions_failures_and_orders():
    def shuffle(case, metrics, turn):
        metrics[1]["criterion"]["judge_model_options"]["parallelism_limit"] = 8
        metrics.reverse()

    paths = [*HARNESSES.glob("adk/*/baseline*"), *HARNESSES.glob("adk/*/candidate*")]
    runs = map(load_run, [*paths, adk_edited(shuffle)])
    assert len({each for run in runs for each in run.fields[GRADING]} - {None}) == 1


def test_adk_in_camel_case_is_the_same_run():
    text = re.sub(
        r'"\w+":',
        lambda key: re.sub("_(.)", lambda letter: letter[1].upper(), key[0]),
        json.dumps(adk_document()),
    )
    camel, snake = load_bytes(text.encode(), "camel"), load_run(ADK)
    assert (camel.fields, camel.scores) == (snake.fields, snake.scores)


def test_adk_s_repeats_are_averaged_and_its_eval_sets_kept_apart():
    document = adk_document()
    document["eval_case_results"] *= 2
    save("sets/a.json", document)
    adk_edited(lambda case, metrics, turn: case.update(eval_set_id="other"))
    shutil.move("edited.json", "sets")
    check = gate.compare("sets", "sets").checks[0]
    assert (check.n, check.candidate.mean) == (14, approx(6 / 7))


@pytest.mark.parametrize(
    ("name", "overall", "score"),
    [
        ("safety_v1", 3, None),
        ("safety_v1", 1, None),  # the judge failed on one turn
        ("multi_turn_task_success_v1", 1, 1),  # only its last turn is evaluated
        ("tool_parameter_match", 3, 1),  # no call is expected
        ("token_usage_v1", 3, 1),
    ],
)
def test_an_unevaluated_adk_metric_loses_a_pass_only_if_it_might_have_failed(name, overall, score):
    def edit(case, metrics, turn):
        metrics[-1].update(metric_name=name, eval_status=overall)
        turn["eval_metric_results"][-1].update(metric_name=name, eval_status=3)
        turn["expected_invocation"]["intermediate_data"] = None

    passes = scores(load_run(adk_edited(edit)), "pass")
    assert (passes["parcel_0"], passes["parcel_6"]) == (score, 0)


def test_adk_s_directions_are_read_from_thresholds():
    def edit(case, metrics, turn):
        metrics.append({"metric_name": "edits", "score": 2, "threshold": 5, "eval_status": 1})

    directions = load_run(adk_edited(edit)).lower_is_better
    names = ("edits", "tool_call_count_v1", "final_response_match_v2")
    assert [directions[name] for name in names] == [True, True, False]


def test_a_simulated_user_s_words_are_not_the_case():
    def edit(case, metrics, turn):
        for each in case["eval_metric_result_per_invocation"]:
            each["expected_invocation"] = None

    old = shutil.move(adk_edited(edit), "old.json")
    Path("new.json").write_text(Path(old).read_text().replace("Where is", "Find"))
    assert gate.compare(old, "new.json").checks[0].n == 7


@pytest.mark.parametrize("kind", ["harbor", "swe-bench", "adk"])
@given(random=st.randoms(use_true_random=True))
def test_values_of_the_wrong_kind_give_a_result_or_an_error(kind, random):
    path = REPORT if kind == "swe-bench" else next(JOB.glob("chore-2*/result.json"))
    document = adk_document() if kind == "adk" else json.loads(path.read_text("utf-8"))
    holder, key = document, random.choice(list(document))
    while isinstance(holder[key], dict | list) and holder[key] and random.random() < 0.9:
        holder = holder[key]
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[key] = random.choice([None, True, -1, 1e308, 10**400, "", "\ud83d", [], [[]], {"a": {}}])
    damaged = save("damaged", document)
    try:
        outcome = gate.render(gate.compare(damaged, damaged))
    except gate.GateError as error:
        outcome = str(error)
    assert outcome
