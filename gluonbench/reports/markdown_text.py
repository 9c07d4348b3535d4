"""GitHub's Markdown, in which users' text stays text and the whole stays within a size."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gluonbench.common.text import printable
from gluonbench.reports.text import shortened

Row = dict[str, str]
_LONGEST_TEXT = 400
_OMISSION = "{:,} more left out to fit GitHub's size limit; the HTML and CSV reports have all."


def literal(text: str | None) -> str:
    """As code, where GitHub makes no links, mentions or emoji. Safe inside a table."""
    text = shortened(text or "", _LONGEST_TEXT).strip()
    if not re.search(r"[`|<>\\]", text):
        return f"`{text}`" if text else ""
    spelled = re.sub(r"[!-/:-@\[-`{-~]", lambda found: f"&#{ord(found[0])};", text)
    return f"<code>{spelled.replace('&#64;', '<!-- -->&#64;')}</code>"  # an address would become a link


def code_block(language: str, lines: Sequence[str]) -> str:
    code = "\n".join(map(printable, lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


@dataclass
class Part:
    """Items between a head and a tail. Items give way from the end where room is short."""

    head: str
    items: Sequence[str] = ()
    tail: str = ""

    def folded(self, summary: str) -> Part:
        return Part(f"<details>\n<summary>{summary}</summary>\n\n{self.head}", self.items, "\n\n</details>")

    def under(self, heading: str) -> Part:
        return Part(f"{heading}\n\n{self.head}", self.items, self.tail)

    def within(self, room: int) -> str:
        kept = []
        for item in self.items:
            room -= _size(item) + 1
            if room < 0:
                break
            kept.append(item)
        left_out = len(self.items) - len(kept)
        note = f"\n\n{_OMISSION.format(left_out)}" if left_out else ""
        return "\n".join([self.head, *kept]).strip() + note + self.tail


def table(rows: Sequence[Row], left: Sequence[str]) -> Part:
    """A column that no row fills is left out."""
    keys = dict.fromkeys(key for row in rows for key in row)
    columns = [key for key in keys if any(row.get(key) for row in rows)]
    rule = [":--" if column in left else "--:" for column in columns]
    lines = [_line([row.get(column, "") for column in columns]) for row in rows]
    return Part(f"{_line(columns)}\n{_line(rule)}", lines)


def joined(parts: Sequence[Part], most_bytes: int) -> str:
    """Earlier parts are served first, but each leaves some room for those after it."""
    room = most_bytes - sum(_size(part.within(0)) + 4 for part in parts)
    wanted = [sum(_size(item) + 1 for item in part.items) for part in parts]
    texts = []
    for index, part in enumerate(parts):
        share = min(wanted[index], max(room // 2, room - sum(wanted[index + 1 :])))
        texts.append(part.within(share))
        room -= share
    return "\n\n".join(text for text in texts if text) + "\n"


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _size(text: str) -> int:
    return len(text.encode())
