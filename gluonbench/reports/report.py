"""The Report: all that is said about a document, in no particular format.

The terminal shows it briefly, and the pages (Markdown, HTML and notebooks) in full. Every string in it is
plain text that the format escapes, so it may hold users' text. Only `text.Prose` has inline code.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from gluonbench.reports.charts.chart import Chart
from gluonbench.reports.text import first_few, phase_title
from gluonbench.results.comparison import CLEARED, FINDING, FIRST_CALL, OPEN
from gluonbench.results.result import PHASES


class Cell(NamedTuple):
    text: str
    value: float | None = None  # to sort by
    tone: str = ""  # good, bad, doubtful or muted
    note: str = ""  # follows the text on a page, in small type
    below: Sequence[str] = ()  # the same figure for the later phases
    samples: Sequence[float] = ()  # for a histogram around `value`
    interval: tuple[float, float] | None = None  # of a ratio
    bar: float | None = None  # the share of the cell that a bar fills


Cells = dict[str, Cell]  # by column


@dataclass
class Row:
    label: str  # fills the first column
    cells: Cells = field(default_factory=dict)
    phases: dict[str, Cells] = field(default_factory=dict)  # the cells that each phase has of its own
    subtitle: str = ""
    short_label: str = ""  # stands for the label in the terminal
    depth: int = 0  # in a tree


@dataclass
class Table:
    first: str  # the title of the first column
    rows: Sequence[Row]
    columns: Sequence[str]  # the others; one that no row fills is left out
    words: Collection[str] = ()  # the columns that hold words, and not figures
    expendable: Sequence[str] = ()  # those that the terminal drops for room, in this order
    wraps: bool = False  # whether the terminal breaks long cells into lines
    title: str = ""
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, first: str, rows: Sequence[tuple[str, Mapping[str, str]]], **options: Any) -> Table:
        """Makes a table from each row's label and its texts by column."""
        made = [Row(label, {key: Cell(text) for key, text in texts.items()}) for label, texts in rows]
        return cls(first, made, list(dict.fromkeys(key for row in made for key in row.cells)), **options)

    def filled_columns(self) -> list[str]:
        groups = [cells for row in self.rows for cells in (row.cells, *row.phases.values())]
        filled = {key for cells in groups for key, cell in cells.items() if cell.text}
        return [key for key in self.columns if key in filled]


class Test(NamedTuple):
    """A case as a CI system sees it."""

    benchmark: str
    name: str
    seconds: float
    fails: bool
    is_skipped: bool


@dataclass(kw_only=True)
class CaseRow(Row):
    """A result or a comparison."""

    status: str  # or its verdict; a page counts and filters by it
    badge: str  # the status as it is shown, or empty where all is well
    tone: str
    gate: str
    test: Test
    reason: str  # why it has this status, in one line
    remarks: Sequence[str]  # all that is said about it
    details: Callable[[], dict[str, str]]  # by name; they are made only for a format that shows them
    metrics: Cells = field(default_factory=dict)  # figures whose names are the user's
    profiles: Sequence[Table] = ()
    command: str = ""  # reproduces it
    paragraph: Sequence[str] = ()  # a heading and lines, which the terminal prints in place of the row
    is_minor: bool = False  # the terminal leaves it out
    is_summed_up: bool = False  # a group or a count stands for it, so Markdown too may leave it out


