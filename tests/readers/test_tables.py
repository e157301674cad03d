"""Tables that a CSV parser accepts, and that could be misread."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gate
from gate.readers import load_bytes
from gate.readers.delimited import delimited_table
from gate.readers.source import Source
from tests.helpers import rows


def table(text):
    found = delimited_table(Source("r", text.encode()))
    return {name: list(column) for name, column in found.by_name().items()}


def scores(text, name="score"):
    run = load_bytes(text.encode(), "r")
    return run.numbers(name, run.scores[name]).tolist()


@given(st.lists(st.text('a"', min_size=1, max_size=4), min_size=1, max_size=8), st.booleans())
def test_a_tsv_written_with_no_quoting_keeps_every_row(outputs, last):
    order = slice(None, None, 1 if last else -1)
    lines = [("id", "score", "output"), *((f"q{n}", str(n), o) for n, o in enumerate(outputs))]
    text = "".join("\t".join((first, *rest[order])) + "\n" for first, *rest in lines)
    assert scores(text) == list(range(len(outputs)))


@given(st.lists(st.text('ab,;"\n', max_size=12), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_a_properly_quoted_file_is_read_as_written(outputs, separator):
    stream = io.StringIO()
    lines = [(f"q{n}", output, 1) for n, output in enumerate(outputs)]
    csv.writer(stream, delimiter=separator).writerows([("id", "output", "score"), *lines])
    assert table(stream.getvalue())["output"] == outputs


def test_a_stray_quote_does_not_change_how_other_cells_read():
    text = 'id\tinput\tscore\na\t"say ""hi"""\t1\nb\t"Sure\t0\n'
    assert table(text)["input"] == ['say "hi"', '"Sure']


def test_two_lines_of_sums_are_one_cell():
    assert scores('id,output,score\na,"It is 1,200\nand 3,400",1\n') == [1]


REFUSED = [
    (
        'id,output,score\nz,"x\ny",1\na,"Sure,0\nb,ok,0\nc,the 5",1\n',
        "r:4: opens a quote that swallows",
    ),
    ("id,note,score,tokens\na,x,0.5,900\nb,0.5,900\n", "r:3: has only 3 of the header's 4 cells"),
    ("id,note,score,tokens\na,0.5,900\nb,0.5,900\n", "r:2: has only 3 of"),
    ("id,note,score,tokens,error\na,x,0.5,900,\nb,0.5,900,\n", "r:3: has only 4 of"),
    (
        "id,note,score,tokens,output\na,x,1,9,hi\nb,x,1,9,hi\nc,x,1,9,hi\nd,1,9,hi\n",
        "r:5: has only 4",
    ),
    ("id,score\na,1\nWritten by the nightly job\n", "r:3: has only 1 of"),
    ("id\toutput\tscore\na\ttwo\nlines\t1\nb\tok\t1\n", "r:2: has only 2 of"),
    ("id;score\na;900\nb;1.500\n", r'r:3: score is "1\.500"; that mark may set off'),
    ("score;id\n1.500;a\n", r'r:2: score is "1\.500"'),
    ("id;score;cost;tokens\na;0,5;0.25;1.500\n", r'r:2: tokens is "1\.500"'),
    ("id\tscore\ttokens\na\t0,5\t1.500\n", r'r:2: tokens is "1\.500"'),
]


@pytest.mark.parametrize(("text", "message"), REFUSED)
def test_a_table_with_two_readings_is_refused(text, message):
    with pytest.raises(gate.GateError, match=message):
        table(text)


@pytest.mark.parametrize(
    "text",
    [
        "id,score,error\na,1\nb,0\n",
        "id,score,why\na,1\nb,0,too long\n",
        "id,score,\na,1\nb,0\n",
        "```csv\nid,score\na,1\nb,0\n```\n",
    ],
)
def test_harmless_short_rows_are_read(text):
    assert scores(text) == [1, 0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id;score;tokens\na;0,5;1.500\nb;1;1.234.567\nc;1;900\n", [1500, 1234567, 900]),
        ("id;score;tokens\na;0.5;1.500\n", [1.5]),
        ("id;tokens\na;1.500\nb;0.750\n", [1.5, 0.75]),
        ("id\ttokens\na\t1.500\n", [1.5]),
        ("id,tokens\na,1.500\n", [1.5]),
    ],
)
def test_the_file_s_decimal_mark_settles_a_point(text, expected):
    assert scores(text, "tokens") == expected


