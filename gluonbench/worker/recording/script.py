"""Runs a script as Python would, and starts to watch it once it has imported MXNet.

This module imports neither NumPy nor MXNet, since the script may first set variables that they read.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import multiprocessing
import os
import sys
import traceback
import types
from typing import Any, NoReturn

from gluonbench.common import wire
from gluonbench.results.blocks import Recording
from gluonbench.worker.runtimes import importing, installation


def run(order: str, path: str, arguments: list[str]) -> None:
    """`order` is JSON with the arguments of `_Run`."""
    own = _Run(**json.loads(order))
    importing.prepare_on_import(then=own.watch)
    main = types.ModuleType("__main__")
    main.__file__ = os.path.abspath(path)
    sys.modules["gluonbench_main"], sys.modules["__main__"] = sys.modules["__main__"], main
    sys.argv[:] = [path, *arguments]
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    try:
        with open(path, "rb") as file:
            code = compile(file.read(), main.__file__, "exec", dont_inherit=True)
        exec(code, vars(main))
    except SystemExit as ending:
        own.end(f"it called sys.exit({ending.code!r})" if ending.code else None)
        raise
    except BaseException as error:
        own_frames = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(own_frames), own_frames)
        own.end(_described(error, main.__file__), isinstance(error, KeyboardInterrupt))
        sys.exit(1)
    own.end(None)


def _described(error: BaseException, path: str) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    where = f" in line {lines[-1]}" if lines else ""
    message = (str(error).strip().splitlines() or [""])[-1][:300]
    return f"it raised {type(error).__name__}{where}: {message}".rstrip(": ") + importing.advice(error)


class _Run:
    def __init__(self, file: str, steps: int | None, folder: str | None, with_data: bool) -> None:
        """It saves its Recording in `file`, and ends the script after `steps`. Graphs go into `folder`."""
        self._file, self._steps, self._folder, self._with_data = file, steps, folder, with_data
        self._recording, self._pid = Recording(), os.getpid()
        self._watcher: Any = None
        self._is_interrupted = False

    def watch(self) -> None:
        from gluonbench.worker.recording.watcher import Watcher

        self._recording.installation = installation.inspect("cpu")
        self._watcher = Watcher(self._recording, self._save, self._steps, self._stop)
        self._save()
        # So the blocks are timed after the script's threads and its own handlers, and before MXNet's.
        atexit.register(self._finish)

    def end(self, error: str | None, is_interrupted: bool = False) -> None:
        self._recording.error, self._recording.has_ended = error, True
        self._is_interrupted = is_interrupted
        self._save()

    def _finish(self) -> None:
        """Times the blocks. That draws random numbers and moves statistics, so the script must be over."""
        if os.getpid() != self._pid or self._is_interrupted:
            return
        from gluonbench.worker.blocks import breakdown, saving

        recording, step = self._recording, self._watcher.finish()
        if recording.ctx != "cpu":
            recording.installation = installation.inspect(recording.ctx)
        self._save()
        if step is not None:
            print("gluonbench: timing the blocks", file=sys.__stderr__, flush=True)
            roots = step.roots()
            recording.breakdown = breakdown.of_step(roots, step.learning)
            self._save()
            if self._folder:
                saving.add_graphs(recording.breakdown, roots, self._folder, self._with_data)
        recording.is_complete = True
        self._save()

    def _stop(self) -> NoReturn:
        """Leaves without an exception, on which the script might save its weights over better ones."""
        try:
            self._recording.orphans = [child.pid for child in multiprocessing.active_children() if child.pid]
            self.end(None)
            self._finish()
        except Exception:
            traceback.print_exc()
        finally:
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(Exception):
                    stream.flush()
            os._exit(0)

    def _save(self) -> None:
        if os.getpid() == self._pid:
            with open(f"{self._file}.draft", "wb") as file:
                file.write(wire.encode(self._recording))
            os.replace(f"{self._file}.draft", self._file)
