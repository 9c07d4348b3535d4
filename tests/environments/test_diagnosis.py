import subprocess
import sys

import pytest

from gluonbench.measure.environments.diagnosis import diagnose
from gluonbench.worker.runtimes.installation import Installation

SOUND = {
    "python": "3.11.7",
    "executable": "/my env/python",
    "distributions": ["mxnet"],
    "has_mxnet": True,
    "numpy": "1.23.5",
    "import_error": None,
    "mxnet": "1.9.1",
    "features": [],
    "library": "/site/libmxnet.so",
    "asked_library": "/site/libmxnet.so",
    "cuda": None,
}


def lacking(library):
    return {"import_error": f"OSError: {library}: cannot open shared object file: No such file or directory"}


def with_gpus(*capabilities, driver=True):
    gpus = [{"name": "Card", "capability": capability} for capability in capabilities]
    return {
        "features": ["CUDA"],
        "distributions": ["mxnet-cu112"],
        "cuda": {"driver": driver, "gpus": gpus, "newest_cuda": "11.4"},
    }


@pytest.mark.parametrize(
    ("facts", "ctx", "cause", "fix"),
    [
        ({"has_mxnet": False, "import_error": "x"}, "cpu", "has no MXNet", "'/my env/python' -m pip install"),
        ({"distributions": ["mxnet", "mxnet-cu112"]}, "cpu", "over each other", "-y mxnet mxnet-cu112"),
        ({"numpy": "2.1.0", "import_error": "x"}, "cpu", "cannot use NumPy 2.1.0", "'numpy<1.24'"),
        ({"numpy": "2.1.0", "import_error": "x", "python": "3.12.1"}, "cpu", "NumPy", "'numpy<2' setuptools"),
        ({"python": "3.13.0", "import_error": "x"}, "cpu", "Python 3.13.0", "--python mxnet==1.9.1"),
        ({"import_error": "No module named 'distutils'"}, "cpu", "distutils", "install setuptools"),
        ({"import_error": "Odd: thing"}, "cpu", "Odd: thing", "--force-reinstall"),
        (lacking("libquadmath.so.0"), "cpu", "system library libquadmath.so.0", "install libquadmath0"),
        ({"mxnet": "1.5.1", "import_error": "no attribute 'runtime'"}, "cpu", "too old", "mxnet==1.6.0"),
        (
            {"import_error": "x", "has_pip": False, "installed_version": "1.8.0"},
            "cpu",
            "x",
            "--python '/my env",
        ),
        ({"import_error": "x", "installed_version": "1.8.0"}, "cpu", "x", "mxnet==1.8.0"),
        (
            lacking("libnvrtc.so.11.0") | {"distributions": ["mxnet-cu110"]},
            "cpu",
            "libnvrtc",
            "cannot work with",
        ),
        (lacking("libcusparse.so.11") | with_gpus(), "cpu", "libcusparse", "nvidia-cusparse-cu11"),
        (with_gpus([8, 0]) | {"cuda_versions": {"nvrtc": "11.8"}}, "gpu", "up to 11.4", "520"),
        (with_gpus([9, 0]), "gpu", "too new", "smolix/mxnet"),
        (
            lacking("libcudnn.so.8") | with_gpus(),
            "cpu",
            "CUDA library libcudnn.so.8",
            "'nvidia-cudnn-cu11<9'",
        ),
        (lacking("libcuda.so.1") | with_gpus(driver=False), "gpu", "no NVIDIA driver", "--gpus all"),
        ({"asked_library": "/typo.so"}, "cpu", "not /typo.so", "MXNET_LIBRARY_PATH"),
        (with_gpus(), "gpu", "finds no GPU", "CUDA_VISIBLE_DEVICES"),
        (with_gpus([8, 0]), "gpu:1", "no gpu:1", "gpu:0"),
        (with_gpus([8, 0], [9, 0]), "gpu:1", "9.0) is too new", "NGC"),
        (with_gpus([8, 0]) | {"features": []}, "gpu", "no CUDA support", "mxnet-cu112"),
    ],
)
def test_each_fault_gets_one_cause_and_its_fix(facts, ctx, cause, fix):
    [problem] = diagnose(Installation(**SOUND | facts), ctx)
    assert cause in problem.cause
    assert fix in problem.fix


@pytest.mark.parametrize(
    ("facts", "ctx"),
    [({}, "cpu"), (with_gpus([8, 6]), "gpu"), (with_gpus([9, 0]) | {"distributions": ["mxnet"]}, "gpu")],
)
def test_a_sound_installation_has_no_problem(facts, ctx):
    assert diagnose(Installation(**SOUND | facts), ctx) == []


@pytest.mark.parametrize(
    ("system", "processor", "facts", "fix"),
    [
        ("Windows", "AMD64", {"has_mxnet": False, "import_error": "x"}, "WSL 2"),
        ("Darwin", "arm64", {"has_mxnet": False, "import_error": "x"}, "Apple Silicon"),
        ("Linux", "aarch64", lacking("libarmpl_lp64_mp.so"), "Arm Performance Libraries"),
    ],
)
def test_other_platforms_are_told_what_they_can_do(monkeypatch, system, processor, facts, fix):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: processor)
    assert fix in diagnose(Installation(**SOUND | facts), "cpu")[0].fix


def test_inspecting_leaves_the_callers_distutils_alone():
    pytest.importorskip("distutils")
    code = (
        "import distutils, sys; from gluonbench.worker.runtimes.installation import inspect;"
        "inspect('cpu'); assert sys.modules.get('distutils') is distutils"
    )
    own_import = "-Wignore:The distutils package is deprecated"  # Python's, where setuptools is missing
    done = subprocess.run([sys.executable, own_import, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0 and "distutils" not in done.stderr, done.stderr
