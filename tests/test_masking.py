"""No secret reaches a report or a snapshot. Every key here is invented, and put together here."""

import json
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gate
from gate.masking import Secrets
from tests.action.steps import GOOD, pull_request, push
from tests.github.fake import TOKEN
from tests.helpers import HARNESSES, pair, rows, write

RANDOM = "Zq7Lm2Xv9Rt4Kp8Wn3Bc6Hd1Fj5Gs0Ya7Ue2Io9Pl4"
FORMATS = ("text", "markdown", "json", "html")
SHAPES = [
    *(f"{start}{RANDOM}" for start in ("sk-", "sk-ant-api03-", "sk-proj-", "ghp_", "github_pat_")),
    *(f"{start}{RANDOM}" for start in ("hf_", "gsk_", "xoxb-", "AIza", "Bearer ", "api_key: ")),
    *(f"{before}sk-proj-{RANDOM}" for before in ("\x1b[31m", "said\\n", "key%3D")),
    *(f"{start} {RANDOM}" for start in ("bearer", "Basic")),
    f'{{"apiKey": "{RANDOM}"}}',
    f"postgres://app:{RANDOM}@db/main",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{RANDOM}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n{RANDOM}\n-----END RSA PRIVATE KEY-----",
]


def every_format(report):
    return "".join(gate.render(report, each) for each in FORMATS)


@pytest.mark.parametrize("key", SHAPES)
def test_well_known_shapes(key):
    sides = pair(20, broken=9, output=lambda _: f"The key:\n{key}", input=lambda n: f"{n} {key}")
    gate.snapshot(sides[0], "base.jsonl", keep_outputs=True)
    result = gate.compare("base.jsonl", sides[1])
    assert (result.checks[0].broken, "***" in gate.render(result)) == (9, True)
    assert RANDOM[:8] not in every_format(result) + Path("base.jsonl").read_text()


@pytest.mark.parametrize(
    "text",
    [
        "task-1234567890-abcdefghijklmnop",
        "sk-learn-is-not-what-it-is-called",
        "hf_hub_download_with_a_very_long_name_2",
        "https://example.com:8080/a@b",
        "api_key=os.environ['OPENAI_API_KEY']",
        "test_weighs_evidence_before_answering_v2",
        "Basic Internationalization",
        "Bearer of bad news",
        "accuracy gpt-4o ticket-10412 /run/secrets/1",
    ],
)
def test_ordinary_text_is_left_alone(text):
    environment = {"SORT_KEY": "accuracy", "MAX_TOKENS": "gpt-4o", "GATE_MUST_PASS": "ticket-10412"}
    assert Secrets.of(environment | {"TOKEN_FILE": "/run/secrets/1"}).masked(text) == text


@given(
    st.sampled_from(
        ["OPENAI_API_KEY", "DB_PASSWORD", "clientSecret", "AZURE_KEY_2", "PGPASSWORD", "MYSQL_PWD"]
    ),
    st.sampled_from([RANDOM, f'{RANDOM[:12]}"\\`  {RANDOM}', f"{RANDOM}\n{RANDOM[::-1]}"]),
    st.sampled_from([0, 50, 70, 100, 130, 1_970, 1_990]),
)
def test_a_variable_s_value_is_masked_wherever_a_text_is_cut(name, secret, offset):
    def text(case):
        return f"{case:2}{'.' * offset}{secret} and so on{'.' * 200}"

    before, after = pair(12, broken=9, input=text, output=lambda case: {"said": [text(case)]})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(name, secret)
        gate.snapshot(before, "base.jsonl")
        result = gate.compare("base.jsonl", after)
    shown = every_format(result) + Path("base.jsonl").read_text()
    assert (result.checks[0].broken, RANDOM[:8] in shown, RANDOM[:-9:-1] in shown) == (9, 0, 0)


@pytest.mark.parametrize("field", ["id", "input", "cluster", "slice", "expected"])
def test_a_masked_snapshot_pairs_as_its_source_does(field):
    sides = pair(30, broken=8, input=str, expected=str)
    for row in (*sides[0], *sides[1]):
        row[field] = f"sk-{RANDOM}{row['input']}"
        if field == "input":
            del row["id"]
    about = {"judge": f"sk-{RANDOM}"}
    gate.snapshot(sides[0], "base.jsonl", history=[sides[0]], **about)
    gate.snapshot("base.jsonl", "again.jsonl")
    assert RANDOM not in Path("again.jsonl").read_text()
    direct, stored = (gate.compare(e, sides[1], **about) for e in (sides[0], "again.jsonl"))
    assert (stored.verdict, stored.notes) == ("fail", ())
    assert stored.checks[0].ci == pytest.approx(direct.checks[0].ci)
    assert RANDOM not in every_format(stored)


