"""Collects all that is wrong with a file, so that one message can list it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from gluonbench.common.errors import UsageError

Place = tuple[str | int, ...]  # the keys and positions that lead to a value
_MOST_PROBLEMS = 100
_LONGEST_CAUSE = 600


def folded(name: object) -> str:
    """Returns a name in the form in which `Kernel Size`, `kernel-size` and `kernel_size` are equal."""
    return "_".join(str(name).replace("-", " ").lower().split())


def dotted(place: Place) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")


def brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:60]}..."


class InvalidFile(UsageError):
    """Raised with the finished message about a file, which lists all of its problems."""


class Problems:
    def __init__(self, file: str) -> None:
        self.file = file
        self.where: Callable[[Place], str] = dotted  # a reader that knows lines replaces this
        self._places: set[Place] = set()
        # Grouped by keys and cause, so that a problem that repeats across rows or cases is said once.
        self._found: dict[tuple[Place, str], list[Place]] = {}

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, place: Place) -> bool:
        return place in self._places

    def add(self, place: Place, cause: object) -> None:
        """Records the first problem of a place. All the cases of a matrix may run into the same one."""
        if place not in self._places:
            text = str(cause)
            self._record(place, text if len(text) <= _LONGEST_CAUSE else f"{text[:_LONGEST_CAUSE]}...")
        if len(self._found) >= _MOST_PROBLEMS:
            raise self.error()

    def _record(self, place: Place, cause: str) -> None:
        self._places.add(place)
        keys = tuple(step for step in place if isinstance(step, str))
        self._found.setdefault((keys, cause), []).append(place)

    @contextlib.contextmanager
    def at(self, place: Place) -> Iterator[None]:
        """Records a UsageError from the block as a problem of `place`, and continues after the block."""
        try:
            yield
        except InvalidFile:
            raise
        except UsageError as error:
            self.add(place, error)

    def stop(self, place: Place, cause: object) -> InvalidFile:
        """Records a problem past which nothing can be read, and returns the error to raise."""
        self._record(place, str(cause))
        return self.error()

    def error(self) -> InvalidFile:
        lines = [self._line(places, cause) for (_, cause), places in self._found.items()]
        if len(lines) == 1:
            return InvalidFile(lines[0])
        count = f"at least {_MOST_PROBLEMS}" if len(lines) >= _MOST_PROBLEMS else len(lines)
        return InvalidFile("\n  ".join([f"{self.file} has {count} problems:", *lines]))

    def _line(self, places: list[Place], cause: str) -> str:
        line = f"{self.name(places[0])}: {cause}"
        if len(places) > 1:
            line += f" It occurs {len(places):,} times, last at {self.where(places[-1])}."
        return line

    def name(self, place: Place) -> str:
        return f"{self.file}, {self.where(place)}" if place else self.file

    def refuse_if_any(self) -> None:
        if self._found:
            raise self.error()
