"""Judges two saved runs. That is weaker evidence than `check`, which measures in turns."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from gluonbench.cli import judging, options
from gluonbench.common.errors import UsageError
from gluonbench.results.comparison import DEFAULT_THRESHOLD

USAGE = "OLD.json NEW.json [options]"
EXAMPLES = """\
  gluonbench --suite release --processes 10 --output old.json
  gluonbench compare old.json new.json --threshold 20
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD.json", help="the baseline, from `run` or `model`")
    parser.add_argument("new", metavar="NEW.json", help="the candidate")
    judging.add_arguments(parser)
    options.add_output(parser, resume=False)


def execute(
    old: str,
    new: str,
    format: str,
    strict: bool,
    bisect: bool,
    threshold: float = DEFAULT_THRESHOLD,
    accept: str | None = None,
    output: Sequence[str] = (),
) -> int:
    from pathlib import Path

    from gluonbench.checks import accept_file, saved_runs
    from gluonbench.common.checks import require_positive
    from gluonbench.store import files
    from gluonbench.store.recorder import Recorder

    require_positive("threshold", threshold)
    for path in output:
        if Path(path).resolve() in (Path(old).resolve(), Path(new).resolve()):
            raise UsageError(
                f"--output {path} would overwrite a run that is being compared. Name another file."
            )
    recorder, accepted, runs = Recorder(output), accept_file.read(accept), []
    for path in (old, new):
        saved = files.load(path)
        if not isinstance(saved, saved_runs.Saved):
            raise UsageError(f"{path} holds a check, not a run. `gluonbench report {path}` shows it.")
        runs.append(saved)
    check = saved_runs.compare_saved(runs[0], runs[1], threshold, strict)
    accept_file.apply(accepted, check)
    recorder.save(check)
    return judging.show(check, format, bisect)
