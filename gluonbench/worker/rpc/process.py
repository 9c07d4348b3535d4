"""The main loop of a worker process: reports its installation, and then answers requests."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import signal
import sys
import threading
import time
from typing import IO, Any

from gluonbench.common import wire
from gluonbench.worker.rpc import protocol  # noqa: F401 (registers the records with wire)
from gluonbench.worker.runtimes import installation


def serve(requests: IO[bytes], replies: IO[bytes], driver_pid: int) -> None:
    def send(message: bytes) -> None:
        with contextlib.suppress(Exception):  # a benchmark may have closed it, or the disk be full
            sys.stdout.flush()
        replies.write(message)
        replies.flush()

    _exit_with_driver(driver_pid)
    _prepare_for_crashes()
    send(b"\n" + wire.GREETING)
    ctx, runtime = sys.argv[2:]
    facts = installation.inspect(ctx, runtime)
    if facts.import_error is not None:
        send(wire.encode(facts))
        return

    service = _service(runtime, facts)
    # MXNet's handlers turn these into a plain exit, which would hide the cause from the driver.
    for name in ("SIGSEGV", "SIGFPE", "SIGBUS"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_DFL)
    gc.freeze()  # a full collection between cases then skips the imported modules
    gc.enable()
    send(wire.encode(facts))
    for line in requests:
        send(wire.encode(service.answer(wire.decode(line))))


def _service(runtime: str, facts: installation.Installation) -> Any:
    if runtime != "mxnet":
        from gluonbench.worker.rpc.whole_model_service import WholeModelService

        return WholeModelService(installation.whole_model_runtime(runtime), facts.threads or 1)
    from gluonbench.worker.rpc.service import Service
    from gluonbench.worker.timing import heap

    with contextlib.suppress(Exception):  # the error comes again when a benchmark is asked for
        importlib.import_module("gluonbench.catalog").benchmarks()
    heap.fill_gaps()
    return Service()


def _exit_with_driver(driver_pid: int) -> None:
    """Ends this process when the driver ends, even if it is killed.

    On Linux, measure/processes/orphan_guard.py does that.
    """
    if sys.platform == "linux":
        return
    parent = os.getppid()

    def watch() -> None:
        with contextlib.suppress(ProcessLookupError):
            while os.getppid() == parent:
                if os.name == "posix":
                    os.kill(driver_pid, 0)  # the parent may be a wrapper script
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _prepare_for_crashes() -> None:
    """Turns off core files, and makes this the first process to be killed when memory runs out."""
    with contextlib.suppress(ImportError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
