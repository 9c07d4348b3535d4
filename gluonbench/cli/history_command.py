"""Reads saved runs, models and checks in the order they were made, and finds where they changed."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any

from gluonbench.cli import printing
from gluonbench.commands.keywords import outputs_of
from gluonbench.options.settings import Settings

USAGE = "FILE_OR_DIR ... [options]"
EXAMPLES = """\
  gluonbench check --baseline mxnet==1.9.1 --candidate . --label 3f2c1ab --output nights/05-17.json
  gluonbench history nights --output history.html --fail-within 7 --accept accepted.yaml
"""


def add_own_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="FILE_OR_DIR", help="result files, or folders of them")


def execute(sources: Sequence[str], format: str = "table", **flags: Any) -> int:
    from gluonbench.judge import accept_file
    from gluonbench.judge.history import nights
    from gluonbench.judge.history.analysis import history_of

    settings = Settings.of("history", flags)
    outputs = outputs_of(flags, read=[*sources, settings.accept])
    with outputs.held():
        accepted = accept_file.read(settings.accept)
        history = history_of(nights.read(sources, spared=outputs.formats), settings, accepted)
        outputs.save_derived(history)
    return printing.show(history, format)
