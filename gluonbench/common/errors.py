"""The errors that gluonbench raises on purpose."""

from __future__ import annotations

import difflib
from typing import Iterable

OWN_FAILURE = "own failure"  # the status of a request that gluonbench, and not the case, is to blame for


class UsageError(ValueError):
    """The request cannot be run. The message names the cause and the way out."""


class Unsupported(Exception):
    """Raised by a benchmark to say that this build or device cannot run it."""


def did_you_mean(word: object, choices: Iterable[str], prefix: str = "") -> str:
    """A sentence naming the nearest choice, with a leading space; empty when none is near.

    `prefix` is what the word and the choices all began with, which must not make them seem alike.
    """
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(word).lower(), by_lower_case, n=1, cutoff=0.7)
    return f" Did you mean {prefix + by_lower_case[nearest[0]]!r}?" if nearest else ""


def unknown(what: str, word: object, choices: Iterable[str]) -> UsageError:
    choices = list(choices)
    return UsageError(f"unknown {what} {word!r}.{did_you_mean(word, choices)} Known: {', '.join(choices)}.")


class DoesNotFit(Exception):
    """The case needs more memory than there is, so it is skipped."""


class CaseError(Exception):
    """A request about one case ended without an answer. `status` is that of the case's row."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status, self.reason = status, reason
