"""Finds benchmarks by name, short name, alias or glob."""

from __future__ import annotations

import fnmatch
from collections.abc import Sequence

from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError, did_you_mean

# The kinds of benchmark, in the order in which they win a name.
_LOADED, _BLOCK, _OPERATOR, _HELPER, _PYTHON_LAYER = range(5)
_PYTHON_FAMILIES = (
    *("training.", "optimizer.", "autograd.", "checkpoint.", "data.", "transforms."),
    *("array.", "init.", "metric.", "utils."),
)


def is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def is_like(case: str, pattern: str) -> bool:
    """Matches a case's id or name. Only `*` and `?` are wildcards, since ids have brackets of their own."""
    return fnmatch.fnmatchcase(case, pattern.replace("[", "[[]"))


class Names:
    def __init__(self, descriptions: Sequence[Description]) -> None:
        self._all = [each for each in descriptions if not each.is_adapted]
        has_classes = any(each.source for each in self._all)
        self._by_spelling: dict[str, list[tuple[str, Description, tuple[int, ...]]]] = {}
        for description in descriptions:
            for spelling, rank in _spellings(description, has_classes):
                self._by_spelling.setdefault(spelling.lower(), []).append((spelling, description, rank))

    def matching(self, pattern: str) -> list[Description]:
        if not is_glob(pattern):
            return [self.find(pattern)]
        is_for_numpy = pattern == "*" or pattern.lower().startswith("np")
        found = [
            d
            for d in self._all
            if is_for_numpy or not _is_of_numpy(d.name)
            if any(fnmatch.fnmatchcase(s, pattern.lower()) for s in _endings(d.name.lower()))
        ]
        if pattern != "*":  # the Python layer answers only a glob that nothing else matches
            found = [d for d in found if not _is_of_python_layer(d)] or found
        if not found:
            raise UsageError(f"no benchmark matches {pattern!r}. `gluonbench list` shows them all.")
        return found

    def find(self, name: str) -> Description:
        """Returns the one benchmark that `name` means.

        The exact letter case wins, then a loaded class over a block over an operator, then the fuller name.
        The Python layer gets only the names that nothing else has in any case: `Normal` is nd.random.normal.
        """
        entries = self._by_spelling.get(name.strip().lower())
        if not entries:
            raise UsageError(
                f"unknown benchmark {name!r}.{self._hint(name)} `gluonbench list` shows them all."
            )
        ranked = [
            ((max(rank[0], _OPERATOR), spelling != name, *rank), description)
            for spelling, description, rank in entries
        ]
        best = min(rank for rank, _ in ranked)
        found = list({(d.source, d.name): d for rank, d in ranked if rank == best}.values())
        if len(found) > 1:
            choices = " or ".join(d.name + (f" in {d.source}" if d.source else "") for d in found)
            raise UsageError(f"{name!r} could be {choices}. Name one of them in full.")
        return found[0]

    def _hint(self, name: str) -> str:
        spellings = [spelling for entries in self._by_spelling.values() for spelling, _, _ in entries]
        ending = f".{name.strip().lower()}"
        if in_numpy := [each for each in spellings if _is_of_numpy(each) and each.lower().endswith(ending)]:
            return f" Did you mean {min(in_numpy, key=len)!r}?"
        # `nd.Softmax` is spelled much like `npx.softmax`, and is another operator.
        family = name[: name.find(".") + 1]
        within = [each[len(family) :] for each in spellings if each.lower().startswith(family.lower())]
        return did_you_mean(name[len(family) :], within, family) if within else did_you_mean(name, spellings)


def _is_of_numpy(name: str) -> bool:
    return name.startswith(("np.", "npx."))


def _is_of_python_layer(description: Description) -> bool:
    return not description.source and description.name.startswith(_PYTHON_FAMILIES)


def _endings(name: str) -> list[str]:
    """Returns `nd.linalg.gemm2`, `linalg.gemm2` and `gemm2`. `np.exp` has no short form, as `exp` is nd's."""
    parts = [name] if _is_of_numpy(name) else name.split(".")
    return [".".join(parts[start:]) for start in range(len(parts))]


def _spellings(description: Description, has_classes: bool) -> list[tuple[str, tuple[int, ...]]]:
    """Returns each way to name a benchmark, with its rank. The lowest rank wins."""
    if description.is_adapted and has_classes:  # probably their helper, which must not hide a built-in one
        kind = _HELPER
    elif description.source:
        kind = _LOADED
    elif _is_of_python_layer(description):
        kind = _PYTHON_LAYER
    else:
        kind = _OPERATOR if description.name.startswith("nd.") else _BLOCK
    return [
        (spelling, (kind, dropped, is_alias))
        for is_alias, names in enumerate(([description.name], description.aliases))
        for name in names
        for dropped, spelling in enumerate(_endings(name))
    ]
