"""The script that starts a worker process, in an interpreter where gluonbench need not be installed.

With `--script` as its first argument, it runs a user's script for `profile` instead.
"""

from __future__ import annotations

import gc
import importlib.util
import os
import sys


def _import_gluonbench() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]
    # Not through sys.path: the folder above the package holds the driver's other packages, such as NumPy.
    package = os.path.dirname(os.path.dirname(here))
    spec = importlib.util.spec_from_file_location(
        "gluonbench", os.path.join(package, "__init__.py"), submodule_search_locations=[package]
    )
    assert spec is not None and spec.loader is not None
    sys.modules["gluonbench"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["gluonbench"])


def _serve() -> None:
    # The pipe moves to descriptors of its own, so that nothing a benchmark prints or reads touches it.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    gc.disable()  # until the imports are done, of whose time it would take a quarter
    _import_gluonbench()
    from gluonbench.worker.rpc import process

    process.serve(requests, replies, driver_pid=int(sys.argv[1]))
    os._exit(0)  # GPU builds can hang or crash in their destructors


def _run_script() -> None:
    _import_gluonbench()
    from gluonbench.worker.recording import script
    from gluonbench.worker.rpc import protocol  # noqa: F401 (registers the records with wire)

    order, path, *arguments = sys.argv[2:]
    script.run(order, path, arguments)


if __name__ == "__main__":
    main = _run_script if sys.argv[1] == "--script" else _serve
    main()
