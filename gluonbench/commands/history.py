"""The command `history`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from gluonbench.commands import documents
from gluonbench.commands.keywords import outputs_of, with_keywords
from gluonbench.common.errors import UsageError
from gluonbench.judge import accept_file
from gluonbench.judge.history import nights
from gluonbench.judge.history.analysis import history_of
from gluonbench.options.declaration import listed
from gluonbench.options.settings import Settings


@with_keywords
def history(
    sources: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], **flags: Any
) -> documents.History:
    """Reads result files, or folders of them, and finds the nights on which they changed.

    The keywords are the command's flags.
    """
    settings, paths = Settings.of("history", flags), listed("sources", sources)
    if not paths or not all(isinstance(each, str | os.PathLike) for each in paths):
        raise UsageError("a history is made of saved results. Name their files, or a folder of them.")
    outputs = outputs_of(flags, read=[*paths, settings.accept])
    with outputs.held():
        accepted = accept_file.read(settings.accept)
        found = history_of(nights.read(paths, spared=outputs.formats), settings, accepted)
        outputs.save_derived(found)
    return documents.History(**vars(found))
