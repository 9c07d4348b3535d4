"""A spreadsheet of shapes: one case a row, with columns named as parameters."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from types import MappingProxyType
from typing import Any

from gluonbench.cases.expressions import FUNCTIONS, evaluate, names_in
from gluonbench.cases.suites.formats.own_format import Placed, entry_from, require_few
from gluonbench.cases.suites.syntax.problems import Place, Problems, folded
from gluonbench.common.errors import did_you_mean
from gluonbench.common.parameters import MODES, whole
from gluonbench.options.values import as_data

# The columns that are not parameters, with the keys that they fill.
_FIELDS = {
    **{key: key for key in ("name", "benchmark", "tags", "preset", "count", "primary", "provenance")},
    **{"op": "benchmark", "tag": "tags"},
    **dict.fromkeys(("note", "notes", "comment", "comments", "remarks", "description"), "provenance"),
}
_SUMMARIES = ("total", "totals", "subtotal", "grand_total", "average")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50

Row = tuple[int, list[str]]  # its line, and its cells


def read(
    text: str, parameters: Set[str], problems: Problems, formulas: Mapping[str, str] = MappingProxyType({})
) -> list[Placed]:
    """`parameters` are the folded names of all benchmarks' parameters, by which the header is recognized.

    `formulas` compute parameters from other columns.
    """
    read_names = {name for text in formulas.values() for name in names_in(text) - FUNCTIONS.keys()}
    known = {*parameters, *_FIELDS, "mode", *map(folded, read_names)}
    problems.where = _where
    delimiter, (header_line, header) = _header(text, known, problems)
    _check_header(header, header_line, known, problems)
    rows = (row for row in _rows(text, delimiter, problems) if row[0] > header_line and row[1] != header)
    kept = []
    for row in rows:
        kept.append(row)
        require_few(len(kept), problems)
    if not kept:
        raise problems.stop((header_line,), "there is no row below this header.")
    written = [(_entry(header, row, known, problems), row[:1]) for row in kept]
    for data, place in written:
        if data is not None and formulas:
            _compute(data["parameters"], formulas, read_names, place, problems)
    if formulas:
        problems.refuse_if_any()
    entries = [(entry_from(data, place, problems), place) for data, place in written if data is not None]
    sound = [(entry, place) for entry, place in entries if entry is not None]
    # With several benchmarks, a column may be right for some rows, so the fault lies with the others.
    shared = (header_line,) if len({entry.benchmark for entry, _ in sound}) == 1 else None
    return [Placed(entry, place, literal=True, header=shared) for entry, place in sound]


def _compute(
    parameters: dict[str, Any],
    formulas: Mapping[str, str],
    read_names: Set[str],
    place: Place,
    problems: Problems,
) -> None:
    """The columns that the formulas read are no parameters themselves."""
    titles = {folded(title): title for title in parameters}
    cells = {name: parameters[titles[folded(name)]] for name in read_names if folded(name) in titles}
    names = {name: whole(as_data(re.sub(r"^(\d+),0{1,2}$", r"\1", cell))) for name, cell in cells.items()}
    for name in names:
        parameters.pop(titles[folded(name)], None)
    for key, text in formulas.items():
        with problems.at(place):
            parameters[key] = evaluate(text, names)


def shape_hint(tensors: Sequence[str] = ()) -> str:
    """For a wrong column, which is often one side of a shape, as in M, N and K."""
    columns = ", ".join(f"`{name}`" for name in tensors[:4]) or "such as `data`"
    return (
        f" Write a whole shape in one cell, such as 8x32, in a column named for its tensor ({columns}). "
        f"Or compute it from the columns, as in --set '{tensors[0] if tensors else 'data'}==(M,K)'."
    )


def _where(place: Place) -> str:
    column = f", column {place[-1]!r}" if len(place) > 1 else ""
    return f"line {place[0]}{column}"


def _header(text: str, known: set[str], problems: Problems) -> tuple[str, Row]:
    """The delimiter and the row that give the most known names. What stands above it is a title."""
    start = "\n".join(text[: 1 << 20].split("\n")[: 2 * _HEADER_WITHIN])
    best, found = 0, None
    for delimiter in _DELIMITERS:
        for row in itertools.islice(_rows(start, delimiter, None), _HEADER_WITHIN):
            if (score := len(known & set(map(folded, row[1])))) > best:
                best, found = score, (delimiter, row)
    if found is None:
        first = re.split(f"[{_DELIMITERS}]", text.strip().split("\n", 1)[0])[0][:100]
        cause = "there is no header row with the names of parameters, such as `data`."
        hint = f"{did_you_mean(first, known)} `gluonbench list NAME` shows them.{shape_hint()}"
        raise problems.stop((), cause + hint)
    return found


def _check_header(header: list[str], line: int, known: set[str], problems: Problems) -> None:
    seen = set()
    for title in (title for title in header if title not in ("", "#")):
        meaning = _FIELDS.get(folded(title), folded(title))
        if folded(title) not in known:
            hint = did_you_mean(title, known) + shape_hint()
            problems.add((line, title), f"no benchmark has such a parameter.{hint}")
        elif meaning in seen and meaning != "provenance":
            problems.add((line, title), f"there are two columns for {meaning!r}. Keep one.")
        seen.add(meaning)


def _rows(text: str, delimiter: str, problems: Problems | None) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for written in reader:
            cells = [cell.strip() for cell in _rejoined(written, delimiter)]
            while cells and not cells[-1]:
                cells.pop()
            # `#` alone heads a column of row numbers, and `#1` is a name.
            if cells and not (cells[0].startswith("# ") or (cells[0].startswith("#") and len(cells) == 1)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if problems is not None:
            raise problems.stop((line,), f"not valid CSV: {error}. Is a quote left open?") from None


def _rejoined(cells: list[str], delimiter: str) -> Iterator[str]:
    """A shape typed as (8, 3) without quotes is one cell."""
    pieces: list[str] = []
    unclosed = 0
    for cell in cells:
        if pieces or (delimiter == "," and cell.startswith(("(", "[", "{"))):
            unclosed += sum(map(cell.count, "([{")) - sum(map(cell.count, ")]}"))
        pieces.append(cell)
        if unclosed <= 0:
            yield ",".join(pieces)
            pieces, unclosed = [], 0
    yield from pieces


def _entry(header: list[str], row: Row, known: set[str], problems: Problems) -> dict[str, Any] | None:
    line, cells = row
    entry: dict[str, Any] = {"parameters": {}}
    is_numbered = not header[0] and cells[0].isdigit()  # as pandas writes its index
    for title, cell in list(itertools.zip_longest(header, cells, fillvalue=""))[is_numbered:]:
        if cell and not title:
            problems.add((line,), f"{cell!r} stands under no header. Write a shape as 8x3, or in quotes.")
            return None
        if not cell or folded(title) not in known:
            continue
        key = "mode" if folded(title) == "mode" and folded(cell) in MODES else _FIELDS.get(folded(title))
        if key == "count" and re.fullmatch(r"[1-9]\d{0,2}[.,]000", cell):
            problems.add(
                (line, title), f"{cell!r} could be {cell[:-4]}000 or {cell[:-4]}. Write one of those."
            )
        elif key == "provenance":
            entry[key] = "; ".join(filter(None, [entry.get(key), cell]))
        elif key:
            entry[key] = re.sub(r"[.,]0{1,2}$", "", cell) if key == "count" else cell
        else:
            entry["parameters"][title] = cell
    is_remark = len(header) > 1 and not entry["parameters"] and set(entry) <= {"parameters", "name"}
    if folded(cells[0]).rstrip(":") in _SUMMARIES or (
        is_remark and all(folded(t) in known for t in header if t)
    ):
        problems.add((line,), f"the row {cells[0]!r} looks like a total or a remark. Begin it with `# `.")
        return None
    return entry
