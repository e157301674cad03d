"""Named columns out of CSV and TSV, as scripts write them and as spreadsheets save them."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import IO, TYPE_CHECKING

from gate.errors import GateError
from gate.model import Column
from gate.model.run import PASS_FLAGS
from gate.readers.source import LARGEST_FILE, Source
from gate.readers.table import Table, extended

if TYPE_CHECKING:
    from _csv import Reader

_HEADER_WORDS = {"id", "score", "input", "output", "status", "user_input", "trace_id", *PASS_FLAGS}
_TOTALS = {"total", "totals", "grand total", "subtotal", "average", "avg", "mean", "sum", "overall"}
_BATCH = 500


def delimited_table(source: Source) -> Table:
    csv.field_size_limit(LARGEST_FILE - 1)
    separator, header = _find_header(source)

    def rows_of(stream: IO[str]) -> "Reader":
        reader = _reader(stream, separator, strict=True)
        try:
            next((row for row in reader if row == header), None)
        except csv.Error as error:
            raise _damaged(source, reader.line_num, error) from None
        return reader

    def numbered() -> Iterator[tuple[int, list[str]]]:
        with source.text() as stream:
            reader = rows_of(stream)
            for row in reader:
                if _holds_data(row, header):
                    yield reader.line_num, row

    def place(row: int) -> str:
        return f"{source.name}:{next(islice(numbered(), row, None))[0]}"

    width = len(header)
    columns: list[Column] = [[] for _ in header]
    # Scores take an eighth of the memory as numbers. With other separators 1.234 may be 1,234.
    packed = header.index("score", 1) if separator == "," and "score" in header[1:] else None
    with source.text() as stream:
        reader = rows_of(stream)
        try:
            while rows := list(islice(reader, _BATCH)):
                cells = list(chain.from_iterable(rows))
                first = cells[::width]
                tidy = set(map(len, rows)) == {width} and "" not in first and header[0] not in first
                if not tidy:
                    cells = _tidied(rows, header, lambda row: place(len(columns[0]) + row))
                for index, column in enumerate(columns):
                    more = cells[index::width]
                    columns[index] = extended(column, _numbers(more) if index == packed else more)
        except csv.Error as error:
            raise _damaged(source, reader.line_num, error) from None
    table = Table(source.name, [name.strip() for name in header], columns, place)
    _refuse_totals(table)
    return table


def _reader(stream: IO[str], separator: str, strict: bool) -> "Reader":
    return csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_header(source: Source) -> tuple[str, list[str]]:
    """Find the separator, and the header below any title: the row that is most like one."""
    with source.text() as stream:
        opening = stream.read(2**18)
    choices = []
    for separator in ",\t;|":
        rows = islice(_reader(io.StringIO(opening, newline=""), separator, strict=False), 30)
        for index, row in enumerate(rows):
            names = [cell.strip().lower() for cell in row if cell.strip()]
            if len(names) > 1:
                known = len(_HEADER_WORDS.intersection(names))
                numbers = any(name[0].isdigit() for name in names)
                lead = len(names) if index == 0 or not numbers else 0
                choices.append(((min(known, 2), not numbers, lead, -index), separator, row))
                if known > 1 or (index == 0 and len(names) > 2 and known):
                    break
    if not choices:
        fix = "expected JSON Lines, JSON, CSV or TSV with id and score, or a harness's result file"
        raise GateError(source.name, "has no header row with two or more columns", fix)
    return max(choices)[1:]


def _numbers(cells: list[str]) -> list[float] | list[str]:
    try:
        return list(map(float, cells))
    except ValueError:
        return cells


def _holds_data(row: list[str], header: list[str]) -> bool:
    return any(map(str.strip, row)) and row != header  # joined shards repeat the header


def _tidied(rows: list[list[str]], header: list[str], place: Callable[[int], str]) -> list[str]:
    width = len(header)
    cells: list[str] = []
    for row in rows:
        if _holds_data(row, header):
            if any(row[width:]):
                finding = f"has {len(row)} cells where the header has {width}"
                fix = "put quotes around text and numbers that hold the separator"
                raise GateError(place(len(cells) // width), finding, fix)
            cells += row[:width] + [""] * (width - len(row))
    return cells


def _damaged(source: Source, line: int, error: csv.Error) -> GateError:
    fix = "close each quoted cell, and double the quotes inside one"
    return GateError(f"{source.name}:{line}", f"not valid CSV ({error})", fix)


def _refuse_totals(table: Table) -> None:
    for column in table.columns[:1] if table.size > 1 else ():
        if column[-1].strip(" :").lower() in _TOTALS and column[-1] not in column[-50:-1]:
            fix = "delete it, or move it up if it is a case"
            raise GateError(table.place(table.size - 1), "looks like a row of totals", fix)