def test_ids_keep_their_points():
    assert table("score;case id\n0,5;1.100\n")["case id"] == ["1.100"]


@pytest.mark.parametrize(
    ("title", "header", "body"),
    [
        ("", "name,result", "a,fail\nb,pass\n"),
        ("", "name,result", "a,pass\nb,pass\n"),
        ("", "name,topic,result", "a,status,correct\nb,input,incorrect\n"),
        ("", "name,topic,mark", "a,score,1\nb,output,0\n"),
        ("", "name,5shot", "a,yes\nb,no\n"),
        ("", ",name,result", "x,a,fail\ny,b,pass\n"),
        ("Nightly, main\n", "id,pass", "a,pass\nb,fail\n"),
        ("Nightly, main\n", "name,pass", "a,1\nb,0\n"),
        ("Nightly, main\n", "name,topic,pass", "a,x,pass\nb,y,fail\n"),
        ("Model,large\nCases,2\n\n", "name,score", "a,1\nb,0\n"),
    ],
)
def test_the_header_is_never_a_row_of_data(title, header, body):
    found = table(f"{title}{header}\n{body}")
    assert list(found) == header.split(",")
    assert {len(column) for column in found.values()} == {2}


@pytest.mark.parametrize("spelling", ["{}.0", "{}.00"])
def test_ids_that_became_floats_still_pair(spelling):
    before = [{"id": n, "score": 1} for n in range(12)]
    after = [{"id": spelling.format(n), "score": n % 2} for n in range(12)]
    check = gate.compare(before, after).checks[0]
    assert (check.n, check.broken) == (12, 6)


def test_ids_that_a_run_tells_apart_stay_apart():
    before = [{"id": name, "score": len(name) % 3} for name in ("1", "1.0", "1.1", "1.10")]
    check = gate.compare(before, before[:0:-1]).checks[0]
    assert (check.n, check.fixed, check.broken, check.cases.removed) == (3, 0, 0, 1)


@pytest.mark.parametrize("word", ["N/A", "n/a", "NA", "#N/A"])
def test_not_available_is_a_lost_score_and_no_error(word):
    check = gate.compare(rows([1] * 5), rows([1] * 4 + [word], error=lambda _: word)).checks[0]
    assert (check.n, check.candidate.mean, check.cases.errored) == (4, 1, 1)


def zipped(member):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(member, "<x/>")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PAR1\x15\xff", "is a Parquet file.*read_parquet"),
        (gzip.compress(b"PAR1\x15\xff"), "is a Parquet file"),
        (b"ARROW1\0\0\xff", "is an Arrow file.*read_feather"),
        (zipped("[Content_Types].xml"), "Excel workbook.*CSV UTF-8"),
        (zipped("docProps/app.xml"), "Excel workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Excel workbook"),
        (bz2.compress(b"id,score"), "bzip2.*bunzip2"),
        (lzma.compress(b"id,score"), "xz.*unxz"),
        (b"\x28\xb5\x2f\xfd\0", "Zstandard.*unzstd"),
    ],
    ids=range(9),
)
def test_a_format_that_is_not_read_is_named(content, message):
    Path("run").write_bytes(content)
    with pytest.raises(gate.GateError, match=message):
        gate.summary("run")


def test_not_available_in_a_further_metric_is_like_an_empty_cell():
    def counts(word):
        run = rows([1] * 20, f1=lambda case: 0.5 if case % 2 else word)
        return gate.compare(run, run).checks[1].cases

    assert counts("N/A") == counts("")
    assert counts("N/A").not_applicable == 10
