"""Finds a suite by name or path, picks the reader for its format, and returns its cases."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gluonbench.cases.case import SuiteCase
from gluonbench.cases.lookup import sources
from gluonbench.cases.lookup.library import Library
from gluonbench.cases.suites import bench_json, csv_shapes, expansion, own_format
from gluonbench.cases.suites.entry import Entry
from gluonbench.cases.suites.syntax.problems import Problems, folded
from gluonbench.cases.suites.syntax.text_file import read_text
from gluonbench.cases.suites.syntax.yaml_json import parse_json, parse_yaml
from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError, did_you_mean

_PACKAGE = Path(__file__).parents[2]
# A wheel has them inside the package, and a checkout beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
_SHEETS = (".csv", ".tsv", ".tab", ".txt")


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIGS.glob("*.yaml"))}


def locate(suite: str | os.PathLike[str]) -> Path:
    """Returns a suite's file. A built-in name wins over a file of that name, which is written `./smoke`."""
    names = built_in()
    if isinstance(suite, str) and (name := folded(suite).replace("_", "-")) in names:
        return names[name]
    path = Path(suite)
    if not os.path.exists(path):
        beside = [str(file) for file in path.parent.glob("*.*")] if os.path.isdir(path.parent) else []
        hint = did_you_mean(suite, [*names, *beside[:1000]])
        raise UsageError(f"there is no suite or file {str(suite)!r}.{hint} Built in: {', '.join(names)}.")
    return path


class SuiteFile:
    def __init__(
        self,
        suite: str | os.PathLike[str],
        library: Library,
        op: Sequence[str | type],
        given: Mapping[str, Any],
    ) -> None:
        """`given` is what --set says. For a spreadsheet, a value that begins with `=` is a formula."""
        self.path, self._op = locate(suite), op
        texts = given.items() if self.path.suffix.lower() in _SHEETS else ()
        self.formulas = {
            key: text[1:] for key, text in texts if isinstance(text, str) and text.startswith("=")
        }
        self.library = library  # once the cases are read, with the classes that the suite loads
        self.problems = Problems(str(suite))
        self._found: dict[str | None, Sequence[Description] | UsageError] = {}

    def cases(self) -> list[SuiteCase]:
        """Returns the cases that --op selects, or raises one error that lists all problems of the file."""
        entries = self._entries(read_text(self.path))
        cases = expansion.expand(entries, self._find, self.path.parent, self.problems)
        self.problems.refuse_if_any()
        if not cases:
            raise self.problems.stop((), "it has no case, or its exclusions leave none.")
        if not self._op:
            return cases
        wanted = {each.name for each in self._find(None)}
        chosen = [each for each in cases if each.case.work.benchmark in wanted]
        if not chosen:
            has = ", ".join(list(dict.fromkeys(each.case.work.benchmark for each in cases))[:30])
            raise self.problems.stop((), f"it has no case of {', '.join(sorted(wanted)[:5])}. It has {has}.")
        return chosen

    def _entries(self, text: str) -> list[Entry]:
        extension = self.path.suffix.lower()
        if extension in _SHEETS:
            return csv_shapes.read(
                text, self._parameter_names(*self._from_op()), self.problems, self.formulas
            )
        if extension == ".py":
            raise self.problems.stop((), "a suite is YAML, JSON or CSV. Pass a Python file to --load.")
        data = (parse_json if extension == ".json" else parse_yaml)(text, self.problems)
        if bench_json.is_bench_json(data):
            asked, self._op = self._op, ()  # here --op names ONNX's operator, and no benchmark
            return bench_json.read(data, asked, self.problems)
        return own_format.read(data, self._load, self.problems)

    def _load(self, files: list[str]) -> set[str]:
        try:
            paths = [path for file in files for path in self._paths(file.replace("\\", "/"))]
            self.library = self.library.with_files(sources.python_files(paths))
        except UsageError as error:
            raise self.problems.stop(("load",), error) from None
        return self._parameter_names()

    def _parameter_names(self, *more: Description) -> set[str]:
        # Not those that only mx.np has, such as M and N, or a table of sizes would seem to name parameters.
        usual = [each for each in self.library.describe(None) if each.array_interface != "np"]
        described = [*self.library.loaded, *usual, *more]
        return set(map(folded, {key for each in described for key in each.accepted}))

    def _paths(self, text: str) -> list[Path]:
        """Splits `a.py, b.py` into two paths, unless a file has just that name."""
        if os.path.exists(whole := self.path.parent / text):
            return [whole]
        return [self.path.parent / name.strip() for name in text.split(",") if name.strip()]

    def _find(self, name: str | None) -> Sequence[Description]:
        """Returns the benchmarks of a name or glob, or for None those of --op. A miss is cached too."""
        if name not in self._found:
            try:
                self._found[name] = self._named_by_op() if name is None else self.library.names.matching(name)
            except UsageError as error:
                self._found[name] = error
        found = self._found[name]
        if isinstance(found, UsageError):
            raise UsageError(str(found))
        return found

    def _from_op(self) -> list[Description]:
        return [description for op in self._op for description in self.library.matching(op)]

    def _named_by_op(self) -> list[Description]:
        found = self._from_op() or list(self.library.loaded)
        if not self._op and len(found) != 1:
            raise UsageError("no benchmark is named. Name it in the file, or pass --op NAME.")
        return found
