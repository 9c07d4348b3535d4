"""`gluonbench capacity` as a function."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from gluonbench.api import targets
from gluonbench.api.documents import Capacity
from gluonbench.api.keywords import outputs_of, with_keywords
from gluonbench.models.capacity import carry_out
from gluonbench.plan.arguments import Arguments
from gluonbench.store.recorder import Recorder


@with_keywords
def capacity(network: Any, input: Any = None, **flags: Any) -> Capacity:
    """Finds the batch size, processes and threads that serve a network best. The keywords are the flags."""
    arguments = Arguments.of("capacity", {"input": input, **flags})
    outputs = outputs_of(flags, read=[network])
    with targets.started(arguments) as [target], outputs.held(), tempfile.TemporaryDirectory() as folder:
        return Capacity(**vars(carry_out(network, arguments, target, Recorder(outputs), Path(folder))))
