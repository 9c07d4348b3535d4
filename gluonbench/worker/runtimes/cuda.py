"""Queries NVIDIA's driver directly, which works even where MXNet cannot use the GPU. Needs no MXNet."""

from __future__ import annotations

import contextlib
import ctypes
import os
from typing import Any, Callable

from gluonbench.common.errors import Unsupported

_L2_CACHE_SIZE, _CAPABILITY_MAJOR, _CAPABILITY_MINOR = 38, 75, 76  # CUdevice_attribute, from cuda.h


def _driver() -> Any:
    return ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")


def _number(function: Callable[..., int], *arguments: Any) -> int:
    found = ctypes.c_int(0)
    function(ctypes.byref(found), *arguments)
    return found.value


def _text(function: Callable[..., int], device: int) -> str:
    found = ctypes.create_string_buffer(256)
    function(found, len(found), device)
    return found.value.decode(errors="replace")


def _dotted(version: int) -> str:
    """Returns "11.2" for CUDA's version number 11020."""
    return f"{version // 1000}.{version % 1000 // 10}"


def cuda_devices() -> dict[str, Any]:
    try:
        cuda = _driver()
    except OSError:
        return {"driver": False, "gpus": []}
    gpus = []
    for index in range(_number(cuda.cuDeviceGetCount) if cuda.cuInit(0) == 0 else 0):
        device = _number(cuda.cuDeviceGet, index)
        cache_bytes, *capability = (
            _number(cuda.cuDeviceGetAttribute, attribute, device)
            for attribute in (_L2_CACHE_SIZE, _CAPABILITY_MAJOR, _CAPABILITY_MINOR)
        )
        name, bus = _text(cuda.cuDeviceGetName, device), _text(cuda.cuDeviceGetPCIBusId, device)
        gpus.append({"name": name, "capability": capability, "cache_bytes": cache_bytes, "bus": bus})
    return {"driver": True, "gpus": gpus, "newest_cuda": _dotted(_number(cuda.cuDriverGetVersion))}


def library_versions(mxnet_library: Any) -> dict[str, str]:
    """Returns the versions of the CUDA libraries that MXNet has loaded, except those linked statically."""
    found = {}
    with contextlib.suppress(AttributeError):
        found["cuda"] = _dotted(_number(mxnet_library.cudaRuntimeGetVersion))
    with contextlib.suppress(AttributeError):
        version = mxnet_library.cudnnGetVersion()
        major, rest = divmod(version, 10000 if version >= 90000 else 1000)
        found["cudnn"] = f"{major}.{rest // 100}.{rest % 100}"
    with contextlib.suppress(AttributeError):
        major_part, minor_part = ctypes.c_int(0), ctypes.c_int(0)
        mxnet_library.nvrtcVersion(ctypes.byref(major_part), ctypes.byref(minor_part))
        found["nvrtc"] = f"{major_part.value}.{minor_part.value}"
    return {name: version for name, version in found.items() if version != "0.0"}


def synchronizer(index: int) -> Callable[[], None]:
    """Returns a function that waits for all streams of the device's primary context, which MXNet uses."""
    cuda, context = _driver(), ctypes.c_void_p()
    if cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(
        ctypes.byref(context), _number(cuda.cuDeviceGet, index)
    ):
        raise Unsupported("this engine does not wait for the GPU, and the driver would not either")

    def synchronize() -> None:
        error = cuda.cuCtxSetCurrent(context) or cuda.cuCtxSynchronize()
        if error:
            raise RuntimeError(f"the GPU failed with CUDA error {error}")

    return synchronize
