"""`gluonbench run` as a function."""

from __future__ import annotations

import functools
from typing import Any

from gluonbench.cases.plan import make_plan
from gluonbench.commands import targets
from gluonbench.commands.documents import Run
from gluonbench.commands.keywords import outputs_of, with_keywords
from gluonbench.commands.reproducers import folder
from gluonbench.common import messages
from gluonbench.measure.runs.run import carry_out
from gluonbench.options.arguments import Arguments
from gluonbench.results.files.recorder import Recorder


@with_keywords
def run(op: Any = None, **flags: Any) -> Run:
    """Measures benchmarks, given as names, globs, classes, functions or blocks.

    The keywords are the command's flags.
    """
    arguments = Arguments.of("run", {"op": op, **flags})
    outputs = outputs_of(flags, read=[arguments.selection.suite])
    folder.require_usable(arguments.settings.reproducer)
    recorder = Recorder(outputs, flags.get("resume", False))
    with targets.started(arguments) as [target]:
        environment = target.environment()
        describe = functools.partial(target.describe_leniently, timeout=arguments.settings.timeout)
        plan = make_plan(arguments, describe, messages.warn)
        environment.update(target.imported_code(plan.own_files, arguments.settings.timeout))
        with outputs.held():
            document = carry_out(plan, target, environment, recorder)
            if arguments.settings.reproducer is not None:
                with recorder.amending():
                    folder.for_run(document, plan, target)
            return Run(**vars(document))
