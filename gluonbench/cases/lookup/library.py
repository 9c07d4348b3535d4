"""The benchmarks that a selection can choose from. Each file is described by a worker, once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from gluonbench.cases.lookup import sources
from gluonbench.cases.lookup.names import Names
from gluonbench.common import messages
from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError

Describe = Callable[[str | None], list[Description]]  # takes a file, or None for the catalog


class Library:
    def __init__(self, describe: Describe, loaded: Sequence[Description] = ()) -> None:
        self.describe, self._described = describe, loaded
        self.loaded = [each for each in loaded if not each.is_adapted]  # functions count only when named
        self.functions = [each for each in loaded if each.is_adapted]

    @classmethod
    def of(cls, describe: Describe, files: Sequence[str] = ()) -> Library:
        library = cls(functools.cache(describe)).with_files(files)
        if files and not library._described:
            raise UsageError(f"there is no subclass of gluonbench.Benchmark in {', '.join(files)}.")
        return library

    def with_files(self, files: Sequence[str]) -> Library:
        return Library(self.describe, [*(d for file in files for d in self.describe(file)), *self._described])

    @functools.cached_property
    def names(self) -> Names:
        return Names([*self._described, *self.describe(None)])

    def matching(self, wanted: Any) -> list[Description]:
        """Returns the benchmarks for a name, a glob, a class, a function or a block."""
        if isinstance(wanted, str):
            found = self.names.matching(wanted)
            if any(each.name == wanted and each not in found for each in self.functions):
                messages.warn(f"{wanted} means {found[0].name}. To time your function, give it another name.")
            return found
        if not callable(wanted):
            raise UsageError(f"expected a benchmark's name, a class, a function or a block, not {wanted!r}.")
        source = sources.source_of(wanted)
        found = [
            each for each in self.describe(source) if sources.is_local(source) or each.name == wanted.__name__
        ]
        if not found:
            raise UsageError(f"{wanted.__name__} has nothing to run. Give it a build or a forward method.")
        return found
