"""Runs a user's script in a process of its own, which records its steps."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gluonbench.common import wire
from gluonbench.common.errors import UsageError
from gluonbench.measure.environments.interpreters import Interpreter
from gluonbench.measure.processes.workers import BOOTSTRAP, killed_by
from gluonbench.results.blocks import Recording

_GRACE_S = 5.0  # for the script's own handling of Ctrl-C
_STANDARD_ERROR = 2


@dataclass(frozen=True)
class Script:
    path: Path
    arguments: Sequence[str]
    folder: Path  # for what is recorded

    def run(
        self, interpreter: Interpreter, steps: int | None, with_graphs: bool, with_data: bool
    ) -> str | None:
        """Returns how the process has ended, unless it exited with 0.

        The script keeps the terminal, but prints to standard error, since the report goes to standard output.
        """
        folder = str(self.folder) if with_graphs else None
        order = json.dumps(dict(file=str(self._file), steps=steps, folder=folder, with_data=with_data))
        command = [interpreter.executable, str(BOOTSTRAP), "--script", order, str(self.path), *self.arguments]
        try:
            process = subprocess.Popen(command, stdout=_STANDARD_ERROR, env=interpreter.environment())
        except OSError as error:
            raise UsageError(f"cannot start {interpreter.executable}: {error}") from None
        try:
            code = process.wait()
        except KeyboardInterrupt:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_S)
            raise
        finally:
            process.kill()
            process.wait()
            for pid in self.recording().orphans:  # not before, since a pool would start new ones
                with contextlib.suppress(OSError):
                    os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        return f"it was {killed_by(-code)}" if code < 0 else f"it exited with status {code}" if code else None

    def recording(self) -> Recording:
        """Returns what has been recorded, however the process has ended."""
        return wire.decode(self._file.read_bytes()) if self._file.exists() else Recording()

    @property
    def _file(self) -> Path:
        return self.folder / "recording.json"
