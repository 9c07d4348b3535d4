"""What every worker does with a request, whichever runtime it has. Needs no MXNet."""

from __future__ import annotations

import gc
import re
import traceback
from typing import Any

from gluonbench.common.errors import Unsupported
from gluonbench.worker.rpc import protocol
from gluonbench.worker.timing.affinity import Affinity


def method_name(request_type: type) -> str:
    """Returns the name of the method that answers a request, such as `take_profile` for `TakeProfile`."""
    return re.sub(r"(?<=.)([A-Z])", r"_\1", request_type.__name__).lower()


class BaseService:
    """Answers each request with the method of that name. It holds one case, from `prepare` to `release`."""

    def __init__(self) -> None:
        self._affinity = Affinity()

    def answer(self, request: protocol.Request[Any]) -> Any:
        """Returns the reply, or a Failure if the request raised."""
        try:
            method = getattr(self, method_name(type(request)), None)
            if method is None:
                raise Unsupported("that takes MXNet, and this side is another runtime")
            return method(request)
        except (Exception, SystemExit) as error:
            return protocol.Failure(*self._recover(request, error), traceback.format_exc())

    def pin(self, request: protocol.Pin) -> int:
        return self._affinity.pin(request.core)

    def release(self, request: protocol.Release) -> None:
        self._affinity.unpin()
        gc.collect()

    def _recover(self, request: protocol.Request[Any], error: BaseException) -> tuple[str, str]:
        """Cleans up after an error, and returns the status and the reason for the case's row."""
        return "unsupported" if isinstance(error, Unsupported) else "failed", " ".join(str(error).split())[
            :400
        ]
