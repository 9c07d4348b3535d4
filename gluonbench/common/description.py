"""What a worker says about a benchmark class."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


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
    stands_for_file: bool = False  # of a file that cannot be imported, so that the cause gets a row
    is_adapted: bool = False  # from a function or a block, which a file may have only as a helper
    is_quantized: bool = False  # it computes in int8, whatever its dtype
    # Arguments that go to MXNet as they are, if they are given. They depend on its version.
    further: list[str] = field(default_factory=list, compare=False)

    @property
    def accepted(self) -> dict[str, Any]:
        """Every parameter that may be set, with its default."""
        return {**self.default_parameters, **dict.fromkeys(self.further)}
