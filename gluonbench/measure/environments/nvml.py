"""Reads a card's driver version and clock through NVML, NVIDIA's management library, if that is there."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

_STEADY = 1.05  # the most that the highest clock may be of the lowest
# nvmlClocksEventReasons, from nvml.h. Being idle, or set to a clock, is no throttling.
_THROTTLES = {
    0x4: "its power limit",
    0x8: "its hardware",
    0x20: "heat",
    0x40: "heat",
    0x80: "its power supply",
}


@functools.cache
def _library() -> Any:
    import pynvml

    pynvml.nvmlInit()
    return pynvml


def _query(question: Callable[[Any], Any]) -> Any:
    """Returns the answer to a question put to pynvml, or None if NVML is missing or fails."""
    import pynvml

    try:
        return question(_library())
    except pynvml.NVMLError:
        return None


def driver_version() -> str | None:
    version = _query(lambda nvml: nvml.nvmlSystemGetDriverVersion())
    return version.decode() if isinstance(version, bytes) else version


class ClockWatch:
    """Collects a card's clock and its reasons for throttling. Call `read` after each batch of samples.

    The card is named by its PCI bus, since CUDA and NVML number the cards differently. Without a bus, the
    watch does nothing.
    """

    def __init__(self, bus: str | None) -> None:
        self._card = bus and _query(lambda nvml: nvml.nvmlDeviceGetHandleByPciBusId(bus.encode()))
        self._clocks: list[int] = []
        self._throttles = 0

    def read(self) -> None:
        if not self._card:
            return
        if clock := _query(lambda nvml: nvml.nvmlDeviceGetClockInfo(self._card, nvml.NVML_CLOCK_SM)):
            self._clocks.append(clock)
        if reasons := _query(lambda nvml: nvml.nvmlDeviceGetCurrentClocksThrottleReasons(self._card)):
            self._throttles |= reasons

    @property
    def range_mhz(self) -> list[int]:
        return [min(self._clocks), max(self._clocks)] if self._clocks else []

    def notes(self) -> list[str]:
        causes = dict.fromkeys(cause for bit, cause in _THROTTLES.items() if self._throttles & bit)
        found = [f"the GPU was slowed down by {cause}" for cause in causes]
        if self._clocks and max(self._clocks) > _STEADY * min(self._clocks):
            found.append("the GPU's clock moved by more than 5%; `nvidia-smi --lock-gpu-clocks` holds it")
        return found
