"""The table that Benchmark.print_benchmark_results() prints, of results that belong to no document."""

from __future__ import annotations

from gluonbench.reports import overview
from gluonbench.reports.formats import terminal
from gluonbench.reports.kinds import run
from gluonbench.results.documents import Run
from gluonbench.results.result import Result


def results_table(results: list[Result]) -> str:
    document = Run(results=results)
    return terminal.block_text(run.cases_of(document, overview.named_results(document)))
