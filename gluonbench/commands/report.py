"""The command `report`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from gluonbench.commands import documents
from gluonbench.commands.keywords import outputs_of, with_keywords
from gluonbench.common import messages
from gluonbench.common.errors import UsageError
from gluonbench.options.declaration import listed
from gluonbench.results.files import shards, storage
from gluonbench.results.files.storage import Source


@with_keywords
def report(sources: Source | Iterable[Source], **flags: Any) -> Any:
    """Opens a result file, or joins the shards of a run or a check. It needs no MXNet.

    It returns what the command that wrote the file returned. The keywords are the command's flags.
    """
    given = list(sources) if isinstance(sources, Iterator) else listed("sources", sources)
    if not given:
        raise UsageError("there is nothing to report. Name a result file, or all the shards of one.")
    outputs = outputs_of(flags, read=given)
    with outputs.held():
        parts = [storage.named(source, f"result {number}") for number, source in enumerate(given, 1)]
        document = shards.join(parts)
        outputs.save_derived(document)
    if not document.complete:
        gaps = shards.gaps(parts) or [f"{parts[0][0]} is unfinished"]
        messages.say(f"gluonbench: {'; '.join(gaps)}. Measure what is lacking, and report again.")
    return documents.shown(document)
