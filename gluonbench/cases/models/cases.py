"""Makes ordinary cases of a network: one for the whole, and one for each distinct layer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from gluonbench.cases.case import Case, Labels
from gluonbench.cases.models.network import Network
from gluonbench.cases.work import Work
from gluonbench.common.description import Description
from gluonbench.common.parameters import plain
from gluonbench.options.arguments import Arguments

WHOLE, LAYER = "graph.Model", "graph.Layer"


def shared_parameters(network: Network, names: Mapping[str, str]) -> dict[str, Any]:
    """Returns the parameters that all its cases have. `names` stand for the network's files."""
    flags = {"positive_weights": network.facts.positive_weights, "run_backward": network.train}
    return {**names, "inputs": network.inputs.specs, **{key: True for key, is_set in flags.items() if is_set}}


def cases_of(network: Network, arguments: Arguments, catalog: Sequence[Description]) -> list[Case]:
    """Returns the whole model first, and then its layers."""
    choice = arguments.network
    is_lowered = any(side.precision for side in arguments.sides)
    mode = arguments.settings.mode or ("static" if is_lowered else "hybrid")  # fusion can be slower in hybrid
    whole, layer = (next(each for each in catalog if each.name == name) for name in (WHOLE, LAYER))
    shared = shared_parameters(network, network.file_names(choice.save_suite))
    located = {key: str(path) for key, path in network.files.items()}
    trained = {**shared, "optimizer": choice.optimizer} if choice.optimizer else shared
    cases = [Case(Work(whole, trained, mode, located=located), Labels("whole model", primary=True))]
    for found in network.facts.layers if choice.layers else ():
        parameters = {**shared, "layer": found["name"], "repeats": found["repeats"]}
        provenance = plain({key: found[key] for key in ("input_shapes", "weight_shapes", "attributes")})
        labels = Labels(found["name"], provenance=provenance, op=found["op"], count=found["count"])
        cases.append(Case(Work(layer, parameters, mode, located=located), labels))
    return cases
