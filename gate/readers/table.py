"""Named columns out of JSON, in the shapes that scripts and pandas write it."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any

from msgspec import Struct

from gate.errors import GateError
from gate.model import Column
from gate.readers.json_text import decode_document, decode_lines
from gate.readers.source import Source


class Table(Struct, frozen=True):
    name: str
    header: list[str]  # names may repeat
    columns: Sequence[Column]
    place: Callable[[int], str]

    @property
    def size(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def by_name(self) -> dict[str, Column]:
        return dict(zip(self.header, self.columns, strict=True))


def columns_of(batches: Iterable[Sequence[Mapping[Any, Any]]]) -> dict[Any, Column]:
    """Turn batches of rows into columns, with None where a row lacks a key."""
    columns: dict[Any, Column] = {}
    size = 0
    for rows in batches:
        # Most batches have just the keys of the last, which their lengths and lookups confirm.
        try:
            if sum(map(len, rows)) != len(rows) * len(columns):
                raise KeyError
            cells = [[row[key] for row in rows] for key in columns]
        except KeyError:
            for key in {key: None for row in rows for key in row}:
                if key not in columns:
                    _refuse_too_wide(len(columns), size + len(rows))
                    columns[key] = [None] * size
            cells = [[row.get(key) for row in rows] for key in columns]
        for (key, column), more in zip(columns.items(), cells, strict=True):
            columns[key] = extended(column, more)
        size += len(rows)
    return columns


def extended(column: Any, more: list[Any]) -> Any:
    """Keep a column of nothing but floats packed, in a quarter of the memory."""
    packed = isinstance(column, array)
    if (packed or not column) and set(map(type, more)) == {float}:
        column = column or array("d")
        column.fromlist(more)
        return column
    column = column.tolist() if packed else column
    column += more
    return column


def _refuse_too_wide(width: int, size: int) -> None:
    if width > 2_000 and width * size > 2 * 10**7:
        fix = "keep ids and other values out of the keys"
        raise GateError("results", "the rows have over 2,000 different fields", fix)


def table_of_rows(name: str, rows: Sequence[Any]) -> Table:
    def place(row: int) -> str:
        return f"{name}: row {row + 1}"

    if not all(map(isinstance, rows, repeat(dict))):
        for index, row in enumerate(rows):
            if not isinstance(row, Mapping):
                raise GateError(place(index), "is not an object", 'expected {"id": …, "score": …}')
    return _table(name, columns_of([rows]), place)


def json_table(source: Source) -> Table:
    name = source.name
    if source.has_more_lines:
        with source.text() as stream:
            columns = columns_of(decode_lines(stream, dict[str, Any], name, whole=True))
        return _table(name, columns, source.line_finder())
    from gate.readers.json_rows import rows_in

    document = decode_document(source.whole_text(), name)
    return table_of_rows(name, rows_in(document, name, source.rows))


def _table(name: str, columns: dict[Any, Column], place: Callable[[int], str]) -> Table:
    return Table(name, [str(key) for key in columns], list(columns.values()), place)
