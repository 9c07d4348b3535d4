"""Judges two saved runs. That is weaker evidence than `check`, which measures in turns."""

from __future__ import annotations

import argparse
from typing import Any

from gluonbench.cli import judging
from gluonbench.commands.keywords import outputs_of
from gluonbench.common.errors import UsageError
from gluonbench.options.settings import Settings

USAGE = "OLD.json NEW.json [options]"
EXAMPLES = """\
  gluonbench --suite release --processes 10 --output old.json
  gluonbench compare old.json new.json --threshold 20
"""


def add_own_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD.json", help="the baseline, from `run` or `model`")
    parser.add_argument("new", metavar="NEW.json", help="the candidate")


def execute(old: str, new: str, format: str = "table", bisect: bool = False, **flags: Any) -> int:
    from gluonbench.judge import accept_file, saved_runs
    from gluonbench.results.files import storage

    settings = Settings.of("compare", flags)
    outputs = outputs_of(flags, read=[old, new, settings.accept])
    with outputs.held():
        accepted, runs = accept_file.read(settings.accept), []
        for path in (old, new):
            saved = storage.load(path)
            if not isinstance(saved, saved_runs.Saved):
                raise UsageError(f"{path} holds a check, not a run. `gluonbench report {path}` shows it.")
            runs.append(saved)
        check = saved_runs.compare_saved(runs[0], runs[1], settings)
        for comparison in check.comparisons:
            accept_file.apply(accepted, comparison, settings.threshold)
        check.warnings += accept_file.unneeded(accepted, check)
        outputs.save_derived(check)
    return judging.show(check, format, bisect)
