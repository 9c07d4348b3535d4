"""One epoch of `training.fit`: SGD with momentum, on BatchNorm and dense layers with tanh."""

from __future__ import annotations

from typing import Any, Dict, Mapping

import numpy as np

RATE, DECAY, MOMENTUM = 0.1, 0.7, 0.8
FIRST_LR_MULT = 0.5
_EPSILON, _NORM_MOMENTUM = 1e-5, 0.9
Weights = Dict[str, Any]


def batches(samples: int, parameters: Mapping[str, Any]) -> list[slice]:
    size = parameters["batch_size"]
    return [slice(start, min(start + size, samples)) for start in range(0, samples, size)]


def fitted(data: Any, label: Any, first_weights: Any, parameters: Mapping[str, Any]) -> list[Any]:
    width, depth, devices = data.shape[1], len(first_weights), parameters["devices"]
    weights = {f"weight{i}": each for i, each in enumerate(first_weights)}
    weights.update({f"bias{i}": np.zeros(width) for i in range(1, depth + 1)})
    weights.update({f"weight{depth}": np.full((width, width), 1 / width)})
    weights.update(gamma=np.ones(width), beta=np.zeros(width))
    momenta = dict.fromkeys(weights, 0.0)
    running = np.array([[np.zeros(width), np.ones(width)]] * devices)  # each device's mean and variance
    for step, rows in enumerate(batches(len(data), parameters)):
        if step == parameters["resume_after"]:
            running[:] = running.mean(axis=0)
        total = dict.fromkeys(weights, 0.0)
        parts = list(enumerate(zip(np.split(data[rows], devices), np.split(label[rows], devices))))
        for device, (samples, labels) in parts * (2 if parameters["accumulate"] else 1):
            hidden = samples @ weights["weight0"].T
            statistics = np.array([hidden.mean(axis=0), hidden.var(axis=0)])
            running[device] = _NORM_MOMENTUM * running[device] + (1 - _NORM_MOMENTUM) * statistics
            for name, gradient in _gradients(weights, depth, samples, labels, statistics).items():
                total[name] += gradient / (rows.stop - rows.start)
        if not step:  # a Trainer begins by sending the first device's arrays to the others
            running[:] = running[0]
        for name in (name for name in weights if not (parameters["freeze_biases"] and "bias" in name)):
            rate = RATE * DECAY**step * (FIRST_LR_MULT if name == "weight0" else 1)
            momenta[name] = MOMENTUM * momenta[name] - rate * total[name]
            weights[name] = weights[name] + momenta[name]
    ends = [weights["weight0"], weights[f"weight{depth}"]]
    return [array for each in running for array in (_layers(weights, depth, data, each)[-1], *ends)]


def _layers(weights: Weights, depth: int, samples: Any, statistics: Any) -> list[Any]:
    """Returns the normalized values, and the outputs of BatchNorm and of each later dense layer."""
    normalized = (samples @ weights["weight0"].T - statistics[0]) / np.sqrt(statistics[1] + _EPSILON)
    found = [normalized, normalized * weights["gamma"] + weights["beta"]]
    for index in range(1, depth + 1):
        found.append(np.tanh(found[-1]) @ weights[f"weight{index}"].T + weights[f"bias{index}"])
    return found


def _gradients(weights: Weights, depth: int, samples: Any, labels: Any, statistics: Any) -> Weights:
    normalized, *outputs = _layers(weights, depth, samples, statistics)
    found, head = {}, (outputs[-1] - labels) / labels.shape[1]
    for index in range(depth, 0, -1):
        activation = np.tanh(outputs[index - 1])
        found[f"weight{index}"], found[f"bias{index}"] = head.T @ activation, head.sum(axis=0)
        head = head @ weights[f"weight{index}"] * (1 - activation**2)
    found["gamma"], found["beta"] = np.sum(head * normalized, axis=0), head.sum(axis=0)
    centered = head - (found["beta"] + normalized * found["gamma"]) / len(samples)
    found["weight0"] = (centered * weights["gamma"] / np.sqrt(statistics[1] + _EPSILON)).T @ samples
    return found
