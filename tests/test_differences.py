import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.differences import pieces, shortened
from tests.report.examples import EDITS, REASONING

texts = st.lists(st.sampled_from(["a", "bc", " ", "\n", ",", "订", "😀", "word " * 70])).map(
    "".join
)


@pytest.mark.parametrize(
    ("name", "marks"),
    [
        ("flag", [("true", "false")]),
        ("sign", [("<", ">")]),
        ("negation", [("", "not ")]),
        ("chinese", [("已经", "尚未"), ("三", "五")]),
        ("indent", [("    ", "")]),
        ("empty", [("Refund approved.", "")]),
        ("arabic", [("اليوم", "أمس")]),
        ("answer-last", [("42", "41")]),
    ],
)
def test_only_what_differs_is_marked(name, marks):
    found = pieces(*EDITS[name])
    assert list(zip(found[1::3], found[2::3], strict=True)) == marks


@given(texts, texts)
def test_marking_loses_no_text(before, after):
    found = pieces(before, after)
    for text, other in ((before, 2), (after, 1)):
        assert "".join(each for index, each in enumerate(found) if index % 3 != other) == text


@given(texts, texts, st.integers(40, 300))
def test_shortened_texts_fit(before, after, limit):
    assert all(len(each) <= limit for each in shortened(before, after, limit))


@pytest.mark.parametrize("place", [0, 1_000, len(REASONING)])
def test_a_cut_keeps_what_differs(place):
    before, after = (f"{REASONING[:place]} {e} {REASONING[place:]}" for e in ("YES", "NO"))
    was, now = shortened(before, after, 70)
    assert "YES" in was
    assert "NO" in now


def test_a_rewritten_text_is_one_change_and_an_edited_one_is_not():
    words = [f"word{index}" for index in range(400)]
    before = f"Dear user, {' '.join(words)} Goodbye."
    rewritten = pieces(before, f"Dear user, {' '.join(words[::-1])} Goodbye.")
    assert (len(rewritten), rewritten[0], rewritten[-1]) == (4, "Dear user, ", "Goodbye.")
    edited = ["other" if index % 10 == 0 else word for index, word in enumerate(words)]
    assert pieces(before, f"Dear user, {' '.join(edited)} Goodbye.")[2::3] == ["other "] * 40


def test_words_that_share_a_hash_still_differ():
    """These two, from the Thue–Morse sequence, collide under any odd base."""
    one, other = ("".join(e[n.bit_count() % 2] for n in range(2_048)) for e in ("ab", "ba"))
    found = pieces(f"x {one} y", f"z {other} w")
    assert "".join(e for index, e in enumerate(found) if index % 3 != 1) == f"z {other} w"
