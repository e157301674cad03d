"""Each harness's real output, against the figures recounted in its expected.json."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from pytest import approx

import gate
from gate.readers import source
from gate.readers.attempts import case_names
from tests.helpers import HARNESSES, codes, write


def fixtures():
    for expected in sorted(HARNESSES.glob("*/*/expected.json")):
        folder = expected.parent
        for path in sorted([*folder.glob("candidate*"), *folder.glob("results.*")]):
            first = path.with_name(path.name.replace("candidate", "baseline"))
            sides = [path] if first == path else [first, path]
            yield pytest.param(
                sides, json.loads(expected.read_text("utf-8")), id=str(path.relative_to(HARNESSES))
            )


def sides_of(name, suffix=""):
    return [HARNESSES / name / f"{side}{suffix}" for side in ("baseline", "candidate")]


def edited(path, edit):
    document = json.loads(path.read_text("utf-8"))
    edit(document)
    Path(path.name).write_text(json.dumps(document))
    return path.name


@pytest.mark.parametrize(("sides", "expected"), list(fixtures()))
def test_figures_match_the_recount(sides, expected):
    for metric, figures in (
        {expected["metric"]: expected} | expected.get("other_metrics", {})
    ).items():
        check = gate.compare(*sides, metric=metric).checks[0]
        assert check.n == figures["n_paired"]
        means = figures["baseline_mean"], figures["candidate_mean"]
        assert (check.baseline.mean, check.candidate.mean) == approx(means, abs=1e-5)
        if figures.get("fixed") is not None and check.normal_margin is not None:
            assert (check.fixed, check.broken) == (figures["fixed"], figures["broken"])
        assert all(len(case.id) <= 120 and "{" not in case.id for case in check.changed_cases)


@pytest.mark.parametrize(("sides", "expected"), [f for f in fixtures() if len(f.values[0]) == 2])
def test_a_snapshot_gives_the_same_verdict(sides, expected):
    def outcome(*sides):
        result = gate.compare(
            *sides, metric=[expected["metric"], *expected.get("other_metrics", {})]
        )
        return (
            result.verdict,
            codes(result),
            [(c.cases, c.verdict, round(c.ci[0], 9)) for c in result.checks],
        )

    gate.snapshot(sides[0], "old.jsonl")
    assert outcome("old.jsonl", sides[1]) == outcome(*sides)
    summary = gate.summary(sides[1])
    if (summary.notes[:1] and summary.notes[0].code == "unfinished") or any(
        9 * each.lost > each.n for each in summary.scores
    ):
        with pytest.raises(gate.GateError, match="must be whole"):
            gate.snapshot(sides[1], "new.jsonl")
    else:
        gate.snapshot(sides[1], "new.jsonl")
        assert outcome("old.jsonl", "new.jsonl") == outcome(*sides)


def test_a_cancelled_inspect_run_never_passes():
    result = gate.compare(
        *sides_of("inspect/status_cancelled", ".eval"), metric="match", missing="ignore"
    )
    assert result.verdict == "inconclusive"
    assert "unfinished" in codes(result)


def repacked(edit):
    """Return the deflate log with each member passed through `edit`, which may drop it."""
    with (
        zipfile.ZipFile(sides_of("inspect/old_deflate_eval", ".eval")[0]) as old,
        zipfile.ZipFile("new.eval", "w") as new,
    ):
        for name in old.namelist():
            if (value := edit(name, json.loads(old.read(name)))) is not None:
                new.writestr(name, json.dumps(value))
    return "new.eval"


@pytest.mark.parametrize("dropped", ["header.json", "samples/T-001"])
def test_an_inspect_log_with_members_missing_never_passes(dropped):
    log = repacked(lambda name, value: None if name.startswith(dropped) else value)
    assert "unfinished" in codes(gate.compare(log, log, metric="match"))


def test_inspect_s_own_numbering_is_not_an_identity():
    def renumber(flip):
        def edit(name, value):
            if name.startswith("samples/"):
                number = int(value["id"][2:])
                value["id"] = 41 - number if flip else number
            return value

        return shutil.move(repacked(edit), f"{flip}.eval")

    check = gate.compare(renumber(False), renumber(True), metric="match").checks[0]
    assert (check.n, check.fixed, check.broken) == (40, 0, 0)


def test_an_archive_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(source, "_ALWAYS_UNPACKED", 1)
    monkeypatch.setattr(source, "_BEST_COMPRESSION", 1)
    with pytest.raises(gate.GateError, match="unpacks to more than"):
        gate.summary(sides_of("inspect/single_epoch_eval", ".eval")[0])


def test_lm_eval_pools_a_metric_over_its_tasks():
    result = gate.compare(*sides_of("lm_eval/multi_task_dir"))
    check = next(each for each in result.checks if each.metric == "acc,none")
    assert (check.n, check.broken) == (40 + 25, 13 + 4)
    assert {"billing", "task=triage_mc_hard"} <= {part.name for part in check.slices}
    assert "word_perplexity" in gate.render(result)


def test_lm_eval_without_a_task_never_passes():
    baseline = sides_of("lm_eval/multi_task_dir")[0]
    shutil.copytree(baseline, "new", ignore=shutil.ignore_patterns("samples_triage_mc_hard*"))
    assert "part-missing" in codes(gate.compare(baseline, "new", missing="ignore"))


def test_lm_eval_cut_short_or_run_twice():
    baseline = sides_of("lm_eval/mc_acc_norm")[0]
    samples = next(Path(shutil.copytree(baseline, "new")).glob("*/samples*"))
    samples.write_bytes(b"".join(samples.read_bytes().splitlines(keepends=True)[:-1]))
    assert "unfinished" in codes(gate.compare(baseline, "new"))
    shutil.copy(samples, str(samples).replace("2027", "2028"))
    with pytest.raises(gate.GateError, match="keep one run's results"):
        gate.compare(baseline, "new")


def test_promptfoo_carries_metadata_usage_and_the_judge():
    baseline, candidate = sides_of("promptfoo/judge_errors", ".json")
    result = gate.compare(
        baseline, candidate, metric=["pass", "cost"], slice="category", cluster="conversation_id"
    )
    assert [check.lower_is_better for check in result.checks] == [False, True]
    assert (len(result.checks[0].slices), result.checks[0].cases.errored) == (4, 3)
    assert (result.baseline.model, result.baseline.judge) == ("scripted-model", "file://judge.js")


def promptfoo_rows(cases):
    return [
        {"testIdx": i, "promptIdx": 0, "success": True, "testCase": case}
        for i, case in enumerate(cases)
    ]


def test_promptfoo_cases_that_redaction_merged_need_an_id():
    run = write("run", promptfoo_rows([{"vars": {"token": "[REDACTED]"}}] * 2))
    with pytest.raises(gate.GateError, match="cannot be told apart"):
        gate.compare(run, run)
    assert gate.compare(run, run, id="position").checks[0].n == 2


def test_promptfoo_tests_that_share_vars_stay_apart():
    cases = [
        {"vars": {"q": "x"}, "assert": [{"type": "contains", "value": value}]} for value in "abb"
    ]
    run = write("run", promptfoo_rows(cases))
    assert gate.compare(run, run).checks[0].n == 2


def test_promptfoo_with_rows_missing_never_passes():
    baseline, _ = sides_of("promptfoo/judge_errors", ".json")
    short = edited(baseline, lambda document: document["results"]["results"].pop())
    assert "unfinished" in codes(gate.compare(baseline, short))


def test_promptfoo_s_old_csv_is_named():
    with pytest.raises(gate.GateError, match="old CSV layout"):
        gate.summary(HARNESSES / "promptfoo/old_repeat2/baseline.csv")


def test_deepeval_direction_is_read_from_thresholds():
    baseline, candidate = sides_of("deepeval/unnamed_reordered", ".json")
    assert gate.compare(baseline, candidate, metric="Escalation Risk").checks[0].lower_is_better

    def invert(document):
        for case in document["testCases"]:
            case["metricsData"][1]["success"] ^= True

    with pytest.raises(gate.GateError, match="higher in one run"):
        gate.compare(baseline, edited(candidate, invert), metric="Escalation Risk")


def test_openai_evals_without_a_final_report_never_passes():
    baseline, _ = sides_of("openai_evals/match", ".jsonl")
    lines = [line for line in baseline.read_bytes().splitlines() if b"final_report" not in line]
    Path("run").write_bytes(b"\n".join(lines))
    assert "unfinished" in codes(gate.compare(baseline, "run"))


def test_metrics_of_unknown_direction_must_be_chosen():
    with pytest.raises(gate.GateError, match=r"several metrics: .*`quality`"):
        gate.compare(*sides_of("mlflow/result_df_csv", ".csv"))


def test_java_s_shared_names_need_an_id():
    case = '<testcase classname="A" name="t">{}</testcase>'
    Path("r.xml").write_text(
        f'<testsuite name="A" tests="2">{case.format("<failure/>")}{case.format("")}</testsuite>'
    )
    assert gate.summary("r.xml").scores[0].mean == 0.5
    with pytest.raises(gate.GateError, match="`position`"):
        gate.compare("r.xml", "r.xml")
    assert gate.compare("r.xml", "r.xml", id="position").checks[0].n == 2


def test_xml_entities_are_refused():
    Path("r.xml").write_text('<!DOCTYPE a [<!ENTITY a "aaaa">]><testsuite>&a;</testsuite>')
    with pytest.raises(gate.GateError, match="XML entities"):
        gate.summary("r.xml")


def test_only_pytest_repeat_s_suffix_is_stripped():
    ordinary = ["add[1-2]", "add[2-2]", "add[3-4]", "one[x-1-3]"]
    assert case_names([*ordinary, "t[a-1-2]", "t[a-2-2]"]) == [*ordinary, "t[a]", "t[a]"]


def inspect_log(name, task, samples):
    Path(name).parent.mkdir(exist_ok=True)
    numbered = [
        {"id": number, "input": f"q{number}"} | each for number, each in enumerate(samples, 1)
    ]
    log = {"version": 2, "status": "success", "eval": {"task": task}, "samples": numbered}
    Path(name).write_text(json.dumps(log))
    return name


def test_an_inspect_folder_gates_every_task():
    for side, f1 in (("old", 0.9), ("new", 0.2)):
        inspect_log(f"{side}/a.json", "qa", [{"scores": {"match": {"value": "C"}}}] * 20)
        inspect_log(f"{side}/b.json", "summaries", [{"scores": {"f1": {"value": f1}}}] * 20)
    result = gate.compare("old", "new", must_pass="qa")
    assert [(check.metric, check.verdict) for check in result.checks] == [
        ("match", "pass"),
        ("f1", "fail"),
    ]
    assert [breach.rule for breach in result.breaches] == ["collapse"]


def test_inspect_samples_that_share_an_input_are_not_merged():
    def log(field, value):
        return inspect_log(
            "log.json",
            "t",
            [
                {"input": "Which?", field: value(n), "scores": {"s": {"value": "C"}}}
                for n in range(9)
            ],
        )

    choices = log("choices", lambda n: [f"option {n}"])
    assert gate.compare(choices, choices, must_pass=3).checks[0].n == 9
    metadata = log("metadata", lambda n: {"draft": f"PRIVATE {n}"})
    with pytest.raises(gate.GateError, match="cannot be told apart"):
        gate.compare(metadata, metadata)
    gate.snapshot(metadata, "snapshot", id="position")
    assert b"PRIVATE" not in Path("snapshot").read_bytes()


def test_a_skipped_subtest_does_not_hide_a_failed_one():
    Path("r.xml").write_text(
        '<testsuite><testcase name="t"><skipped/><failure/></testcase></testsuite>'
    )
    assert gate.summary("r.xml").scores[0].mean == 0


def test_a_looser_promptfoo_threshold_is_a_change_of_grading():
    sides = [
        write(f"{t}.jsonl", promptfoo_rows([{"vars": {"q": n}, "threshold": t} for n in range(9)]))
        for t in (1, 0.4)
    ]
    assert "grading-changed" in codes(gate.compare(*sides))


def test_a_judge_outage_is_seen_without_promptfoo_s_flag():
    baseline, candidate = sides_of("promptfoo/judge_errors", ".json")
    Path("old.json").write_bytes(candidate.read_bytes().replace(b"graderError", b"other"))
    assert gate.compare(baseline, "old.json").checks[0].cases.errored >= 2
