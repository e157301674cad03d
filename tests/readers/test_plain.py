import gzip
import json
from pathlib import Path

import pytest
from pytest import approx

import gate
from gate.readers import source
from tests.helpers import codes, pair, rows, write

SCORES = {"café": 0.25, "b": 1, "c": 0, "d": 0.5}
RECORDS = [{"id": case, "score": score} for case, score in SCORES.items()]
CSV = "id,score\ncafé,0.25\nb,1\nc,0\nd,0.5\n"
LINES = "".join(json.dumps(row) + "\n" for row in RECORDS)

SAME = {
    "csv": CSV,
    "tsv": CSV.replace(",", "\t"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'id,score\ncafé,"0,25"\nb,1\nc,0\nd,"0,5"\n',
    "percentages": "id,score\ncafé,25%\nb,100%\nc,0%\nd,50%\n",
    "separator hint": "sep=;\n" + CSV.replace(",", ";"),
    "title": "Nightly run, 2 January\n\n" + CSV,
    "letter case and spaces": " ID , Score \ncafé , 0.25\nb, 1\nc, 0\nd, 0.5",
    "decomposed accents": CSV.replace("é", "e\u0301"),
    "pandas TSV": "\tid\tscore\n0\tcafé\t0.25\n1\tb\t1\n2\tc\t0\n3\td\t0.5\n",
    "empty rows": CSV.replace("\n", "\n,\n\n"),
    "empty first column": "".join(f",{line}\n" for line in CSV.splitlines()),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "repeated header": CSV.replace("c,0", "id,score\nc,0"),
    "pandas index": ",id,score\n0,café,0.25\n1,b,1\n2,c,0\n3,d,0.5\n",
    "long quoted cell": 'id,score,output\ncafé,0.25,"'
    + 'a,""b""\n' * 50_000
    + '"\nb,1\nc,0\nd,0.5\n',
    "blank JSON lines": "\n" + LINES.replace("\n", "\r\n\r\n"),
    "half an emoji": LINES.replace('"b"', '"b", "output": "\\ud83d"'),
    "array": json.dumps(RECORDS, indent=2),
    "wrapped array": json.dumps({"name": "run", "results": RECORDS}),
    "pandas columns": json.dumps(
        {key: {i: row[key] for i, row in enumerate(RECORDS)} for key in ("id", "score")}
    ),
    "pandas split": json.dumps({"columns": ["id", "score"], "data": list(SCORES.items())}),
    "keyed by id": json.dumps({case: {"score": score} for case, score in SCORES.items()}),
}
ENCODED = {name: text.encode() for name, text in SAME.items()} | {
    "BOM": CSV.encode("utf-8-sig"),
    "PowerShell CSV": ("#TYPE Object\r\n" + CSV).encode("utf-16"),
    "PowerShell JSON Lines": LINES.encode("utf-16"),
    "gzip": gzip.compress(LINES.encode()),
}


@pytest.mark.parametrize("name", ENCODED)
def test_a_file_as_people_save_it_gives_the_clean_result(name):
    Path("run").write_bytes(ENCODED[name])
    check = gate.compare(RECORDS, "run").checks[0]
    assert (check.n, check.candidate.mean, check.fixed, check.broken) == (4, 0.4375, 0, 0)


BAD = [
    (
        LINES + '{"id": "e", "score": "good"}',
        'run:5: score is "good"; expected a number or true/false',
    ),
    ("\n\n" + CSV + "\ne,high", 'run:9: score is "high"'),
    (CSV + "e,inf", 'run:6: score is "inf"'),
    (LINES + '{"id": "e", "score": [1]}', "run:5: score is"),
    (LINES + '{"id": "e", "sco', "run:5: not valid JSON"),
    (LINES + "[1]", "run:5: unexpected JSON"),
    (LINES + '{"score": 1}', "run:5: id is empty"),
    (CSV + "e,0,5", "run:6: has 3 cells"),
    (CSV + 'e,"1', "run:6: not valid CSV"),
    (CSV + "Total,1.75", "run:6: looks like a row of totals"),
    ("id;score\nb;1,250\nc;3", 'run:2: score is "1,250"; that mark may set off'),
    ("id;score\nb;1.250\nc;0,5", 'run:2: score is "1.250"'),
    ("id,score,Score\nb,1,0", "two columns are named `score`"),
    ("id,trial,score\nb,1,1\nb,1,0", "run:3: `b` has trial `1` twice"),
    ("id,input,score\nb,x,1\nb,y,0", "run:3: the id `b` already stands for another input"),
    ("ticket,score\nb,1\nc,0", "cannot be told apart; set id .* `ticket`"),
    ("// results\n" + LINES, "run:1: has a comment"),
    ("id,score\n", "holds no results"),
    (CSV.encode("cp1252"), "not UTF-8"),
    (b"PK\x03\x04rest", "damaged archive"),
    (gzip.compress(LINES.encode())[:-9], "damaged gzip"),
    ("[" * 200_000, "nested too deeply"),
]


@pytest.mark.parametrize(("content", "message"), BAD, ids=[message for _, message in BAD])
def test_a_bad_file_is_explained(content, message):
    Path("run").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(gate.GateError, match=message):
        gate.compare(RECORDS, "run")


@pytest.mark.parametrize("name", ["pass", "passed", "success", "correct", "Score"])
@pytest.mark.parametrize(
    "words", [(True, False), ("PASS", "Fail"), ("yes", "no"), ("WAHR", "FALSCH")]
)
def test_every_spelling_of_a_pass_flag(name, words):
    baseline = [{"id": case, name.lower(): 1} for case in range(2)]
    candidate = [{"id": case, name: word} for case, word in enumerate(words)]
    assert gate.compare(baseline, candidate).checks[0].broken == 1


@pytest.mark.parametrize(
    "lost", [{"score": None}, {"score": ""}, {"score": "NaN"}, {}, {"score": "n/a", "error": "429"}]
)
def test_a_lost_run_is_never_a_zero(lost):
    check = gate.compare(rows([1] * 5), [*rows([1] * 4), {"id": "c4", **lost}]).checks[0]
    assert (check.n, check.candidate.mean, check.cases.errored) == (4, 1, 1)


@pytest.mark.parametrize("empty", [None, "", False, "false", 0, "None"])
def test_an_unset_error_is_no_error(empty):
    assert gate.compare(*pair(5, error=lambda _: empty)).checks[0].n == 5


def test_a_field_that_first_appears_late_is_read():
    before, after = pair(20_000)
    after[-1]["error"] = "timeout"
    after[-2]["score"] = float("nan")
    assert gate.compare(before, write("run", after)).checks[0].cases.errored == 2


def test_floats_followed_by_other_values():
    scores = [0.5] * 9_000 + [None, 1, "0.5"]
    assert gate.summary(write("run", rows(scores))).scores[0].mean == approx(4501.5 / 9002)


def test_nested_fields_can_be_named():
    sides = pair(8, scores=lambda case: {"f1": case / 8}, metadata=lambda case: {"topic": case % 2})
    check = gate.compare(*sides, metric="scores.f1", slice="topic").checks[0]
    assert (check.baseline.mean, len(check.slices)) == (3.5 / 8, 2)


def test_shards_join_and_a_missing_one_never_passes():
    before, after = pair(300)
    for name, run in (("old", before), ("new", after)):
        write(f"{name}/a.jsonl", run[:299])
        write(f"{name}/b.jsonl", run[299:])
    assert gate.compare("old", "new/*.jsonl").checks[0].n == 300
    result = gate.compare("old", "new/a*")
    assert (result.verdict, codes(result)) == ("inconclusive", {"part-missing"})
    Path("new/b.jsonl").write_text("")
    with pytest.raises(gate.GateError, match=r"b\.jsonl: is empty"):
        gate.compare("old", "new")


def test_input_past_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr(source, "_ALWAYS_UNPACKED", 2**20)
    Path("bomb.gz").write_bytes(gzip.compress(b" " * 2**24))
    with pytest.raises(gate.GateError, match="unpacks to more than the limit"):
        gate.summary("bomb.gz")
    monkeypatch.setattr(source, "LARGEST_FILE", 10)
    with pytest.raises(gate.GateError, match="holds more than the limit"):
        gate.summary(write("run", RECORDS))


def test_a_bad_first_cell_does_not_hide_a_metric():
    Path("run").write_text("User Input,exact_match,faithfulness\na,1,#DIV/0!\nb,1,1\nc,1,1\n")
    with pytest.raises(gate.GateError, match="run:2: faithfulness is"):
        gate.compare("run", "run")


def test_a_column_of_right_options_is_no_pass_flag():
    result = gate.compare(*pair(20, broken=9, correct=lambda case: case % 4))
    assert [(check.metric, check.verdict) for check in result.checks] == [("score", "fail")]


def test_a_spec_column_does_not_make_a_file_openai_s():
    assert gate.summary(write("run", rows([1, 0], spec=lambda _: "sort a list"))).scores[0].n == 2