def test_an_input_that_differs_only_in_its_secret_has_still_changed():
    gate.snapshot(rows([1] * 9, input=lambda n: f"{n} sk-{RANDOM}"), "base.jsonl")
    edited = rows([1] * 9, input=lambda n: f"{n} sk-{RANDOM}{'x' * (n == 0)}")
    assert gate.compare("base.jsonl", edited).checks[0].cases.changed == 1


@pytest.mark.parametrize("secret", ["password", RANDOM])
@pytest.mark.parametrize("as_written", [list, ";".join])
def test_a_lost_case_keeps_its_other_tags(monkeypatch, secret, as_written):
    monkeypatch.setenv("POSTGRES_PASSWORD", secret)
    before = rows([1] * 200, tags=lambda case: as_written([secret, "safety"] * (case == 0)))
    gate.snapshot(before, "base.jsonl")
    assert gate.compare("base.jsonl", before[1:], must_pass="tags=safety").verdict == "fail"


def test_a_dummy_password_renames_no_case(monkeypatch, command):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    gate.snapshot(rows([1], id=lambda _: "postgres-2"), "base.jsonl")
    assert command("next", "base.jsonl")[1] == "postgres-2\n"


def test_a_harness_s_variable_that_is_named_like_a_key():
    source = next((HARNESSES / "promptfoo").glob("*/baseline.json"))
    data = json.loads(source.read_bytes())
    for result in data["results"]["results"]:
        for holder in (result, result["testCase"]):
            holder["vars"] = {"api_key": "plain-words-only", **holder["vars"]}
    Path("results.json").write_text(json.dumps(data))
    gate.snapshot("results.json", "base.jsonl")
    assert "plain-words" not in Path("base.jsonl").read_text()
    assert gate.compare("base.jsonl", "results.json").checks[0].cases.changed == 0


@pytest.mark.parametrize("name", ["summary", "noise", "history", "plan"])
def test_every_command_masks(command, name):
    sides = pair(
        40, broken=9, id=lambda n: f"sk-{RANDOM}{n}", slice=lambda n: f"hf_{RANDOM}{n % 2}"
    )
    flags = ["--history", write("old.jsonl", sides[1]), "--format=json"]
    code, output, _ = command(name, write("new.jsonl", sides[0]), *flags)
    report = getattr(gate, name)("new.jsonl", history=["old.jsonl"])
    assert (code, RANDOM in output + every_format(report)) == (0, False)


def test_an_error_is_masked(command):
    code, _, errors = command(write("a.jsonl", GOOD), write("b.jsonl", rows([f"sk-{RANDOM}"])))
    assert (code, RANDOM[:8] in errors) == (2, False)


def test_nothing_that_the_action_posts_or_uploads_holds_one(github):
    good, bad = pair(60, broken=12, input=lambda n: f"{n} {RANDOM}", output=lambda _: TOKEN)
    variables = {"variables": {"MODEL_KEY": RANDOM}}
    assert push(github, good, "m1", run=1, how=variables).code == 0
    outcome = pull_request(github, bad, **variables)
    archives = [zipfile.ZipFile(BytesIO(each)) for each in github.blobs.values()]
    seen = "".join(each.read(name).decode() for each in archives for name in each.namelist())
    seen += github.comments[0]["body"] + outcome.summary + outcome.log
    assert (outcome.code, RANDOM in seen, TOKEN in seen) == (1, False, False)


@pytest.mark.parametrize("key", [*SHAPES, "api_key = 'Zq7Lm2Xv'", "sk-Zq7Lm2…", "Bearer Zq7Lm2…"])
@pytest.mark.parametrize("shift", range(-60, 1, 20))
def test_a_key_is_found_anywhere_in_a_large_report(key, shift):
    prose = ("a few short words " * 20_000)[: 2**18 + shift]
    assert Secrets().occur_in([f"{prose}\n{key} {prose}"])
    assert not Secrets().occur_in([prose, prose])


@pytest.mark.parametrize("label", ["Bearer ", "Basic ", "api_key: ", "postgres://app:"])
@pytest.mark.parametrize(("field", "limit"), [("reason", 4_000), ("output", 200_000)])
def test_a_cut_does_not_part_a_key_from_its_label(label, field, limit):
    text = "x " * limit + label + f"{RANDOM}@db ".ljust(limit // 2 - 1, ".")
    sides = pair(6, broken=1, **{field: lambda case: "fine" if case else text})
    assert RANDOM not in gate.render(gate.compare(*sides), "json")
