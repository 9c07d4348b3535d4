"""Dense layers, embeddings and dropout."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.references.activations import activate
from gluonbench.worker.values.verification import Moments


def dense(data: Any, weight: Any, bias: Any = None, flatten: bool = True, activation: Any = None) -> Any:
    product = (data.reshape(len(data), -1) if flatten else data) @ weight.T
    return activate(product if bias is None else product + bias, activation)


def embedding(data: Any, weight: Any) -> Any:
    return weight[data.astype(np.int64)]


def dropout(data: Any, p: float, axes: Any) -> Moments | None:
    """Returns None where elements share a mask along `axes`, since only independent ones can be checked."""
    return None if axes not in (None, ()) or p >= 1 else Moments(data, np.square(data) * p / (1 - p))
