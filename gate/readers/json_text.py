"""Decoding JSON quickly, including the bare NaN that Python writes."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, TypeVar

import msgspec
import numpy as np

from gate.errors import GateError
from gate.text import quoted

T = TypeVar("T")
_CHUNK = 2**16  # small enough for a chunk's rows to stay in the processor's cache


def decode(text: str | bytes | msgspec.Raw, kind: type[T], name: str, line: int = 0) -> T:
    """Decode one JSON value, which is the given line of a file or else all of it."""
    try:
        try:
            return msgspec.json.decode(text, type=kind)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(_made_strict(text, name, line), type=kind)
    except msgspec.ValidationError as error:
        fix = "give the results as they were written, with one object for each case"
        raise GateError(
            f"{name}:{line}" if line else name, f"unexpected JSON ({error})", fix
        ) from None


def decode_lines(
    stream: IO[str], kind: type[T], name: str, first_line: int = 1, whole: bool = False
) -> Iterator[list[T]]:
    """Decode JSON Lines, a batch of rows at a time. Rows kept `whole` may not repeat a key."""
    decoder = msgspec.json.Decoder(kind)
    while chunk := stream.read(_CHUNK) + stream.readline():
        try:
            rows = decoder.decode_lines(chunk)
        except msgspec.DecodeError:
            rows = _decode_odd_lines(chunk, kind, name, first_line)
        if whole and _may_repeat_keys(chunk, rows, sum(map(len, rows))):  # type: ignore[arg-type]
            for number, line in enumerate(chunk.split("\n"), first_line):
                _refuse_repeated_keys(line, f"{name}:{number}")
        yield rows
        first_line += chunk.count("\n")


def decode_document(text: str, name: str) -> Any:
    """Decode a whole file, in which no object may give a key two values."""
    document = decode(text, object, name)
    if _may_repeat_keys(text, document):
        _refuse_repeated_keys(text, name)
    return document


def _may_repeat_keys(text: str, value: Any, known_keys: int = 0) -> bool:
    """A dropped key takes its colon with it, and counting is far quicker than parsing again."""
    colons = sum(
        _colons(text[at : at + 4 * _CHUNK].encode()) for at in range(0, len(text), 4 * _CHUNK)
    )
    return colons != known_keys and colons != _colons(msgspec.json.encode(value))


def _colons(data: bytes) -> int:
    """numpy counts several times faster than `bytes.count`."""
    codes = np.frombuffer(data, np.uint8)
    blocks = (codes[at : at + 4 * _CHUNK] for at in range(0, len(codes), 4 * _CHUNK))
    return sum(int(np.count_nonzero(block == ord(":"))) for block in blocks)


def _refuse_repeated_keys(text: str, place: str) -> None:
    def checked(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        for key, value in pairs if len(members) < len(pairs) else ():
            if members[key] != value:
                fix = "keep one of them; repeated runs each need a row of their own"
                raise GateError(place, f"the key {quoted(key)} has two values in one object", fix)
        return members

    with suppress(json.JSONDecodeError):  # a blank line
        json.loads(text, object_pairs_hook=checked, parse_int=float, parse_constant=str)


def _decode_odd_lines(chunk: str, kind: type[T], name: str, first_line: int) -> list[T]:
    decoder = msgspec.json.Decoder(kind)
    rows = []
    for number, line in enumerate(chunk.split("\n"), first_line):
        try:
            rows += decoder.decode_lines(line)
        except msgspec.DecodeError:
            rows.append(decode(line, kind, name, number))
    return rows


def _made_strict(text: str | bytes | msgspec.Raw, name: str, line: int) -> bytes:
    """Rewrite NaN and Infinity as null, and half an emoji as a question mark."""
    try:
        value: Any = json.loads(
            text if isinstance(text, str) else bytes(text), parse_constant=lambda _: None
        )
    except ValueError as error:
        place = f"{name}:{line or getattr(error, 'lineno', 1)}"
        finding = f"not valid JSON ({getattr(error, 'msg', 'an unreadable value')})"
        raise GateError(place, finding, "if the file was cut short, run the eval again") from None
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")
