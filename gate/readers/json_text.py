"""Decoding JSON quickly, including the bare NaN that Python writes."""

import json
from collections.abc import Iterator
from typing import IO, Any, TypeVar

import msgspec

from gate.errors import GateError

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
    stream: IO[str], kind: type[T], name: str, first_line: int = 1
) -> Iterator[list[T]]:
    """Decode JSON Lines, a batch of rows at a time."""
    decoder = msgspec.json.Decoder(kind)
    while chunk := stream.read(_CHUNK) + stream.readline():
        try:
            yield decoder.decode_lines(chunk)
        except msgspec.DecodeError:
            yield _decode_odd_lines(chunk, kind, name, first_line)
        first_line += chunk.count("\n")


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
