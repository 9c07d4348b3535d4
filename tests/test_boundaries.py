"""Imports run one way, the driver never imports MXNet, and a worker needs nothing but NumPy and MXNet."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import gluonbench

PACKAGE = Path(gluonbench.__file__).parent
WORKER_ROOMS = ("worker.", "catalog.")
# What the driver may take from those, since it works without MXNet.
WITHOUT_MXNET = {
    "worker.runtimes.installation",
    "worker.runtimes.importing",
    "worker.runtimes.cuda",
    "worker.graphs.graph",
    "worker.values.comparison",
    "worker.values.magnitudes",
    "worker.values.distributions",
    "worker.values.exported",
    "worker.rpc.protocol",
}
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path
    for path in sorted(PACKAGE.glob("*/**/*.py"))
    if path.name != "__init__.py"
}


def loaded_by(code):
    listing = f"import sys, json\ntry:\n    {code}\nfinally:\n    print(json.dumps(list(sys.modules)))"
    done = subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True, check=True)
    return set(json.loads(done.stdout.splitlines()[-1]))


def ours(loaded):
    return {name.removeprefix("gluonbench.") for name in loaded} & MODULES.keys()


def test_imports_run_one_way_also_inside_functions():
    """The contracts are in pyproject.toml."""
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    done = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_workers_side_needs_only_python_3_7_numpy_and_mxnet():
    loaded = ours(
        loaded_by(f"import {', '.join(f'gluonbench.{m}' for m in MODULES if m.startswith(WORKER_ROOMS))}")
    )
    assert {"worker.timing.loop", "common.wire"} <= loaded
    for module in loaded:
        tree = ast.parse(MODULES[module].read_text("utf-8"), feature_version=(3, 7))
        names = [
            alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names
        ]
        names += [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        packages = {name.partition(".")[0] for name in names}
        assert packages <= {"gluonbench", "numpy", "mxnet", *sys.stdlib_module_names}, module


def test_the_drivers_side_never_imports_mxnet():
    drivers = [f"gluonbench.{module}" for module in MODULES if not module.startswith(WORKER_ROOMS)]
    run = "import gluonbench; gluonbench.run('Dense', preset='smoke', runs=1, verify=True)"
    loaded = loaded_by(f"import {', '.join(drivers)}; {run}")
    assert "mxnet" not in loaded
    assert {module for module in ours(loaded) if module.startswith(WORKER_ROOMS)} == WITHOUT_MXNET


def test_no_room_hides_a_public_function():
    assert not {path.stem for path in PACKAGE.iterdir()} & set(gluonbench.__all__)


def test_help_imports_nothing_heavy():
    loaded = loaded_by("from gluonbench.cli.main import main; main(['--help'])")
    assert "gluonbench.cli.commands" in loaded
    heavy = {"numpy", "scipy", "msgspec", "bs4", "yaml", "jinja2"}
    assert not loaded & heavy


def test_a_bare_folder_named_mxnet_does_not_upset_the_import_hook(tmp_path):
    (tmp_path / "mxnet").mkdir()
    code = "import gluonbench, sys; sys.path[:] = [sys.argv[1]]; import mxnet"
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 0
