import os
import subprocess
import sys
from pathlib import Path

import pytest

LONGEST_FILES = ("test_check.py", "test_docs.py", "test_signals.py", "test_faults.py")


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
    return Path(__file__).parent / "driver" / "faulty_benchmarks.py"
