"""Progress, notes and warnings. All go to standard error, and stay plain unless that is a terminal."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from typing import IO, Any

from gluonbench.common.text import printable

_QUIET_S = 5.0


def debugging() -> bool:
    return bool(os.environ.get("GLUONBENCH_DEBUG"))


def say(text: str) -> None:
    if sys.stderr is None:  # print would fall back to standard output
        return
    try:
        print("\n".join(map(printable, text.split("\n"))), file=sys.stderr, flush=True)
    except OSError:  # a closed or full standard error must not cost the results
        silence(sys.stderr)


def silence(stream: IO[str]) -> None:
    """For a stream that has failed: Python flushes it once more at exit, and would fail again."""
    with contextlib.suppress(OSError), open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def note(text: str) -> None:
    say(f"note: {text}")


def warn(text: str) -> None:
    say(f"warning: {text}")


class Progress:
    """Redrawn only when told: a refreshing thread would compete with the work being timed."""

    def __init__(self, live: Any = None) -> None:
        self._live = live
        self._title = ""
        self._last_line = 0.0

    def begin(self, title: str, always: bool = True) -> None:
        self._title = title
        self._show(title, always)

    def detail(self, text: str) -> None:
        self._show(f"{self._title}: {text}", always=False)

    def _show(self, text: str, always: bool) -> None:
        since = time.monotonic() - self._last_line
        if self._live is None and (always or since >= _QUIET_S):
            say(printable(text))
        elif self._live is not None and (always or since >= 0.1):
            from rich.text import Text

            self._live.update(Text(printable(text), no_wrap=True, overflow="ellipsis"), refresh=True)
        else:
            return
        self._last_line = time.monotonic()


@contextlib.contextmanager
def progress() -> Iterator[Progress]:
    if not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        yield Progress()
        return
    from rich.console import Console
    from rich.live import Live

    with Live(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    ) as live:
        yield Progress(live)
