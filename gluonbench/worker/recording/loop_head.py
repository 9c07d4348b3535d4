"""Notices when a script goes back to the top of its loop, where it starts to wait for data.

That works for any source of data, and costs nothing while the data is made.
"""

from __future__ import annotations

import sys
from types import CodeType, FrameType
from typing import Any, Callable, Iterator


def stack() -> Iterator[FrameType]:
    """Yields the frames of the calling thread, the innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


class LoopHead:
    def __init__(self, reached: Callable[[], None]) -> None:
        self._reached = reached
        self._places: dict[CodeType, int] = {}  # of each caller of a step's first forward pass
        self._frames: list[tuple[FrameType, Any]] = []  # those being traced, with their own tracers
        self._tracer: Any = None  # a debugger's

    def note_first_forward(self) -> None:
        self._places = {frame.f_code: frame.f_lasti for frame in stack() if not _is_ours(frame)}

    def look_out(self) -> None:
        """Calls `reached` when a caller next runs a line that comes before the first forward pass."""
        self.stop()
        self._frames = [(frame, frame.f_trace) for frame in stack() if frame.f_code in self._places]
        if self._frames:
            self._tracer = sys.gettrace()
            for frame, _ in self._frames:
                frame.f_trace = self._on_line
            sys.settrace(lambda *_: None)  # lines are reported only while there is such a function

    def stop(self) -> None:
        if self._frames:
            sys.settrace(self._tracer)
            for frame, tracer in self._frames:
                frame.f_trace = tracer
            self._frames = []

    def _on_line(self, frame: FrameType, event: str, _: Any) -> None:
        if event == "line" and frame.f_lasti <= self._places[frame.f_code]:
            self.stop()
            self._reached()


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("gluonbench.")
