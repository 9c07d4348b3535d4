"""Scripts do what the benchmarks do, without gluonbench."""

import ast
import json
import operator
import re
import subprocess
import sys
import time

import numpy as np
import pytest

import gluonbench
from gluonbench import catalog
from gluonbench.commands.reproducers import script
from gluonbench.common.errors import Unsupported
from gluonbench.worker.arrays import weights
from gluonbench.worker.benchmarks import discovery
from gluonbench.worker.runtimes import compat, failures, numpy_mode
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.scripts import statements
from gluonbench.worker.scripts.tracing import BREAK, Trace, source_of, value_of
from gluonbench.worker.timing.session import Session
from gluonbench.worker.values import comparison, probe

# Beside those whose row says that they are not plain MXNet.
WITHOUT_A_SCRIPT = {
    *("nd.array", "nd.asnumpy", "nd.IdentityAttachKLSparseReg"),
    *("nn.Lambda", "nn.HybridLambda", "nn.GroupNormChannelsLast"),
}


def run_alone(path, *words):
    """With gluonbench made unimportable."""
    code = f"import runpy, sys; sys.modules['gluonbench'] = None; runpy.run_path({str(path)!r})"
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("mode", ["imperative", "static"])
def test_the_whole_catalog_computes_the_same_when_written_out(mode, tmp_path, request):
    refused, wrong = {}, []
    usual = numpy_mode.current()
    request.addfinalizer(lambda: numpy_mode.switch(usual))
    for name, cls in catalog.benchmarks().items():
        numpy_mode.switch(numpy_mode.ON if cls.array_interface == "np" else usual)
        try:
            work = Session(discovery.construct(cls, mx.cpu(), cls.smoke_parameters, 0), mode).work
        except (Unsupported, mx.base.MXNetError):
            failures.drain()
            continue
        try:
            code = "\n".join(statements.of_case(work, str(tmp_path), conditions=None, with_real_data=True))
        except Unsupported as error:
            if name not in WITHOUT_A_SCRIPT and cls._row.in_plain_mxnet:
                refused[name] = str(error)
            continue
        names = dict(mx=mx, np=np, time=time, operator=operator, beside=lambda file: str(tmp_path / file))
        with numpy_mode.kept():
            exec(code, names)
            names["step"]()  # some weights get their shape only now
            for key, weight in compat.named_parameters(names["block"]).items() if "block" in names else ():
                if compat.has_data(weight):
                    twin = compat.named_parameters(work.benchmark.block)[key]
                    weights.write(weight.data(), twin.data().asnumpy())
            ours, seconds = names["step"]()
            ours = [each.asnumpy() for each in ours]
        theirs = probe.evaluate(work, None)
        is_random = not all(map(comparison.is_identical, theirs, probe.evaluate(work, None, seed=1)))
        is_same = is_random or all(
            np.allclose(a, b, 1e-4, 1e-5, equal_nan=True) for a, b in zip(ours, theirs)
        )
        if not is_same or ("backward" in seconds) != work.has_backward:
            wrong.append(name)
    assert not wrong
    assert not refused


def test_names_and_parameters_stay_text(cli, tmp_path):
    name = "../x\"\"\"'\nimport os; os.mkdir('hacked') #\\ \u4e2d {0}"
    case = {"name": name.replace("{0}", ""), "benchmark": "Dense", "parameters": {"data": [2, 4], "units": 3}}
    (tmp_path / "suite.json").write_text(json.dumps({"format": 1, "cases": [case]}))
    assert (
        cli("--suite", "suite.json", "--runs", 1, "--threads", 1, "--reproducer", "out/scripts").returncode
        == 0
    )
    [path] = (tmp_path / "out" / "scripts").iterdir()
    printed = run_alone(path)
    assert "os.mkdir('hacked')" in printed and mx.__version__ in printed
    assert re.search(r"\nforward [\d.]+ ms\nbackward [\d.]+ ms\n$", printed)
    assert "os.environ.setdefault('OMP_NUM_THREADS', '1')" in path.read_text()
    assert len(path.read_text().splitlines()) < 70


