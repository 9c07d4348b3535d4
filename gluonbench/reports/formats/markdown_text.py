"""GitHub's Markdown, in which users' text stays text and the whole stays within a size."""

from __future__ import annotations

import bisect
import html
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from gluonbench.common.text import printable
from gluonbench.reports.text import pieces, shortened

_LONGEST_TEXT = 400
_OMISSION = "{:,} more left out to fit GitHub's size limit; the HTML and CSV reports have all."
_MARKUP = re.compile(
    r"""
    [^\w\ ,.;:'"()%+/=<>\u00b1-]                  # a sign that may have a meaning
    | (?<![^\W_])_ | _(?![^\W_])                  # emphasis, which never begins within a word
    | :\S | www\. | [\da-f]{7} | gh-\d            # an emoji, an address, a commit or an issue
    | ^([-+]\ |\d+[.)](\ |$)|[-\ ]{2,}$)           # a list or a rule
    """,
    re.VERBOSE | re.IGNORECASE,
)


def inline(text: str) -> str:
    """Returns a text for a line or a cell. It is set as code if GitHub could read any of it as markup."""
    parts: list[str] = []
    for place, piece in enumerate(pieces(text)):
        words = shortened(piece, _LONGEST_TEXT).strip()
        shown = literal(piece) if place % 2 or _MARKUP.search(words) else html.escape(words, quote=False)
        # Two spans of code that touch would be read as one.
        touches = shown.startswith("`") and "".join(parts).endswith("`")
        parts += [" " if piece.startswith(" ") or touches else "", shown, " " if piece.endswith(" ") else ""]
    return "".join(parts).strip()


def literal(text: str | None) -> str:
    """Returns a text as code, in which GitHub makes no links, mentions or emoji. It is safe in a table."""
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

    def whole(self) -> str:
        return "\n".join([self.head, *self.items]).strip() + self.tail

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


def joined(parts: Sequence[Part], most_bytes: int) -> str:
    """Fits parts into a size. Earlier ones are served first, but each leaves room for those after it."""
    # Even without their items, the parts of a long history could take all the room.
    least = list(itertools.accumulate(_size(part.within(0)) + 4 for part in parts))
    count = max(1, bisect.bisect(least, most_bytes // 3))
    parts, dropped = parts[:count], sum(len(part.items) for part in parts[count:])
    ending = _OMISSION.format(dropped) if dropped else ""
    room = most_bytes - least[count - 1] - _size(ending) - 4
    wanted = [sum(_size(item) + 1 for item in part.items) for part in parts]
    texts = []
    for index, part in enumerate(parts):
        share = min(wanted[index], max(room // 2, room - sum(wanted[index + 1 :])))
        texts.append(part.within(share))
        room -= share
    return "\n\n".join(text for text in [*texts, ending] if text) + "\n"


def _size(text: str) -> int:
    return len(text.encode())
