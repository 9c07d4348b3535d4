"""`gluonbench model` as a function."""

from __future__ import annotations

from typing import Any

from gluonbench.cases.models import suite_file
from gluonbench.commands import targets
from gluonbench.commands.documents import Model
from gluonbench.commands.keywords import outputs_of, with_keywords
from gluonbench.commands.model.measuring import carry_out
from gluonbench.options.arguments import Arguments
from gluonbench.results.files.recorder import Recorder


@with_keywords
def model(network: Any, input: Any = None, **flags: Any) -> Model:
    """Times a network whole and layer by layer. The keywords are the command's flags.

    `network` is a name in Gluon's model zoo, an exported symbol file or a HybridBlock. `input` maps the
    name of each input to a shape, an array or a .npy file; for a block, in the order of its arguments.
    """
    arguments = Arguments.of("model", {"input": input, **flags})
    choice = arguments.network
    outputs = outputs_of(flags, read=[network])
    recorder = Recorder(outputs, flags.get("resume", False))
    spared = [network, choice.params, *outputs.formats]
    if choice.save_suite:
        suite_file.require_usable(choice.save_suite, spared)
    with targets.started(arguments) as [target], outputs.held():
        return Model(**vars(carry_out(network, arguments, target, recorder, spared)))