def test_sides_that_differ_in_a_parameter_share_one_script_that_shows_the_values(tmp_path):
    flags = dict(op="LeakyReLU", preset="smoke", runs=2, max_pairs=5, threshold=900)
    check = gluonbench.check(candidate_set={"alpha": 0.5}, reproducer=tmp_path, memory=False, **flags)
    [path] = tmp_path.glob("*.py")
    baseline, candidate = (run_alone(path, *words).splitlines()[2] for words in (["baseline"], []))
    text = path.with_suffix(".md").read_text()
    assert check.comparisons[0].verdict == "differs" and baseline != candidate
    assert baseline in text and candidate in text and "does not reproduce" not in text


def test_a_model_and_its_layers_get_scripts(cli, tmp_path):
    data = mx.sym.var("da'ta")
    convolution = mx.sym.Convolution(data, kernel=(3, 3), num_filter=4, name='co"nv')
    mx.sym.Pooling(convolution, kernel=(2, 2), name="pool").save(str(tmp_path / "net-symbol.json"))
    flags = [
        "--input",
        "da'ta=1,3,8,8",
        "--processes",
        1,
        "--runs",
        1,
        "--train",
        "--save-suite",
        "layers.yaml",
    ]
    assert cli("model", "net-symbol.json", *flags).returncode == 0
    assert "wrote 3 scripts" in cli("--suite", "layers.yaml", "--runs", 1, "--reproducer", "out").stderr
    assert len(list((tmp_path / "out").glob("*.params"))) == 1
    for pattern in ("whole*.py", "pool*.py"):
        assert "\nbackward " in run_alone(next((tmp_path / "out").glob(pattern)))


def test_a_case_without_a_script_gets_its_command_and_a_bad_folder_costs_nothing(cli, tmp_path):
    done = cli("--op", "nd.Custom", "--preset", "smoke", "--reproducer", "out")
    assert (
        done.returncode == 0 and "has no script" in done.stderr and "gluonbench --op nd.Custom" in done.stderr
    )
    (tmp_path / "file").touch()
    done = cli("--op", "relu", "--reproducer", "file")
    assert done.returncode == 2 and "cannot make the folder" in done.stderr and "[1/1]" not in done.stderr


def test_traced_arithmetic_means_the_same_when_read_back():
    random = np.random.RandomState(0)
    functions = [
        operator.add,
        operator.sub,
        operator.mul,
        operator.truediv,
        np.maximum,
        lambda a, b: (-a) ** 2 - b,
    ]
    for _ in range(200):
        trace, start = Trace(), random.uniform(1, 2, (2, 2))
        pool = [trace.named(start, "x")]
        for _ in range(6):
            first, second = pool[random.randint(len(pool))], [*pool, -1.5][random.randint(len(pool) + 1)]
            operands = [first, second][:: random.choice([1, -1])]
            with np.errstate(all="ignore"):
                pool.append(functions[random.randint(len(functions))](*operands).T[::-1])
        names = {"x": start, "np": np}
        with np.errstate(all="ignore"):
            exec("\n".join(trace.statements(f"y = {source_of(pool[-1])}")).replace(BREAK, " "), names)
        assert np.array_equal(names["y"], value_of(pool[-1]), equal_nan=True)


def test_sides_are_merged_where_they_agree():
    text = script.composed(
        "t",
        [["a = 1", "b = 2", "c = 3"], ["a = 1", "b = 5", "c = 3", "d = 4"]],
        "X",
        {},
        [],
        [{"numpy": "1.26.4", "features": []}],
    )
    tests = [ast.unparse(node) for node in ast.parse(text).body if isinstance(node, ast.If)]
    assert tests == ["if IS_BASELINE:\n    b = 2\nelse:\n    b = 5", "if not IS_BASELINE:\n    d = 4"]
    assert text.index("bool=bool") < text.index("import mxnet")
