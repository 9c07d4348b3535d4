"""Progress, notes and warnings. All go to standard error, and stay plain unless that is a terminal."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from typing import IO

from gluonbench.common.text import printable

_QUIET_S, _REDRAW_S = 5.0, 0.1  # between two lines of progress, in a log and on a terminal
_WIPE = "\r\x1b[2K"
_NO_WRAP, _WRAP = "\x1b[?7l", "\x1b[?7h"  # a line that wrapped could not be wiped


def debugging() -> bool:
    return bool(os.environ.get("GLUONBENCH_DEBUG"))


def say(text: str) -> None:
    lines = "\n".join(map(printable, text.split("\n")))
    _write(f"{_WIPE if _is_terminal() else ''}{lines}\n")  # in place of any line of progress


def _is_terminal() -> bool:
    return bool(sys.stderr and sys.stderr.isatty()) and os.environ.get("TERM") != "dumb"


def _write(text: str) -> None:
    if sys.stderr is None:  # print would fall back to standard output
        return
    try:
        print(text, end="", file=sys.stderr, flush=True)
    except OSError:  # a closed or full standard error must not cost the results
        silence(sys.stderr)


def silence(stream: IO[str]) -> None:
    """Sends a stream that has failed to nowhere. Python flushes it at exit, and would fail again."""
    with contextlib.suppress(OSError), open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def note(text: str) -> None:
    say(f"note: {text}")


def warn(text: str) -> None:
    say(f"warning: {text}")


class Progress:
    """Tells what is being done: on a terminal in one line that is rewritten, and otherwise line by line.

    It writes only when it is called, since a refreshing thread would compete with the work being timed.
    """

    def __init__(self) -> None:
        self._title = ""
        self._last_line = 0.0

    def begin(self, title: str, always: bool = True) -> None:
        self._title = title
        self._show(title, always)

    def detail(self, text: str) -> None:
        self._show(f"{self._title}: {text}", always=False)

    def _show(self, text: str, always: bool) -> None:
        is_live = _is_terminal()
        if always or time.monotonic() - self._last_line >= (_REDRAW_S if is_live else _QUIET_S):
            _write(f"{_WIPE}{_NO_WRAP}{printable(text)}{_WRAP}" if is_live else f"{printable(text)}\n")
            self._last_line = time.monotonic()


@contextlib.contextmanager
def progress() -> Iterator[Progress]:
    """Yields a Progress, and wipes its line at the end."""
    try:
        yield Progress()
    finally:
        if _is_terminal():
            _write(_WIPE)
