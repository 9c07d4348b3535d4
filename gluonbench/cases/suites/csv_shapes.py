"""Reads the entries of a spreadsheet of shapes: one case a row, with columns named as parameters."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

from gluonbench.cases.expressions import FUNCTIONS, evaluate, names_in
from gluonbench.cases.suites.entry import CASE, Entry, require_few
from gluonbench.cases.suites.syntax.problems import Place, Problems, folded
from gluonbench.cases.suites.syntax.schema import INVALID, checked
from gluonbench.common.errors import UsageError, did_you_mean
from gluonbench.common.parameters import MODES, whole
from gluonbench.options.values import parse_if_text, parse_number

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


def read(text: str, parameters: Set[str], problems: Problems, formulas: Mapping[str, str]) -> list[Entry]:
    """Returns an entry for each row below the header.

    The header is recognized by `parameters`, the folded names of all benchmarks' parameters. `formulas`
    compute parameters from other columns.
    """
    read_names = {name for text in formulas.values() for name in names_in(text) - FUNCTIONS.keys()}
    known = {*parameters, *_FIELDS, "mode", *map(folded, read_names)}
    problems.where = _where
    delimiter, (header_line, header) = _header(text, known, problems)
    _check_header(header, header_line, known, problems)
    rows = (row for row in _rows(text, delimiter, problems) if row[0] > header_line and row[1] != header)
    cases: dict[Place, Any] = {}
    for line, cells in rows:
        require_few(len(cases) + 1, problems)
        cases[line,] = INVALID
        with problems.at((line,)):
            case = _case(header, cells, known)
            _apply_formulas(case["parameters"], formulas, read_names)
            cases[line,] = checked(CASE, case, (line,), problems)
    if not cases:
        raise problems.stop((header_line,), "there is no row below this header.")
    sound = {place: case for place, case in cases.items() if case is not INVALID}
    # An unknown parameter is reported at the header. With several benchmarks, it is reported at each row.
    shared = (header_line,) if len({case.get("benchmark") for case in sound.values()}) == 1 else None
    return [Entry(place, is_literal=True, header=shared, **case) for place, case in sound.items()]


def _apply_formulas(parameters: dict[str, Any], formulas: Mapping[str, str], read_names: Set[str]) -> None:
    """Replaces the columns that the formulas read by the parameters that they compute."""
    titles = {folded(title): title for title in parameters}
    cells = {name: parameters[titles[folded(name)]] for name in read_names if folded(name) in titles}
    names = {}
    for name, cell in cells.items():
        parameters.pop(titles[folded(name)], None)
        is_whole = re.fullmatch(r"[\d\s]+[.,]0+", cell)  # `8,0` is 8, and no pair
        names[name] = whole(parse_number(cell, is_whole=True) if is_whole else parse_if_text(cell))
    parameters.update({key: evaluate(text, names) for key, text in formulas.items()})


def shape_hint(tensors: Sequence[str] = ()) -> str:
    """Returns advice on a wrong column, which is often one side of a shape, as in M, N and K."""
    columns = ", ".join(f"`{name}`" for name in tensors[:4]) or "such as `data`"
    return (
        f" Write a whole shape in one cell, such as 8x32, in a column named for its tensor ({columns}). "
        f"Or compute it from the columns, as in --set '{tensors[0] if tensors else 'data'}==(M,K)'."
    )


def _where(place: Place) -> str:
    column = f", column {place[-1]!r}" if len(place) > 1 else ""
    return f"line {place[0]}{column}"


def _header(text: str, known: set[str], problems: Problems) -> tuple[str, Row]:
    """Returns the delimiter and the row that give the most known names. Any row above it is a title."""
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
    """Yields the cells, with a shape that was typed as (8, 3) without quotes as one cell."""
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


def _case(header: list[str], cells: list[str], known: set[str]) -> dict[str, Any]:
    """Returns a row as the keys of a case."""
    case: dict[str, Any] = {"parameters": {}}
    start = 1 if not header[0] and cells[0].isdigit() else 0  # past the row numbers that pandas writes
    for title, cell in itertools.zip_longest(header[start:], cells[start:], fillvalue=""):
        if cell and not title:
            raise UsageError(f"{cell!r} stands under no header. Write a shape as 8x3, or in quotes.")
        if not cell or folded(title) not in known:
            continue
        key = "mode" if folded(title) == "mode" and folded(cell) in MODES else _FIELDS.get(folded(title))
        if key == "provenance" and key in case:
            case[key] += f"; {cell}"
        elif key:
            case[key] = cell
        else:
            case["parameters"][title] = cell
    has_only_name = len(header) > 1 and not case["parameters"] and set(case) <= {"parameters", "name"}
    is_remark = has_only_name and all(folded(title) in known for title in header if title)
    if is_remark or folded(cells[0]).rstrip(":") in _SUMMARIES:
        raise UsageError(f"the row {cells[0]!r} looks like a total or a remark. Begin it with `# `.")
    return case
