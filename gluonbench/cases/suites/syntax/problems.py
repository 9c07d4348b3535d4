"""Gathers all that is wrong with a suite file, so that one message can name it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from gluonbench.common.errors import UsageError

Place = tuple[str | int, ...]  # the keys and positions that lead to a value
_MOST = 100
_LONGEST = 600


def folded(name: object) -> str:
    """`Kernel Size`, `kernel-size` and `kernel_size` are one name."""
    return "_".join(str(name).replace("-", " ").lower().split())


def dotted(place: Place) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")


class Problems:
    def __init__(self, file: str) -> None:
        self.file = file
        self.where: Callable[[Place], str] = dotted  # a reader that knows lines replaces this
        self._places: set[Place] = set()
        self._found: dict[tuple[Place, str], list[Place]] = {}  # by keys without positions, and cause

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, place: Place) -> bool:
        return place in self._places

    def add(self, place: Place, cause: object) -> None:
        """A place has one problem, however many cases of a matrix meet it."""
        if place not in self._places:
            text = str(cause)
            self._note(place, text if len(text) <= _LONGEST else f"{text[:_LONGEST]}...")
        if len(self._found) >= _MOST:
            raise self.error()

    def _note(self, place: Place, cause: str) -> None:
        self._places.add(place)
        keys = tuple(step for step in place if isinstance(step, str))
        self._found.setdefault((keys, cause), []).append(place)

    @contextlib.contextmanager
    def at(self, place: Place) -> Iterator[None]:
        try:
            yield
        except Refused:
            raise
        except UsageError as error:
            self.add(place, error)

    def stop(self, place: Place, cause: object) -> Refused:
        """For a problem past which nothing can be read."""
        self._note(place, str(cause))
        return self.error()

    def error(self) -> Refused:
        lines = [self._line(places, cause) for (_, cause), places in self._found.items()]
        if len(lines) == 1:
            return Refused(lines[0])
        count = f"at least {_MOST}" if len(lines) >= _MOST else len(lines)
        return Refused("\n  ".join([f"{self.file} has {count} problems:", *lines]))

    def _line(self, places: list[Place], cause: str) -> str:
        """A problem that repeats across rows or cases is said once."""
        line = f"{self.name(places[0])}: {cause}"
        if len(places) > 1:
            line += f" It occurs {len(places):,} times, last at {self.where(places[-1])}."
        return line

    def name(self, place: Place) -> str:
        return f"{self.file}, {self.where(place)}" if place else self.file

    def refuse_if_any(self) -> None:
        if self._found:
            raise self.error()


class Refused(UsageError):
    """The whole message about a file."""
