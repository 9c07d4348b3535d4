"""Whether two sides draw a random result from one distribution.

Each side sums up 16 independent draws by a few traits. The sides differ if all 16 of one lie beyond all 16
of the other. By chance that happens 2 times in C(32, 16), which is 600 million, whatever the distribution,
and however the elements of one draw depend on each other.
"""

from __future__ import annotations

from typing import Any, Callable, Mapping, TypeVar

import numpy as np

from gluonbench.common.tolerance import rms

Key = TypeVar("Key")

_LEAST_SHIFT = 1e-3  # of a trait
_DRAWS = 16
_ELEMENTS_A_DRAW, _MOST_STEPS_A_DRAW = 4000, 16  # a draw of a small result is the mean of several steps
_MOST_ELEMENTS = 100_000
_FIRST_SEED = 100
_ODDITIES = 3  # the first traits
_TRAITS = (
    *(f"share of {name}" for name in ("NaN", "infinity", "minus infinity")),
    "share of zeros",
    "mean",
    "mean magnitude",
    "standard deviation",
    "likeness to the baseline's draw",
)


def draws(step: Callable[[int], Mapping[Key, Any]], examples: Mapping[Key, Any]) -> dict[Key, Any]:
    """For each result a row of traits for each draw. `examples` are one draw of the baseline's."""
    if not examples:
        return {}
    smallest = max(1, min(example.size for example in examples.values()))
    steps = min(max(1, _ELEMENTS_A_DRAW // smallest), _MOST_STEPS_A_DRAW)
    thinned = {key: _thinned(example) for key, example in examples.items()}
    scales = {key: rms(example) or 1.0 for key, example in thinned.items()}
    rows: dict[Key, list[Any]] = {key: [] for key in examples}
    for seed in range(_FIRST_SEED, _FIRST_SEED + _DRAWS * steps):
        effects = step(seed)
        for key, example in thinned.items():
            whole = effects.get(key, np.zeros(example.shape))
            rows[key].append(
                [*_oddities(whole), *_traits(_thinned(whole) / scales[key], example / scales[key])]
            )
    return {key: np.reshape(found, (_DRAWS, steps, -1)).mean(axis=1) for key, found in rows.items()}


def departure(ours: Any, theirs: Any, tolerance: float) -> str | None:
    """How the candidate's draws depart from the baseline's. Traits that no seed moves get a tolerance."""
    gaps = np.maximum(ours.min(axis=0) - theirs.max(axis=0), theirs.min(axis=0) - ours.max(axis=0))
    shifts = np.sort(np.abs(ours - theirs), axis=0)
    # With one generator the draws pair up, and then a far smaller shift shows, by being the same in all.
    is_steady = (np.abs(np.sign(ours - theirs).sum(axis=0)) == _DRAWS) & (shifts[0] > shifts[-1] / 2)
    margins = np.array([0] * _ODDITIES + [max(tolerance, _LEAST_SHIFT)] * (len(_TRAITS) - _ODDITIES))
    departs = (gaps > margins) | (is_steady & (shifts[0] > margins))
    for trait, is_off, now, was in zip(_TRAITS, departs, ours.mean(axis=0), theirs.mean(axis=0)):
        if is_off:
            unit = "" if trait.startswith("share") else ", relative to the size of the baseline's values"
            return f"its {trait} is {now:.4g}, and in the baseline {was:.4g}{unit}"
    if len(np.unique(ours, axis=0)) == 1 and len(np.unique(theirs, axis=0)) == _DRAWS:
        return "the candidate gives the same values for every seed"
    return None


def _thinned(array: Any) -> Any:
    flat = array.reshape(-1)
    return np.asarray(flat[:: (flat.size // _MOST_ELEMENTS) | 1], np.float64)


def _oddities(whole: Any) -> list[float]:
    if np.isfinite(whole).all():
        return [0.0] * _ODDITIES
    return [float(np.mean(test(whole))) for test in (np.isnan, np.isposinf, np.isneginf)]


def _traits(values: Any, example: Any) -> list[float]:
    if not values.size:
        return [0.0] * (len(_TRAITS) - _ODDITIES)
    finite = np.where(np.isfinite(values), values, 0.0)
    likeness = np.mean(finite * np.nan_to_num(example, False, 0, 0, 0)) if values.size == example.size else 0
    zeros = np.mean(np.abs(values) < 1e-6)  # one build rounds to zero where another does not
    return [zeros, finite.mean(), np.abs(finite).mean(), finite.std(), likeness]
