"""A network as ordinary cases: the whole, and each distinct layer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from gluonbench.cases.case import Case, Labels
from gluonbench.cases.models.reading import Network
from gluonbench.cases.work import Work
from gluonbench.common.description import Description
from gluonbench.common.parameters import plain

WHOLE, LAYER = "graph.Model", "graph.Layer"


def shared_parameters(network: Network, names: Mapping[str, str]) -> dict[str, Any]:
    """`names` stand for the network's files, in the ids and in a suite."""
    flags = {"positive_weights": network.facts.positive_weights, "run_backward": network.train}
    return {**names, "inputs": network.inputs.specs, **{key: True for key, is_set in flags.items() if is_set}}


def make_cases(
    network: Network,
    names: Mapping[str, str],
    mode: str,
    catalog: Sequence[Description],
    optimizer: str | None = None,
) -> list[Case]:
    """The whole comes first."""
    whole, layer = (next(each for each in catalog if each.name == name) for name in (WHOLE, LAYER))
    shared = shared_parameters(network, names)
    located = {key: str(path) for key, path in network.files.items()}
    trained = {**shared, "optimizer": optimizer} if optimizer else shared
    cases = [Case(Work(whole, trained, mode, located=located), Labels("whole model", primary=True))]
    for found in network.facts.layers:
        parameters = {**shared, "layer": found["name"], "repeats": found["repeats"]}
        provenance = plain({key: found[key] for key in ("input_shapes", "weight_shapes", "attributes")})
        labels = Labels(found["name"], provenance=provenance, op=found["op"], count=found["count"])
        cases.append(Case(Work(layer, parameters, mode, located=located), labels))
    return cases
