"""Progress, notes and warnings. All go to standard error, and stay plain unless that is a terminal."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from typing import IO

from gluonbench.common.text import printable
from gluonbench.common.units import rough_time

_QUIET_S, _REDRAW_S = 5.0, 0.1  # between two lines of progress, in a log and on a terminal
_LONG_S, _LONG_IN_ALL_S = 10.0, 60.0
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

    def __init__(self, hint: str = "") -> None:
        """`hint` says how to get a quicker answer. It is shown once, if much time is left."""
        self._title, self._hint = "", hint
        self._last_line = self._end = 0.0

    def begin(self, title: str, always: bool = True, left_s: float = 0.0) -> None:
        """`left_s` is the time of this piece of work and of all that follow."""
        self._title, self._end = title, 0.0
        self._show(f"{title} ({rough_time(left_s)} left in all)" if left_s > _QUIET_S else title, always)
        self._give_hint(left_s > _LONG_IN_ALL_S)

    def expect(self, left_s: float) -> None:
        """Sets the time that this piece of work still needs, and says so at once if that is news."""
        is_news = left_s > _QUIET_S and not self._end
        self._end = time.monotonic() + left_s
        self._give_hint(left_s > _LONG_S)
        if is_news:
            self._show(f"{self._title}: {rough_time(left_s)} left", always=True)

    def detail(self, text: str) -> None:
        left_s = self._end - time.monotonic()
        self._show(
            f"{self._title}: {text}" + (f", {rough_time(left_s)} left" if left_s > 1 else ""), always=False
        )

    def _give_hint(self, is_long: bool) -> None:
        if is_long and self._hint:
            note(self._hint)
            self._hint = ""

    def _show(self, text: str, always: bool) -> None:
        is_live = _is_terminal()
        if always or time.monotonic() - self._last_line >= (_REDRAW_S if is_live else _QUIET_S):
            _write(f"{_WIPE}{_NO_WRAP}{printable(text)}{_WRAP}" if is_live else f"{printable(text)}\n")
            self._last_line = time.monotonic()


@contextlib.contextmanager
def progress(hint: str = "") -> Iterator[Progress]:
    """Yields a Progress, and wipes its line at the end."""
    try:
        yield Progress(hint)
    finally:
        if _is_terminal():
            _write(_WIPE)
