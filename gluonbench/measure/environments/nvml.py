"""What NVIDIA's management library knows of a card. Without that library, nothing is known."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

_STEADY = 1.05  # the highest clock over the lowest
# nvmlClocksEventReasons, from nvml.h. Being idle, or set to a clock, is no throttling.
_THROTTLES = {
    0x4: "its power limit",
    0x8: "its hardware",
    0x20: "heat",
    0x40: "heat",
    0x80: "its power supply",
}


@functools.cache
def _started() -> Any:
    import pynvml

    pynvml.nvmlInit()
    return pynvml


def _asked(question: Callable[[Any], Any]) -> Any:
    import pynvml

    try:
        return question(_started())
    except pynvml.NVMLError:
        return None


def driver_version() -> str | None:
    version = _asked(lambda nvml: nvml.nvmlSystemGetDriverVersion())
    return version.decode() if isinstance(version, bytes) else version


class ClockWatch:
    """Read it after each batch of samples. A card is known by its bus, since CUDA numbers them otherwise."""

    def __init__(self, bus: str | None) -> None:
        self._card = bus and _asked(lambda nvml: nvml.nvmlDeviceGetHandleByPciBusId(bus.encode()))
        self._clocks: list[int] = []
        self._throttles = 0

    def read(self) -> None:
        if self._card:
            clock = _asked(lambda nvml: nvml.nvmlDeviceGetClockInfo(self._card, nvml.NVML_CLOCK_SM))
            self._clocks += [clock] * bool(clock)
            self._throttles |= (
                _asked(lambda nvml: nvml.nvmlDeviceGetCurrentClocksThrottleReasons(self._card)) or 0
            )

    @property
    def range_mhz(self) -> list[int]:
        return [min(self._clocks), max(self._clocks)] if self._clocks else []

    def notes(self) -> list[str]:
        causes = dict.fromkeys(cause for bit, cause in _THROTTLES.items() if self._throttles & bit)
        found = [f"the GPU was slowed down by {cause}" for cause in causes]
        if self._clocks and max(self._clocks) > _STEADY * min(self._clocks):
            found.append("the GPU's clock moved by more than 5%; `nvidia-smi --lock-gpu-clocks` holds it")
        return found
