"""Sends requests to a worker. That is a process of its own, or this one for classes that have no file."""

from __future__ import annotations

import abc
import contextlib
import math
import os
import queue
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gluonbench.common import messages, wire
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.common.units import seconds
from gluonbench.measure.processes.deadline import DEFAULT_TIMEOUT_S
from gluonbench.measure.processes.orphan_guard import OrphanGuard
from gluonbench.worker.rpc.protocol import Failure, Prepare, Release, Reply, Request
from gluonbench.worker.runtimes.installation import Installation, inspect

BOOTSTRAP = Path(__file__).parents[2] / "worker" / "rpc" / "bootstrap.py"
_POLL_EVERY_S = 1.0
_ABORT_MESSAGE = re.compile(r"what\(\)|corrupt|free\(\)|malloc\(\)")  # from C++ or glibc
_SIGNAL_HINTS = {
    "SIGFPE": "an integer division by zero",
    "SIGSEGV": "an invalid memory access",
    "SIGBUS": "an invalid memory access",
    "SIGILL": "an instruction that this processor lacks",
    "SIGKILL": "from outside, or for lack of memory",
}


def killed_by(number: int, last_words: Sequence[str] = ()) -> str:
    name = next((known.name for known in signal.Signals if known == number), f"signal {number}")
    hint = _SIGNAL_HINTS.get(name) or (last_words[-1] if last_words else None)
    return f"killed by {name} ({hint})" if hint else f"killed by {name}"


class Worker(abc.ABC):
    alive = True
    has_served = False  # it has been asked to prepare a case
    has_failed = False  # at a request since the last `Release`

    @abc.abstractmethod
    def facts(self) -> Installation:
        """Waits until the worker has started, and returns what it found installed."""

    @abc.abstractmethod
    def _exchange(self, request: Request[Any], timeout: float | None) -> Any: ...

    def ask(self, request: Request[Reply], timeout: float | None = None) -> Reply:
        """Returns the reply. Raises CaseError if the request fails, crashes or hangs."""
        self.has_served = self.has_served or isinstance(request, Prepare)
        reply = self._exchange(request, timeout)
        if not isinstance(reply, Failure):
            self.has_failed = self.has_failed and not isinstance(request, Release)
            return reply
        self.has_failed = self.has_failed or reply.status != "skipped"
        if messages.debugging():
            messages.say(reply.traceback)
        raise CaseError(reply.status, reply.reason)

    def pause(self) -> None:  # noqa: B027 (optional)
        """Keeps idle threads from spinning on the cores until the next request."""

    def stop(self) -> None:
        self.alive = False


class LocalWorker(Worker):
    """Answers requests in this process. It cannot time out, and a crash ends the whole program."""

    def __init__(self, classes: Mapping[str, Any], ctx: str) -> None:
        self._facts = inspect(ctx)
        self._classes = classes
        self._service: Any = None

    def facts(self) -> Installation:
        return self._facts

    def _exchange(self, request: Request[Any], timeout: float | None) -> Any:
        from gluonbench.worker.rpc.service import Service  # imported late, because it loads MXNet

        self._service = self._service or Service(self._classes)
        return self._service.answer(request)


class ProcessWorker(Worker):
    """A child process that reads requests from its standard input, and answers each with one line."""

    def __init__(
        self, executable: str, environment: Mapping[str, str], ctx: str, runtime: str = "mxnet"
    ) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the process)
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._facts: Installation | None = None
        self._paused = False
        self._orphan_guard = OrphanGuard()
        try:
            self._process = subprocess.Popen(
                [executable, str(BOOTSTRAP), str(os.getpid()), ctx, runtime],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if messages.debugging() else self._log,
                env={**environment, "GLUONBENCH_WORKER": "1"},
                start_new_session=True,  # so Ctrl-C reaches only the driver, which saves the results first
                pass_fds=self._orphan_guard.worker_fds,
            )
        except (OSError, ValueError) as error:
            self._orphan_guard.close()
            self._log.close()
            raise UsageError(f"cannot start {executable}: {error}") from None
        self._orphan_guard.arm(self._process.pid)
        threading.Thread(target=self._read_lines, daemon=True).start()

    def _read_lines(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as pipe:
            if wire.GREETING in pipe:  # skips whatever was printed before the greeting
                for line in pipe:
                    if line.endswith(b"\n"):
                        self._lines.put(line)
        self._lines.put(None)

    def facts(self) -> Installation:
        if self._facts is None:
            self._facts = self._receive(DEFAULT_TIMEOUT_S)
        assert self._facts is not None
        return self._facts

    def _exchange(self, request: Request[Any], timeout: float | None) -> Any:
        if not self.alive:
            raise CaseError("crashed", "the worker is gone")
        self.facts()
        if self._paused:
            self._paused = False
            self._signal("SIGCONT")
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):  # it has died, and the missing reply will say how
            self._process.stdin.write(wire.encode(request))
            self._process.stdin.flush()
        return self._receive(timeout)

    def _receive(self, timeout: float | None) -> Any:
        line = self._next_line(timeout)
        if line is None:
            reason = self._cause_of_death()
            self.stop()
            raise CaseError("crashed", reason)
        return wire.decode(line)

    def _next_line(self, timeout: float | None) -> bytes | None:
        """Returns the worker's next line, or None once it is dead.

        The process is polled too, because its pipe stays open for as long as a child of it lives.
        """
        end = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            was_dead = self._process.poll() is not None
            with contextlib.suppress(queue.Empty):
                return self._lines.get(timeout=max(0, min(_POLL_EVERY_S, end - time.monotonic())))
            if was_dead:
                return None
            if time.monotonic() >= end:
                self.stop()
                raise CaseError("timeout", f"no answer in {seconds(timeout or 0)}")

    def _cause_of_death(self) -> str:
        try:
            code = self._process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            return "the worker closed its pipe"
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 4096))
        lines = self._log.read().decode(errors="replace").splitlines()
        if code >= 0:
            exited = f"the worker exited with status {code}"
            return f"{exited}: {lines[-1].strip()[:200]}" if lines else exited
        return killed_by(-code, [line.strip()[:200] for line in lines if _ABORT_MESSAGE.search(line)])

    def pause(self) -> None:
        if self.alive and not self._paused:
            self._paused = True
            self._signal("SIGSTOP")

    def stop(self) -> None:
        if not self.alive:
            return
        self.alive = False
        self._signal("SIGKILL")
        self._process.kill()
        self._process.wait()
        self._orphan_guard.close()
        self._log.close()
        with contextlib.suppress(OSError):
            assert self._process.stdin is not None
            self._process.stdin.close()

    def _signal(self, name: str) -> None:
        """Signals the worker's whole group, since it may be behind a wrapper or have started processes."""
        if hasattr(os, "killpg"):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, getattr(signal, name))
