from pathlib import Path

import pytest

import gate
from gate.settings.definition import from_keywords
from gate.settings.load import load_policy
from gate.settings.parsers import Amount
from tests.helpers import pair


def policy(text=None, **flags):
    if text is not None:
        Path("gate.yaml").write_text(text, "utf-8")
    return load_policy(from_keywords(flags))


@pytest.mark.parametrize(
    ("typed", "delta"),
    [
        (0, Amount(0)),
        ("-2pp", Amount(-0.02, "pp")),
        ("−2 PP", Amount(-0.02, "pp")),
        ("-10%", Amount(-0.1, "%")),
        ("+.5", Amount(0.5)),
    ],
)
def test_delta_as_typed(typed, delta):
    assert policy(delta=typed).delta == delta


def test_flags_beat_the_file_which_beats_the_defaults():
    found = policy("delta: -2pp\nmethod: exact\n", delta=0)
    assert (found.delta, found.method, found.confidence) == (Amount(0), "exact", 0.95)


def test_a_flag_beats_a_check_s_own_value():
    Path("gate.yaml").write_text("checks:\n  - {metric: score, delta: 0.5}\n")
    assert gate.compare(*pair(100)).verdict == "fail"
    assert gate.compare(*pair(100), delta=-0.1).verdict == "pass"


def test_yaml_values_stay_text():
    assert [str(each) for each in policy("must-pass: [no, 007, 1e3]").must_pass] == [
        "no",
        "007",
        "1e3",
    ]


def test_paths_are_relative_to_the_policy_file():
    Path("evals").mkdir()
    Path("evals/p.yaml").write_text("baseline: git:old.jsonl\ncandidate: new.jsonl\n")
    found = policy(config="evals/p.yaml")
    assert (found.baseline, found.candidate) == ("git:evals/old.jsonl", ("evals/new.jsonl",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\ndelat: 0", "gate.yaml:2: no setting is named `delat`; did you mean `delta`"),
        ("delta: 0\ndelta: 1", "gate.yaml:2: `delta` is set twice"),
        ("case-text: no\ncase_text: no", "gate.yaml:2: case-text is set twice"),
        ("checks:\n  - metric: a\n    dleta: 0", "gate.yaml:3: no setting is named `dleta`"),
        ("must-pass: #1", "gate.yaml:1: must-pass is empty"),
        ("must-pass:\n  - a\n  - #1", "must-pass is empty"),
        ("must-pass: []", "must-pass is empty"),
        ("delta: null", "delta is empty"),
        ("checks:\n  - floor:", "gate.yaml:2: floor is empty"),
        ("checks: [a]", "expected entries such as"),
        ("confidence: 95", 'confidence is "95"; expected a number between'),
        ("delta: nan", "expected a number such as"),
        ("method: [score]", "expected one of"),
        ("output: report.pdf", "ends in"),
        ("delta: [", "not valid YAML"),
        ("- delta", "not a list of settings"),
        ("a: &a [*a]", "nested too deeply"),
        ("metric: a\nchecks: [{metric: b}]", "both set"),
        ("statistic: pass@k", "with a number for K"),
    ],
)
def test_a_bad_policy_is_explained(text, message):
    with pytest.raises(gate.GateError, match=message):
        policy(text)


def test_multiplying_aliases_are_refused():
    lines = ["a0: &a0 [x, x]"] + [f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, 40)]
    with pytest.raises(gate.GateError, match="fewer aliases"):
        policy("\n".join(lines))
