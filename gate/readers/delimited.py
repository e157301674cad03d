"""Named columns out of CSV and TSV, as scripts write them and as spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import IO, TYPE_CHECKING

from gate.errors import GateError
from gate.model import Column
from gate.readers import misreads
from gate.readers.header import find_header
from gate.readers.source import LARGEST_FILE, Source
from gate.readers.table import Table, extended

if TYPE_CHECKING:
    from _csv import Reader

_BATCH = 500
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


class _QuotingError(GateError):
    """The file's quotes do not follow CSV's rules."""


def delimited_table(source: Source) -> Table:
    csv.field_size_limit(LARGEST_FILE - 1)
    separator, header = find_header(source)
    try:
        table = _table(source, separator, header, quoting=True)
    except _QuotingError:
        if separator != "\t":
            raise
        table = _table(source, separator, header, quoting=False)  # as TSV is often written
    misreads.refuse_totals(table)
    return misreads.with_plain_thousands(table, separator)


def _table(source: Source, separator: str, header: list[str], quoting: bool) -> Table:
    def rows_of(stream: IO[str]) -> tuple["Reader", Iterator[list[str]]]:
        reader = csv.reader(
            stream,
            delimiter=separator,
            skipinitialspace=True,
            strict=True,
            quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        )
        rows = reader if quoting else (list(map(_unquoted, row)) for row in reader)
        try:
            next((row for row in rows if row == header), None)
        except csv.Error as error:
            raise _damaged(source, reader.line_num, error) from None
        return reader, rows

    def place(row: int) -> str:
        with source.text() as stream:
            reader, rows = rows_of(stream)
            next(islice((each for each in rows if _holds_data(each, header)), row, None))
            return f"{source.name}:{reader.line_num}"

    width = len(header)
    columns: list[Column] = [[] for _ in header]
    short: dict[int, int] = {}
    # Scores take an eighth of the memory as numbers. With other separators 1.234 may be 1,234.
    packed = header.index("score", 1) if separator == "," and "score" in header[1:] else None
    with source.text() as stream:
        reader, remaining = rows_of(stream)
        line = reader.line_num
        try:
            while rows := list(islice(remaining, _BATCH)):
                if reader.line_num - line > len(rows):
                    _refuse_stray_quotes(rows, separator, width, source.name, line)
                line = reader.line_num
                cells = list(chain.from_iterable(rows))
                first = cells[::width]
                tidy = set(map(len, rows)) == {width} and "" not in first and header[0] not in first
                if not tidy:
                    cells = _tidied(rows, header, len(columns[0]), short, place)
                for index, column in enumerate(columns):
                    more = cells[index::width]
                    columns[index] = extended(column, _numbers(more) if index == packed else more)
        except csv.Error as error:
            raise _damaged(source, reader.line_num, error) from None
    table = Table(source.name, [name.strip() for name in header], columns, place)
    if short:
        misreads.refuse_shifted_rows(table, short)
    return table


def _unquoted(cell: str) -> str:
    """Read a cell that is properly quoted as a file with no stray quote would give it."""
    match = cell.startswith('"') and _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell


def _numbers(cells: list[str]) -> list[float] | list[str]:
    try:
        return list(map(float, cells))
    except ValueError:
        return cells


def _holds_data(row: list[str], header: list[str]) -> bool:
    fence = len(row) == 1 and row[0].strip() in ("```", "~~~")
    return any(map(str.strip, row)) and row != header and not fence  # shards repeat the header


def _tidied(
    rows: list[list[str]],
    header: list[str],
    start: int,
    short: dict[int, int],
    place: Callable[[int], str],
) -> list[str]:
    """Return the cells of the rows with data, and add the lengths of any short ones to `short`."""
    width = len(header)
    cells: list[str] = []
    for number, row in enumerate((row for row in rows if _holds_data(row, header)), start):
        if any(row[width:]):
            finding = f"has {len(row)} cells where the header has {width}"
            fix = "put quotes around text and numbers that hold the separator"
            raise GateError(place(number), finding, fix)
        if len(row) < width:
            short[number] = len(row)
        cells += row[:width] + [""] * (width - len(row))
    return cells


def _refuse_stray_quotes(
    rows: list[list[str]], separator: str, width: int, name: str, lines_before: int
) -> None:
    for index, row in enumerate(rows):
        if misreads.swallows_rows(row, separator, width):
            breaks = re.findall(r"\r\n?|\n", separator.join(chain.from_iterable(rows[:index])))
            place = f"{name}:{lines_before + index + len(breaks) + 1}"
            fix = "put quotes around that cell, and double the quotes inside it"
            raise _QuotingError(place, "opens a quote that swallows the rows below it", fix)


def _damaged(source: Source, line: int, error: csv.Error) -> GateError:
    fix = "close each quoted cell, and double the quotes inside one"
    return _QuotingError(f"{source.name}:{line}", f"not valid CSV ({error})", fix)
