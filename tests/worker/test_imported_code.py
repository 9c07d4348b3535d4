"""An edit to what a benchmark imports, or to MXNet's own Python code, is another measurement."""

import json
import shutil
from pathlib import Path

import mxnet
import pytest

from gluonbench.worker.benchmarks.imports import imported_code

BENCHMARK = """
import gluonbench
import helper

class Mine(gluonbench.Benchmark):
    def build(self):
        self.data = self.tensor("data", shape=(2, 2))

    def forward(self):
        return self.data * helper.FACTOR
"""
BRIEFLY = ["--runs", "2", "--output", "result.json"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_imports_are_followed_wherever_they_stand(tmp_path, monkeypatch):
    files = {
        "mine.py": "import json, numpy, missing, yaml\nfrom layers import cell\ndef f(): import late.er",
        "layers/__init__.py": "",
        "layers/cell.py": "from . import gates\nfrom .parts.norm import Norm",
        "layers/gates.py": "from layers.cell import *",
        "layers/parts/__init__.py": "",
        "layers/parts/norm.py": "from ..units import x\nthis is no Python",
        "layers/unused.py": "",
        "late/er.py": "",
    }
    write(tmp_path, files)
    monkeypatch.syspath_prepend(tmp_path)
    before = imported_code([str(tmp_path / "mine.py")])
    assert {"layers", "layers.cell", "layers.gates", "layers.parts.norm", "er"} <= set(before["modules"])
    assert not {"json", "mine", "layers.unused"} & set(before["modules"])
    assert "yaml" in before["packages"] and "numpy" not in before["packages"]
    write(tmp_path, {"layers/gates.py": "edited = True"})
    after = imported_code([str(tmp_path / "mine.py")])["modules"]
    assert [name for name, digest in after.items() if before["modules"][name] != digest] == ["layers.gates"]


@pytest.mark.parametrize("command", [["run"], ["check", "--max-pairs", "5", "--no-strict", "--no-memory"]])
def test_an_edited_module_is_not_resumed(cli, tmp_path, command):
    write(tmp_path, {"mine.py": BENCHMARK, "helper.py": "FACTOR = 2"})
    words = [*command, "--load", "mine.py", *BRIEFLY, "--resume"]
    assert [cli(*words).returncode for _ in range(2)] == [0, 0]
    write(tmp_path, {"helper.py": "FACTOR = 2.5"})
    done = cli(*words)
    assert done.returncode == 2 and "the module helper has changed" in done.stderr


def test_an_edit_to_the_python_code_of_a_build_is_not_resumed(cli, tmp_path):
    package = Path(mxnet.__file__).parent
    shutil.copytree(package, tmp_path / "tree" / "mxnet", ignore=shutil.ignore_patterns("*.so*", "include"))
    for library in package.glob("*.so*"):
        (tmp_path / "tree" / "mxnet" / library.name).symlink_to(library)
    words, tree = ["--op", "nd.relu", "--preset", "smoke", *BRIEFLY, "--resume"], {"PYTHONPATH": "tree"}
    assert cli(*words, env=tree).returncode == 0
    with (tmp_path / "tree" / "mxnet" / "autograd.py").open("a") as file:
        file.write("\n# edited\n")
    assert "MXNet's Python code has changed" in cli(*words, env=tree).stderr


@pytest.mark.parametrize(
    ("variables", "threads"),
    [
        ({"MXNET_OMP_MAX_THREADS": "1"}, 1),
        ({"MXNET_OMP_MAX_THREADS": "1", "OMP_NUM_THREADS": "2"}, 2),
        ({"OMP_THREAD_LIMIT": "1", "OMP_NUM_THREADS": "2"}, 1),
    ],
)
def test_the_threads_are_those_that_mxnet_uses(cli, tmp_path, variables, threads):
    done = cli("--op", "nd.relu", "--preset", "smoke", *BRIEFLY, env=variables)
    assert json.loads((tmp_path / "result.json").read_text())["environment"]["threads"] == threads
    assert "MXNet's default" not in done.stdout
