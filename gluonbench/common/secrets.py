"""What may be written to a file that is shared: known variables, and URLs without credentials."""

from __future__ import annotations

import hashlib
import re
from typing import Mapping

HIDDEN = "<hidden>"
_ALLOWED = re.compile(
    r"(MXNET|OMP|GOMP|KMP|MKL|MKLDNN|DNNL|ONEDNN|OPENBLAS|MALLOC|CUDNN)_\w+"
    r"|CUDA_(VISIBLE_DEVICES|LAUNCH_BLOCKING|DEVICE_ORDER)|NVIDIA_TF32_OVERRIDE|LD_PRELOAD|GLIBC_TUNABLES"
)
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|KEY(_|$)")
_SWITCH = re.compile(r"\d{0,3}|true|false|on|off", re.IGNORECASE)


def without_credentials(text: str) -> str:
    """Drops the user, password and query of every URL in `text`."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1", text)


def relevant_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: without_credentials(environment[name]) for name in sorted(environment) if _is_allowed(name)}


def masked(variables: Mapping[str, str]) -> dict[str, str]:
    """Variables that the user set for a case or a side: every name, and the values known to be harmless."""
    return {
        name: without_credentials(value) if _is_allowed(name) or _is_switch(name, value) else HIDDEN
        for name, value in variables.items()
    }


def marks(variables: Mapping[str, str]) -> dict[str, str]:
    """For hidden values that may steer speed: enough of a digest to notice a change, too little to read."""
    return {
        name: hashlib.sha256(ascii((name, variables[name])).encode()).hexdigest()[:4]
        for name, shown in masked(variables).items()
        if shown == HIDDEN and not _SECRET_NAME.search(name.upper())
    }


def _is_allowed(name: str) -> bool:
    return bool(_ALLOWED.fullmatch(name)) and not _SECRET_NAME.search(name.upper())


def _is_switch(name: str, value: str) -> bool:
    return bool(_SWITCH.fullmatch(value)) and not _SECRET_NAME.search(name.upper())
