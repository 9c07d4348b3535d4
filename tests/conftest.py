import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

LONGEST_FILES = ("test_check.py", "test_situations.py", "test_docs.py", "test_signals.py", "test_faults.py")
WITHOUT_MXNET = [
    *(f"{folder}/*" for folder in ("common", "stats", "plan", "store", "runs", "history")),
    *(
        f"report/test_{name}.py"
        for name in ("charts", "*_table", "ma*", "outcome", "report_command", "samples")
    ),
    *(f"checks/test_{name}.py" for name in ("compare", "judge", "slow_calls", "turns")),
    "stored_files/test_files.py",
    "explain/test_causes.py",
    "models/test_capacity_search.py",
    "environments/test_diagnosis.py",
    "suites/test_expressions.py",
    "worker/test_timing.py",
]


def pytest_addoption(parser):
    parser.addoption("--without-mxnet", action="store_true", help="only the quick tests that need no MXNet")


def pytest_configure(config):
    """Has every process that is started from here on use quick_import/sitecustomize.py."""
    mxnet = importlib.util.find_spec("mxnet")
    if mxnet is None or config.getoption("without_mxnet") or hasattr(config, "workerinput"):
        return
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    paths = [str(Path(__file__).with_name("quick_import")), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"  # or its idle threads spin through each process's start
    os.environ["GLUONBENCH_TEST_MXNET"] = os.path.dirname(mxnet.origin)
    os.environ["GLUONBENCH_TEST_OPERATORS"] = os.path.join(folder.name, "operators")
    subprocess.run([sys.executable, "-c", "import gluonbench.worker.runtimes.compat"], check=True)


def pytest_ignore_collect(collection_path, config):
    if config.getoption("without_mxnet") and collection_path.name.startswith("test_"):
        return not any(map(collection_path.match, WITHOUT_MXNET)) or None
    return None


def pytest_collection_modifyitems(items):
    """A process takes a whole file, so a long one that came last would leave the other core idle."""
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in `tmp_path`, and returns the finished process."""

    def run(*words, env=None, **options):
        return subprocess.run(
            [sys.executable, "-m", "gluonbench", *map(str, words)],
            cwd=tmp_path,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            **options,
        )

    return run


@pytest.fixture
def faulty():
    """A file of benchmarks that print, exit, crash and hang, for --load."""
    return Path(__file__).parent / "processes" / "faulty_benchmarks.py"