@dataclass(kw_only=True)
class Cases(Table):
    """The main table. The terminal has a line for each phase, and a page one row for each case."""

    rows: Sequence[CaseRow]
    page_columns: Sequence[str]
    lead: str  # the column of which a page has one for each phase
    status_title: str
    caption: str
    digest: Sequence[str]  # the rows' remarks summed up, for the terminal
    rest: Row | None = None  # stands for the minor rows
    band: tuple[float, float] | None = None  # the ratios that count as no change

    def by_interest(self) -> list[tuple[int, CaseRow]]:
        """Returns the rows with their numbers: findings first, then open cases, and untimed ones last."""

        def rank(numbered: tuple[int, CaseRow]) -> tuple[int, bool]:
            row = numbered[1]
            return (FINDING, OPEN, CLEARED).index(row.gate), row.gate == CLEARED and not row.phases

        return sorted(enumerate(self.rows), key=rank)

    def pivoted(self, rows: Sequence[CaseRow]) -> Table:
        """Returns these rows as a page shows them, with all phases of a case in one row."""
        columns = list(self.page_columns)
        place = columns.index(self.lead)
        columns[place : place + 1] = map(phase_title, (*PHASES, FIRST_CALL))
        # The space keeps a metric apart from a column of the same name.
        columns += dict.fromkeys(f"{name} " for row in rows for name in row.metrics)
        made = []
        for row in rows:
            cells = {key: row.cells[key] for key in self.page_columns if key in row.cells}
            steady = [each for name, each in row.phases.items() if name != FIRST_CALL]
            for key in self.page_columns:
                if any(key in each for each in steady):
                    cells[key] = _stacked([each.get(key, Cell("-")) for each in steady])
            cells.update({phase_title(name): each[self.lead] for name, each in row.phases.items()})
            cells.update({f"{name} ": cell for name, cell in row.metrics.items()})
            made.append(Row(row.label, cells, subtitle=row.subtitle))
        return Table(self.first, made, columns, self.words)

    def annotated(self, rows: Sequence[CaseRow]) -> Table:
        """Returns the pivoted rows with their statuses and remarks, for a page whose rows do not unfold."""
        table = self.pivoted(rows)
        for made, row in zip(table.rows, rows):
            made.cells[self.status_title] = Cell(row.badge)
            if row.remarks:
                made.cells["Remarks"] = Cell(row.remarks[0], below=row.remarks[1:])
        columns = [self.status_title, *table.columns, "Remarks"]
        return replace(table, columns=columns, words=[self.status_title, *self.words, "Remarks"])


def _stacked(cells: Sequence[Cell]) -> Cell:
    value = next((cell.value for cell in cells if cell.value is not None), None)
    return Cell(cells[0].text, value, below=[cell.text for cell in cells[1:]])


@dataclass
class Findings:
    """Picks out the cases of one gate on a page. The terminal tells of them along with their table."""

    cases: Cases
    gate: str

    @property
    def rows(self) -> list[tuple[int, CaseRow]]:
        found = [(number, row) for number, row in enumerate(self.cases.rows) if row.gate == self.gate]
        return sorted(found, key=lambda numbered: numbered[1].is_summed_up)


class Group(NamedTuple):
    status: str
    title: str
    size: str
    members: Sequence[tuple[CaseRow, str]]  # each with a sentence

    def labels(self, most: int) -> list[str]:
        return first_few([row.label for row, _ in self.members], most)


@dataclass
class Groups:
    """Cases that have a cause in common."""

    groups: Sequence[Group]


@dataclass
class Sentences:
    lines: Sequence[str]


@dataclass
class Fact:
    """Sentences that a page moves to its top, beside their name."""

    name: str
    lines: Sequence[str]
    in_terminal: bool = True
    is_named_in_terminal: bool = False


@dataclass
class Tally:
    """How many cases have each status, which a page shows at its top."""

    counts: Mapping[str, int]
    sentence: str
    in_terminal: bool = True


@dataclass
class Figures:
    figures: Cells


@dataclass
class Code:
    """Lines to paste, which are never wrapped."""

    language: str
    lines: Sequence[str]


@dataclass
class Charts:
    make: Callable[[], list[Chart]]  # called only by a format that draws
    otherwise: Table | None = None  # what the other formats show


Block = Table | Findings | Groups | Sentences | Fact | Tally | Figures | Code | Charts


@dataclass
class Section:
    """A paragraph in the terminal, and a card in HTML."""

    blocks: Sequence[Block]
    heading: str = ""
    is_headed_in_terminal: bool = False
    page_order: int = 0  # a page sorts its sections by this, so that a long table can come last
    anchor: str = ""


@dataclass
class Report:
    title: str
    created: str
    tone: str
    headline: str
    sections: Sequence[Section]
    warnings: Sequence[str]
    records: Mapping[str, Mapping[str, Any]]  # the environment and the settings, by heading
    is_verdict: bool = True  # whether the terminal, too, begins with the headline

    def blocks(self, kind: type) -> list[Any]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, kind)]

    def page_sections(self) -> list[Section]:
        """Returns the sections in a page's order, without what stands at its top."""
        ordered = sorted(self.sections, key=lambda section: section.page_order)
        below = [
            replace(each, blocks=[block for block in each.blocks if not isinstance(block, Fact | Tally)])
            for each in ordered
        ]
        return [section for section in below if section.blocks]
