"""The one planner. It makes cases from benchmarks, a suite or a model, and pairs them for a check."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from gluonbench.cases import filters, overrides, pairing, repeats
from gluonbench.cases.case import Case, SuiteCase
from gluonbench.cases.lookup import sources
from gluonbench.cases.lookup.library import Describe, Library
from gluonbench.cases.pairing import CasePair
from gluonbench.cases.suites.syntax.problems import Problems
from gluonbench.cases.work import Work
from gluonbench.common.errors import NoGraph, UsageError, unknown
from gluonbench.common.resources import usable_cores
from gluonbench.common.units import counted
from gluonbench.options.arguments import Arguments
from gluonbench.options.selection import Selection
from gluonbench.options.settings import Settings

if TYPE_CHECKING:
    from gluonbench.cases.models.network import Network
    from gluonbench.cases.models.reading import Workers


@dataclass(frozen=True)
class Plan:
    """What a command is to measure. It is made once, and never changed."""

    arguments: Arguments
    selected: Sequence[Case]  # those of all shards
    matches: Mapping[str, CasePair] = field(default_factory=dict)  # by id, in a check
    suite_file: Path | None = None
    network: Network | None = None  # its whole is the first case, and its layers are the others
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()  # on how each side runs the network, or why it has no graph

    @property
    def settings(self) -> Settings:
        return self.arguments.settings

    @property
    def own_files(self) -> list[str]:
        """The user's files that define the cases of all shards."""
        sided = [case for pair in self.matches.values() for case in (pair.baseline, pair.candidate)]
        described = (case.work.description for case in [*self.selected, *sided])
        found = {each.source for each in described if each.source and not each.stands_for_file}
        return sorted(source for source in found if not sources.is_local(source))

    @functools.cached_property
    def cases(self) -> list[Case]:
        """The cases of this shard. They are dealt out in the order of the ids, whatever a file's order."""
        number, total = self.arguments.selection.shard or (1, 1)
        # The timed ones come first, so that a run and a check give them to the same shards.
        ordered = sorted(self.selected, key=lambda case: (not case.is_timed, case.id))
        ours = {case.id for case in ordered[number - 1 :: total]}
        return [case for case in self.selected if case.id in ours]

    def paired(self, pairs: Sequence[CasePair], warnings: Sequence[str], notes: Sequence[str] = ()) -> Plan:
        """Returns the plan of a check, whose cases are those of these pairs."""
        matches = {pair.case.id: pair for pair in pairs}
        selected = [pair.case for pair in pairs]
        return dataclasses.replace(self, selected=selected, matches=matches, warnings=warnings, notes=notes)


def make_plan(
    arguments: Arguments, describe: Describe, warn: Callable[[str], None], workers: Workers | None = None
) -> Plan:
    """Plans any command that measures. Only a model needs `workers`, which read and convert it."""
    is_check = len(arguments.sides) == 2
    if arguments.network.model is not None:
        from gluonbench.cases.models import pairing as model_pairing  # these bring NumPy
        from gluonbench.cases.models.cases import cases_of
        from gluonbench.cases.models.reading import read_network

        assert workers is not None
        try:
            network = read_network(arguments, workers)
        except NoGraph as error:
            if arguments.command != "model":
                raise
            return Plan(arguments, [], notes=[str(error)])
        plan = Plan(arguments, cases_of(network, arguments, describe(None)), network=network)
        return (
            plan.paired(*model_pairing.pair(plan.selected, network, arguments, workers)) if is_check else plan
        )

    selection, suite_file = arguments.selection, None
    library = Library.of(describe, sources.python_files(selection.load))
    if selection.suite is None:
        origins, problems = _of_benchmarks(selection, library), Problems("")
    else:
        from gluonbench.cases.suites.suite import SuiteFile  # brings a YAML parser

        file = SuiteFile(selection.suite, library, selection.op, selection.set)
        plain = {key: value for key, value in selection.set.items() if key not in file.formulas}
        selection = dataclasses.replace(selection, set=plain)
        origins = filters.tagged(filters.of_preset(file.cases(), selection.preset), selection.tag)
        if not (is_check and arguments.settings.values):
            origins = filters.timed(origins)
        library, problems, suite_file = file.library, file.problems, file.path

    variants = filters.named(overrides.variants(origins, selection, warn), selection.case)
    if any(each.case.expectations != each.origin.case.expectations for each in variants):
        warn("some of the suite's expectations and metrics are left out, as they are for other parameters")
    cases = repeats.merged(variants, problems, warn)
    if suite_file and arguments.settings.ctx.startswith("cpu"):
        cases = repeats.without_cudnn_repeats(cases)
    if is_check:
        pairs = pairing.pair(cases, arguments.sides, selection, library)
        return Plan(arguments, cases, suite_file=suite_file).paired(
            pairs, pairing.cautions(pairs, arguments.sides)
        )
    cases = pairing.with_counterparts(cases, selection)
    if selection.thread_counts:
        cases = _for_each_count(cases, selection.thread_counts, warn)
    return Plan(arguments, cases, suite_file=suite_file)


def _for_each_count(cases: list[Case], counts: tuple[int, ...], warn: Callable[[str], None]) -> list[Case]:
    if max(counts) > (cores := usable_cores()):
        warn(f"this process may use {counted(cores, 'core')}, so {max(counts)} threads have to share them")
    found = (
        dataclasses.replace(case, work=case.work.with_threads(count)) for case in cases for count in counts
    )
    return list({case.id: case for case in found}.values())


def _of_benchmarks(selection: Selection, library: Library) -> list[SuiteCase]:
    """Returns one case for each selected benchmark, where there is no suite."""
    if selection.tag:
        raise UsageError("--tag picks among the cases of a suite. Pass --suite too.")
    found = [description for wanted in selection.op for description in library.matching(wanted)]
    unique = list({(each.source, each.name): each for each in found or library.loaded}.values())
    if not unique and library.functions:
        names = [each.name for each in library.functions]
        raise UsageError(
            "there is no subclass of gluonbench.Benchmark to run. "
            f"Name a function or block with --op: {', '.join(names)}."
        )
    if not unique:
        raise UsageError("nothing is selected. Pass --op NAME, --suite NAME or --load FILE; see --help.")
    names = [description.name for description in unique]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise UsageError(f"two loaded benchmarks are named {twice}. Rename one, or load one at a time.")
    if selection.preset not in (None, "smoke"):
        raise unknown("preset", selection.preset, ["smoke"])
    return [SuiteCase(Case(Work(d, d.smoke_parameters if selection.preset else {})), [], ()) for d in unique]


def in_order_of_variables(cases: Iterable[Case]) -> list[Case]:
    """Groups the cases by their environment variables, since a worker must restart to change those."""
    groups: dict[frozenset[tuple[str, str]], list[Case]] = {frozenset(): []}
    for case in cases:
        groups.setdefault(frozenset(case.work.env.items()), []).append(case)
    return [case for group in groups.values() for case in group]
