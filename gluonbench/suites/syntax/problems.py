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
        self._found: dict[Place, str] = {}

    def __len__(self) -> int:
        return len(self._found)

    def add(self, place: Place, cause: object) -> None:
        """A place has one problem, however many cases of a matrix meet it."""
        text = str(cause)
        self._found.setdefault(place, text if len(text) <= _LONGEST else f"{text[:_LONGEST]}...")
        if len(self._found) >= _MOST:
            raise self.error()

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
        self._found[place] = str(cause)
        return self.error()

    def error(self) -> Refused:
        lines = [f"{self.name(place)}: {cause}" for place, cause in self._found.items()]
        if len(lines) == 1:
            return Refused(lines[0])
        count = f"at least {_MOST}" if len(lines) >= _MOST else len(lines)
        return Refused("\n  ".join([f"{self.file} has {count} problems:", *lines]))

    def name(self, place: Place) -> str:
        return f"{self.file}, {self.where(place)}" if place else self.file

    def refuse_if_any(self) -> None:
        if self._found:
            raise self.error()


class Refused(UsageError):
    """The whole message about a file."""
