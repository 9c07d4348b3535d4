"""A network as ordinary cases: the whole, and each distinct layer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from gluonbench.common.parameters import plain
from gluonbench.models.reading import Network
from gluonbench.plan.case import Case
from gluonbench.suites.lookup.names import Description

WHOLE, LAYER = "graph.Model", "graph.Layer"


def shared_parameters(network: Network, names: Mapping[str, str]) -> dict[str, Any]:
    """`names` stand for the network's files, in the ids and in a suite."""
    flags = {"positive_weights": network.positive_weights, "run_backward": network.train}
    return {**names, "inputs": network.specs, **{key: True for key, is_set in flags.items() if is_set}}


def make_cases(
    network: Network, names: Mapping[str, str], mode: str, catalog: Sequence[Description]
) -> list[Case]:
    """The whole comes first."""
    whole, layer = (next(each for each in catalog if each.name == name) for name in (WHOLE, LAYER))
    shared = shared_parameters(network, names)
    cases = [Case.of(whole, shared, mode=mode, name="whole model", primary=True)]
    for found in network.layers:
        cases.append(
            Case.of(
                layer,
                {**shared, "layer": found["name"], "repeats": found["repeats"]},
                mode=mode,
                name=found["name"],
                op=found["op"],
                count=found["count"],
                provenance=plain(
                    {key: found[key] for key in ("input_shapes", "weight_shapes", "attributes")}
                ),
            )
        )
    return [case.reading({key: str(path) for key, path in network.files.items()}) for case in cases]
