"""What a cell means, however it was typed: as text, as a flag or as a score."""

import math
import re
from collections.abc import Callable
from typing import Any
from unicodedata import normalize

import msgspec
import numpy as np

from gate.errors import GateError
from gate.model import Column, Floats, Mask
from gate.text import one_line

LARGEST_SCORE = 1e100  # squares of anything larger overflow
FINGERPRINT_LENGTH = 200

_EMPTY = {"", "na", "n/a", "#n/a", "<na>"}  # as R, pandas, spreadsheets and people write it
_WORDS = {
    **dict.fromkeys(["true", "pass", "passed", "yes", "y", "correct", "success"], 1.0),
    **dict.fromkeys(["false", "fail", "failed", "no", "n", "incorrect", "failure"], 0.0),
    # Spreadsheets translate their booleans.
    **dict.fromkeys(["wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"], 1.0),
    **dict.fromkeys(["falsch", "faux", "falso", "onwaar"], 0.0),
    **dict.fromkeys([*_EMPTY, "null", "none", "nan", "error", "skipped"], math.nan),
}
_MARKS = dict.fromkeys("✅✓✔", 1.0) | dict.fromkeys("❌✗✘", 0.0)
_UNSET = {*_EMPTY, "null", "none", "nan", "-", "0.0", "0", "[]", "{}"}
_UNSET |= {word for word, score in _WORDS.items() if score == 0 and not word.startswith("fail")}


def as_text(cell: Any) -> str:
    """Return a cell as text, so that 7 in JSON is 7 in CSV. An empty cell gives ""."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None:
        return ""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(int(cell) if cell.is_integer() else cell)
    if isinstance(cell, dict | list | tuple):
        return msgspec.json.encode(cell, order="sorted", enc_hook=str).decode()
    # Readers put off decoding a bulky output until it is shown.
    return as_text(cell()) if callable(cell) else str(cell)


def is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.strip().casefold() in _EMPTY)


def as_texts(column: Column) -> list[str]:
    try:
        texts = list(map(str.strip, column))
    except TypeError:
        return list(map(str if set(map(type, column)) == {int} else as_text, column))
    return column if isinstance(column, list) and texts == column else texts  # no second copy


def as_labels(text: str, separators: str = "") -> list[str]:
    """Return the labels in a cell's text: a list however it was saved, or else split as asked."""
    if text.startswith("[") and text.endswith("]"):
        text, separators = text[1:-1], separators + ","
    elif not separators:
        return [text] if text else []
    items = (item.strip(" '\"\t\r\n") for item in re.split(f"[{separators}]", text))
    return list(dict.fromkeys(filter(None, items)))


def normalised(text: str) -> str:
    """Undo differences that nobody can see: how accents are composed, and no-break spaces."""
    return text if text.isascii() else normalize("NFC", text).replace("\xa0", " ")


def fingerprint(cell: Any) -> str:
    """Return text that is short, starts readably and is equal only for equal cells."""
    text = normalised(as_text(cell)).replace("\r\n", "\n")
    return text if len(text) <= FINGERPRINT_LENGTH else f"{text[:120]}… {hash_of(text)}"


def hash_of(text: str) -> str:
    from hashlib import sha256

    return sha256(text.encode(errors="replace")).hexdigest()[:24]


def as_flags(column: Column | None, size: int) -> Mask:
    """Return the rows in which a field such as `error` is filled."""
    flags = np.zeros(size, bool)
    for row, cell in enumerate(column or ()):
        if cell is not None and cell != "" and as_text(cell).casefold() not in _UNSET:
            flags[row] = True
    return flags


def as_score(cell: Any) -> float | None:
    """Return a cell's number: NaN for a lost run, None if it is no score at all."""
    if cell is None:
        return math.nan
    try:
        if not isinstance(cell, str):
            return float(cell)
        text = cell.strip().casefold().replace("−", "-")
        if text in _WORDS:
            return _WORDS[text]
        if text[:1] in _MARKS and len(text) < 3:  # an emoji may carry a variation selector
            return _MARKS[text[0]]
        if "/" in text:
            part, whole = map(float, text.split("/"))
            return part / whole if 0 <= part <= whole > 0 else None
        if "," in text:
            decimal_comma = text.rfind(",") > text.rfind(".") and text.count(",") == 1
            if not re.fullmatch(r"[-+]?(\d+|\d{1,3}([., ]\d{3})+)([.,]\d+)?(e[-+]?\d+)? ?%?", text):
                return None
            text = text.replace(".", "").replace(",", ".") if decimal_comma else text
            text = text.replace(",", "").replace(" ", "")
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except (TypeError, ValueError, OverflowError):
        return None


def as_scores(column: Column, name: str, place: Callable[[int], str]) -> Floats:
    """Return a column's numbers, with NaN for lost runs."""

    def refuse(row: int, fix: str) -> GateError:
        return GateError(place(row), f'{name} is "{one_line(as_text(column[row]), 40)}"', fix)

    try:
        scores = np.fromiter(column, np.float64, len(column))
    except (TypeError, ValueError, OverflowError):
        texts = as_texts(column)
        meanings = {text: as_score(text) for text in dict.fromkeys(texts)}
        for text, meaning in meanings.items():
            if meaning is None:
                raise refuse(texts.index(text), "expected a number or true/false") from None
        if unclear := _ambiguous_number(list(meanings)):
            fix = "that mark may set off decimals or thousands; save numbers without grouping"
            raise refuse(texts.index(unclear), fix + ", with a decimal point") from None
        scores = np.fromiter(map(meanings.get, texts), np.float64, len(texts))
    for row in np.flatnonzero(np.abs(scores) > LARGEST_SCORE)[:1]:
        raise refuse(int(row), f"expected a number below {LARGEST_SCORE:g}")
    return scores


def _ambiguous_number(texts: list[str]) -> str | None:
    """Find a 1,234 that its column does not explain, or a 1.234 among decimal commas."""
    with_comma = [text for text in texts if "," in text]
    if not with_comma:
        return None
    grouped = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}").fullmatch
    if any(re.search(r"^[^,]*,[^.,]*$", text) and not grouped(text) for text in with_comma):
        return next((text for text in texts if "." in text and grouped(text)), None)
    return next(filter(grouped, with_comma), None)
