"""The command `compare`."""

from __future__ import annotations

from typing import Any

from gluonbench.commands import documents
from gluonbench.commands.keywords import outputs_of, with_keywords
from gluonbench.common.errors import UsageError
from gluonbench.judge import accept_file, saved_runs
from gluonbench.options.settings import Settings
from gluonbench.results.files import storage
from gluonbench.results.files.storage import Source


@with_keywords
def compare(old: Source, new: Source, **flags: Any) -> documents.Check:
    """Judges two finished runs, each a result file or what `run` or `model` returned.

    That is weaker evidence than `check`, which measures in turns. The keywords are the command's flags.
    """
    settings = Settings.of("compare", flags)
    outputs = outputs_of(flags, read=[old, new, settings.accept])
    with outputs.held():
        accepted = accept_file.read(settings.accept)
        check = saved_runs.compare_saved(_run_in(old, "old"), _run_in(new, "new"), settings)
        for comparison in check.comparisons:
            accept_file.apply(accepted, comparison, settings.threshold)
        check.warnings += accept_file.unneeded(accepted, check)
        outputs.save_derived(check)
    return documents.Check(**vars(check))


def _run_in(source: Source, age: str) -> saved_runs.Saved:
    name, saved = storage.named(source, f"the {age} result")
    if not isinstance(saved, saved_runs.Saved):
        raise UsageError(f"{name} holds a {saved.kind}, not a run. `gluonbench report` shows it.")
    return saved
