"""One result file, opened once for all the readers that ask whether it is theirs."""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

import msgspec

from gate.errors import GateError
from gate.model import Progress, no_progress
from gate.readers.json_text import decode

LARGEST_FILE = 2 * 2**30
LARGEST_ARCHIVE = 16 * 2**30
_ALWAYS_UNPACKED = 256 * 2**20
_BEST_COMPRESSION = 300

_WITH_PANDAS = (
    'convert it, as with pandas.read_{}(path).to_json("r.jsonl", orient="records", lines=True)'
)
_SAVE_AS_CSV = 'save the sheet as "CSV UTF-8"'
_OFFICE = b"\xd0\xcf\x11\xe0"
_OFFICE_PARTS = (b"[Content_Types].xml", b"_rels/", b"docProps/", b"xl/", b"mimetype")
_UNREAD = {  # by their first bytes
    b"PAR1": ("a Parquet file", _WITH_PANDAS.format("parquet")),
    b"ARROW1\0": ("an Arrow file", _WITH_PANDAS.format("feather")),
    _OFFICE: ("an Excel workbook or another Office file", _SAVE_AS_CSV),
    b"BZh": ("compressed with bzip2", "unpack it with bunzip2, or use gzip"),
    b"\xfd7zXZ\0": ("compressed with xz", "unpack it with unxz, or use gzip"),
    b"\x28\xb5\x2f\xfd": ("compressed with Zstandard", "unpack it with unzstd, or use gzip"),
}


def unpacked_limit(packed: int, ceiling: int) -> int:
    return min(ceiling, max(_ALWAYS_UNPACKED, packed * _BEST_COMPRESSION))


def too_large(name: str, limit: int, verb: str = "unpacks to") -> GateError:
    finding = f"{verb} more than the limit of {limit // 2**20:,} MiB"
    return GateError(name, finding, "split it into shards, or leave long text out of it")


def _refuse_unread(name: str, opening: bytes) -> None:
    # A workbook is a zip archive, whose first member's name starts at byte 30.
    if opening.startswith(b"PK\x03\x04") and opening.startswith(_OFFICE_PARTS, 30):
        opening = _OFFICE
    for sign, (kind, fix) in _UNREAD.items():
        if opening.startswith(sign):
            raise GateError(name, f"is {kind}, which the gate does not read", fix)


class Source:
    def __init__(
        self,
        name: str,
        data: bytes | None = None,
        progress: Progress = no_progress,
        rows: str | None = None,
    ) -> None:
        """Take a file's path, or any name along with the contents. `rows` is that setting."""
        self.name, self.progress, self.rows = name, progress, rows
        self.path = Path(name) if data is None else None
        self._data = data
        self._document: str | None = None  # which its `members` point into, and so keep anyway
        if self.path and not self.path.is_file():  # a pipe can be read only once
            with self.path.open("rb") as pipe:
                self._data = pipe.read(LARGEST_FILE + 1)
        with self.binary() as stream:
            opening = stream.read(64)
            self.size = stream.seek(0, io.SEEK_END)
        if self.size > LARGEST_FILE:
            raise too_large(name, LARGEST_FILE, "holds")
        if opening.startswith(b"\x1f\x8b"):
            self._data = self._gunzip()
            opening = self._data[:64]
        self.magic = opening[:4]
        _refuse_unread(name, opening)

    def binary(self) -> IO[bytes]:
        return Path(self.name).open("rb") if self._data is None else io.BytesIO(self._data)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        encoding = json.detect_encoding(self.magic)
        with io.TextIOWrapper(self.binary(), encoding, newline="") as stream:
            yield stream

    def whole_text(self) -> str:
        if self._document is not None:
            return self._document
        with self.text() as stream:
            return stream.read()

    @property
    def is_zip(self) -> bool:
        return self.magic.startswith(b"PK\x03\x04")

    @cached_property
    def head(self) -> str:
        """The start of the text, less any leading space."""
        if self.is_zip:
            return ""
        with self.text() as stream:
            return stream.read(2**16).lstrip()

    @cached_property
    def _opening(self) -> tuple[dict[str, msgspec.Raw], bool]:
        if not self.head.startswith("{"):
            return {}, False
        kind = dict[str, msgspec.Raw]
        with self.text() as stream:
            line = next(filter(str.strip, stream))
            if line.rstrip().endswith("}"):
                more = any(map(str.strip, stream))
                self._document = None if more else line
                try:
                    return decode(line, kind, self.name), more
                except GateError:
                    pass  # the line may only be the start of a larger document
        self._document = self.whole_text()
        return decode(self._document, kind, self.name), False

    @property
    def members(self) -> dict[str, msgspec.Raw]:
        """The undecoded members of a JSON object, or of the first line of JSON Lines."""
        return self._opening[0]

    @property
    def has_more_lines(self) -> bool:
        return self._opening[1]

    def line_finder(self) -> Callable[[int], str]:
        """Return what finds the place of a JSON Lines row, by reading again only if asked."""

        def place(row: int) -> str:
            with self.text() as stream:
                lines = [number for number, line in enumerate(stream, 1) if line.strip()]
            return f"{self.name}:{lines[min(row, len(lines) - 1)]}"

        return place

    def _gunzip(self) -> bytes:
        import gzip
        import zlib

        limit = unpacked_limit(self.size, LARGEST_FILE)
        try:
            with self.binary() as packed, gzip.open(packed) as stream:
                data = stream.read(limit + 1)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise GateError(self.name, "is a damaged gzip file", "write it again") from None
        if len(data) > limit:
            raise too_large(self.name, limit)
        return data
