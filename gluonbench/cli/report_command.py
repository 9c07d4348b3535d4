"""Renders a saved result again, or joins the shards of a run or a check into one. Needs no MXNet."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any

from gluonbench.cli import printing
from gluonbench.commands.keywords import outputs_of
from gluonbench.common import messages

USAGE = "FILE.json ... [options]"
EXAMPLES = """\
  gluonbench report run.json --output run.html run.csv
  gluonbench report shard-*.json --output check.json --format markdown >> "$GITHUB_STEP_SUMMARY"
"""


def add_own_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="FILE.json", help="one result, or all shards of one")


def execute(sources: Sequence[str], format: str = "table", **flags: Any) -> int:
    from gluonbench.results.files import shards, storage

    outputs = outputs_of(flags, read=sources)
    with outputs.held():
        parts = [(source, storage.load(source)) for source in sources]
        document = shards.join(parts)
        outputs.save_derived(document)
    status = printing.show(document, format)
    if document.complete:
        return status
    # A lost shard must not let a release pass.
    gaps = shards.gaps(parts) or [f"{sources[0]} is unfinished"]
    messages.say(f"gluonbench: {'; '.join(gaps)}. Measure what is lacking, and report again.")
    return status or 2
