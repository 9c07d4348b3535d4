"""The errors that gluonbench raises on purpose."""

from __future__ import annotations

import difflib
from typing import Iterable

OWN_FAILURE = "own failure"  # the status of a request that gluonbench, and not the case, is to blame for
NO_GRAPH = "no graph"  # the status of a request that raised NoGraph


class UsageError(ValueError):
    """Raised for a request that cannot be run. The message names the cause and the way out."""


class NoGraph(UsageError):
    """Raised for a block that cannot be exported. `model` can still time it block by block."""


class Unsupported(Exception):
    """Raised by a benchmark to say that this build or device cannot run it."""


def did_you_mean(word: object, choices: Iterable[str], prefix: str = "") -> str:
    """Returns a sentence that names the nearest choice, with a leading space, or nothing if none is near.

    `prefix` was taken off the word and all choices, so that it does not make them seem alike.
    """
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(word).lower(), by_lower_case, n=1, cutoff=0.7)
    return f" Did you mean {prefix + by_lower_case[nearest[0]]!r}?" if nearest else ""


def unknown(what: str, word: object, choices: Iterable[str]) -> UsageError:
    choices = list(choices)
    return UsageError(f"unknown {what} {word!r}.{did_you_mean(word, choices)} Known: {', '.join(choices)}.")


class DoesNotApply(Exception):
    """Raised when a case cannot be put into a situation, which is then skipped."""


class DoesNotFit(Exception):
    """Raised when a case needs more memory than there is. The case is skipped."""


class CaseError(Exception):
    """Raised when a request about one case ends without an answer. `status` becomes that of its result."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status, self.reason = status, reason
