"""What a worker reports about a benchmark class, so that the driver can plan cases without MXNet."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Mapping

from gluonbench.common.parameters import GRAD_REQ


@dataclass(frozen=True)
class Description:
    name: str
    default_parameters: dict[str, Any]
    source: str | None = None  # its file, or None for a built-in one
    aliases: list[str] = field(default_factory=list)
    summary: str = ""
    smoke_parameters: dict[str, Any] = field(default_factory=dict)
    warmup: int = 10
    runs: int = 50
    error: str | None = None  # why its constructor could not state its defaults
    stands_for_file: bool = False  # a placeholder for a file that cannot be imported, so the error gets a row
    is_adapted: bool = False  # it wraps a plain function or block, and is no Benchmark subclass
    array_interface: str = "nd"  # or "np", for the arrays of mx.np
    has_blocks: bool = True  # False for an operator, which Gluon cannot fuse
    is_routine: bool = False  # a part of Gluon's Python code, such as an optimizer, and no part of a network
    is_quantized: bool = False  # it computes in int8, whatever its dtype
    # Whether it may call cuBLAS or cuDNN for a matrix product or a convolution. A dictionary means that
    # it does so only with these values of its parameters.
    multiplies_matrices: bool | dict[str, Any] = field(default=False, compare=False)
    # Parameters and environment variables that only cuDNN reads, besides `cudnn_tune` and `cudnn_off`.
    cudnn_settings: list[str] = field(default_factory=list)
    shares_memory: bool = False  # it reuses arrays of earlier cases, so its own peak cannot be measured
    # Parameters that name a file of which the worker keeps a copy in the host's memory.
    cached_files: list[str] = field(default_factory=list)
    # Arguments without a default, which go to MXNet as they are. They depend on its version.
    further: list[str] = field(default_factory=list, compare=False)
    # Other values of its parameters, each to be laid over the smoke preset.
    variants: list[dict[str, Any]] = field(default_factory=list, compare=False)

    @property
    def accepted(self) -> dict[str, Any]:
        """Every parameter that may be set, with its default."""
        further = [key for key in (*self.further, GRAD_REQ) if key not in self.default_parameters]
        return {**self.default_parameters, **dict.fromkeys(further)}

    def multiplies_matrices_with(self, parameters: Mapping[str, Any]) -> bool:
        if isinstance(self.multiplies_matrices, bool):
            return self.multiplies_matrices
        return all(parameters.get(key) == value for key, value in self.multiplies_matrices.items())
