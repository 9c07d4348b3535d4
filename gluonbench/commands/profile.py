"""The command `profile`, which finds out where a user's script spends its time."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gluonbench.cases.models import suite_file
from gluonbench.commands import documents, targets
from gluonbench.commands.keywords import outputs_of, with_keywords
from gluonbench.common import messages
from gluonbench.common.errors import UsageError
from gluonbench.measure.environments import machine
from gluonbench.measure.processes.script import Script
from gluonbench.options.arguments import Arguments
from gluonbench.options.declaration import listed
from gluonbench.results.blocks import BACKWARD, FORWARD, Recording
from gluonbench.results.files import storage
from gluonbench.results.files.recorder import Interrupted
from gluonbench.results.script_profile import ScriptProfile


@with_keywords
def profile(
    script: str | os.PathLike[str], args: Sequence[Any] = (), **flags: Any
) -> documents.ScriptProfile:
    """Runs a script as it is, and times its steps and its blocks. The keywords are the command's flags.

    `args` are the script's own arguments.
    """
    arguments, path = Arguments.of("profile", flags), Path(script)
    suite, with_data = arguments.network.save_suite, arguments.network.suite_data
    if not path.is_file():
        raise UsageError(f"there is no script {path}. Name the Python file that trains or runs your network.")
    outputs = outputs_of(flags, read=[path])
    if suite:
        suite_file.require_new(suite)
        storage.require_spared("--save-suite", [suite], [path], outputs.formats)
    [interpreter] = targets.interpreters_of(arguments)
    with outputs.held(), tempfile.TemporaryDirectory(prefix="gluonbench-") as folder:
        own = Script(path, [str(each) for each in listed("args", args)], Path(folder))
        try:
            ending = own.run(interpreter, arguments.network.steps, bool(suite), with_data)
        except KeyboardInterrupt:
            document = _document(path, own.recording(), None, interpreter.label)
            document.complete, document.script_error = False, None
            outputs.save(document, spared=outputs.existing())
            raise Interrupted(document, can_resume=False) from None
        recording = own.recording()
        document = _document(path, recording, ending, interpreter.label)
        try:
            if suite and document.blocks:
                _save_suite(suite, document, recording)
        finally:
            outputs.save(document, spared=() if document.steps else outputs.existing())
    return documents.ScriptProfile(**vars(document))


def _document(path: Path, recording: Recording, ending: str | None, label: str) -> ScriptProfile:
    """`ending` says how the process has ended, if not well."""
    facts = recording.installation
    document = ScriptProfile(
        environment=machine.environment_record(facts, label, recording.ctx, None) if facts else {},
        complete=recording.is_complete or not recording.steps,
        warnings=recording.warnings,
        name=path.name,
        steps=recording.steps,
        step_s=recording.step_s,
        overlap_s=recording.overlap_s,
        is_training=recording.is_training,
        blocks=recording.breakdown.blocks,
        script_error=recording.error if recording.has_ended else ending,
        notes=recording.breakdown.notes,
    )
    if not document.complete and not document.script_error:
        cause = ending if recording.has_ended else "it left through os._exit. Try --steps"
        document.warnings.append(f"the process ended before all blocks were timed: {cause}")
    return document


def _save_suite(suite: Path, document: ScriptProfile, recording: Recording) -> None:
    graphs = recording.breakdown.graphs
    roots = [block for block in document.blocks if not block.path]
    # The forward passes were timed both in the script and alone, which shows how the machine's speed changed.
    is_whole = not any(root.reason for root in roots)
    speed = recording.in_blocks_s / sum(root.forward_s for root in roots) if is_whole else 1
    computing_s = (document.step_s[FORWARD] + document.step_s[BACKWARD]) / speed
    whole_s = max(computing_s, sum(root.total_s for root in roots))
    document.suite_share = min(1.0, sum(graph.seconds for graph in graphs) / whole_s)
    if graphs:
        suite_file.save_graphs(suite, document.name, graphs, document.suite_share)
        messages.note(f"wrote the suite {suite}")
    else:
        document.warnings.append(f"{suite} was not written, since no block has a graph")
