"""Renders a saved result again, or joins the shards of a run or a check into one. Needs no MXNet."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from gluonbench import report
from gluonbench.cli import options, printing
from gluonbench.common.errors import UsageError

USAGE = "FILE.json ... [options]"
EXAMPLES = """\
  gluonbench report run.json --output run.html run.csv
  gluonbench report shard-*.json --output check.json --format markdown >> "$GITHUB_STEP_SUMMARY"
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="FILE.json", help="one result, or all shards of one")
    options.add_output(parser, resume=False)


def execute(sources: Sequence[str], format: str, output: Sequence[str] = ()) -> int:
    from gluonbench.common import messages
    from gluonbench.store import files, shards

    paths = [Path(name) for name in output]
    for path in paths:
        report.format_of(path)
        files.require_writable(path)
        if any(path.resolve() == Path(source).resolve() for source in sources):
            raise UsageError(f"{path} is both read and written. Name another --output.")
    parts = [(source, files.load(source)) for source in sources]
    document = shards.join(parts)
    for path in paths:
        files.write_atomically(path, report.render(document, report.format_of(path)))
    status = printing.show(document, format)
    if document.complete:
        return status
    # A lost shard must not let a release pass.
    gaps = shards.gaps(parts) or [f"{sources[0]} is unfinished"]
    messages.say(f"gluonbench: {'; '.join(gaps)}. Measure what is lacking, and report again.")
    return status or 2
