"""What --python resolves to. Real uv builds the environments, from tiny wheels and without a network."""

import functools
import http.server
import os
import runpy
import socket
import subprocess
import sys
import threading
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

import gluonbench
from gluonbench import UsageError
from gluonbench.measure.environments import interpreters, managed, package_index

RESOLVE = (
    "from gluonbench.measure.environments.interpreters import *; print(resolve('mxnet==1.0').executable)"
)


def make_wheel(folder, name, version, text="", requires=""):
    path, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", f"says = {text or version!r}")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


def says(interpreter, package="mxnet"):
    command = [interpreter.executable, "-c", f"import {package}; print({package}.says)"]
    return subprocess.check_output(command, env=interpreter.environment(), text=True).strip()


@pytest.fixture(autouse=True)
def wheels(tmp_path, monkeypatch):
    """The only source of packages, configured as a user configures pip."""
    folder = tmp_path / "wheels"
    folder.mkdir()
    for name in (
        "mxnet 1.0",
        "numpy 1.23.5",
        "numpy 2.0",
        "setuptools 1",
        "requests 1",
        "graphviz 0.8",
        "packaging 1",
    ):
        make_wheel(folder, *name.split())
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    settings = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": folder, "UV_NO_CONFIG": 1}
    settings |= {
        "GLUONBENCH_CACHE": tmp_path / "cache",
        "UV_CACHE_DIR": tmp_path / "uv",
        "UV_HTTP_RETRIES": 0,
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    return folder


def test_a_projects_uv_settings_do_not_reach_it_but_the_users_index_does(tmp_path, monkeypatch, wheels):
    (tmp_path / "pyproject.toml").write_text('[tool.uv]\noverride-dependencies = ["numpy==2.0"]\n')
    (tmp_path / "overrides.txt").write_text("numpy==2.0")
    (tmp_path / "home" / "uv").mkdir(parents=True)
    (tmp_path / "home" / "uv" / "uv.toml").write_text(f"find-links = [{str(wheels)!r}]")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UV_OVERRIDE", str(tmp_path / "overrides.txt"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    for name in ("UV_NO_CONFIG", "PIP_FIND_LINKS"):
        monkeypatch.delenv(name)
    assert says(interpreters.resolve("mxnet==1.0"), "numpy") == "1.23.5"


def test_an_environment_is_built_once_with_a_numpy_that_suits_it(capsys):
    first, second = interpreters.resolve("mxnet==1.0"), interpreters.resolve("mxnet==1.0")
    assert first == second
    assert (says(first), says(first, "numpy")) == ("1.0", "1.23.5")
    assert capsys.readouterr().err.count("building an environment") == 1
    assert interpreters.resolve(Path(first.executable).parents[1]).executable == first.executable


def test_the_callers_paths_do_not_reach_it(tmp_path, monkeypatch):
    (tmp_path / "mxnet.py").write_text("says = 'an impostor'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("MXNET_LIBRARY_PATH", "/elsewhere/libmxnet.so")
    interpreter = interpreters.resolve("mxnet==1.0")
    assert says(interpreter) == "1.0"
    assert "MXNET_LIBRARY_PATH" not in interpreter.environment()


def test_a_half_built_environment_is_built_again(wheels, tmp_path):
    with pytest.raises(UsageError, match=r"cannot install mxnet==2\.0"):
        interpreters.resolve("mxnet==2.0")
    [python] = tmp_path.glob("cache/environments/*/bin/python")
    python.with_name("leftover").touch()
    make_wheel(wheels, "mxnet", "2.0")
    assert says(interpreters.resolve("mxnet==2.0")) == "2.0"
    assert not python.with_name("leftover").exists()


def test_a_rebuilt_wheel_of_the_same_name_is_not_mistaken_for_the_old(tmp_path):
    for build in ("old", "new"):
        assert says(interpreters.resolve(make_wheel(tmp_path, "mxnet", "3.0", build))) == build


def test_a_wheel_at_a_url_is_fetched_again_whatever_its_date(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for build in ("old", "new"):
            wheel = make_wheel(tmp_path, "mxnet", "3.0", build)
            os.utime(wheel, (1e9, 1e9))
            assert (
                says(interpreters.resolve(f"mxnet @ http://127.0.0.1:{server.server_port}/{wheel.name}"))
                == build
            )
        server.shutdown()


BACKEND = """
import shutil
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    return shutil.copy("mxnet-3.0-py3-none-any.whl", wheel_directory).rpartition("/")[2]
"""


def test_a_branch_is_followed_and_built_once_a_commit(tmp_path, capsys):
    tree = tmp_path / "tree"
    tree.mkdir()
    (tree / "backend.py").write_text(BACKEND)
    (tree / "pyproject.toml").write_text(
        '[build-system]\nrequires=[]\nbuild-backend="backend"\nbackend-path=["."]'
    )
    git = ["git", "-C", tree, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run([*git, "init", "-qb", "work"], check=True)
    for build in ("old", "new"):
        make_wheel(tree, "mxnet", "3.0", build)
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", build], check=True)
        assert [says(interpreters.resolve(f"mxnet @ git+{tree.as_uri()}@work")) for _ in "12"] == [build] * 2
    assert capsys.readouterr().err.count("building an environment") == 2
    with pytest.raises(UsageError, match="Give the path of the source tree"):
        interpreters.resolve(f"mxnet @ {tree.as_uri()}")


def test_a_range_of_versions_means_the_newest_of_today(wheels):
    assert says(interpreters.resolve("mxnet>=1")) == "1.0"
    make_wheel(wheels, "mxnet", "1.1")
    assert says(interpreters.resolve("mxnet>=1")) == "1.1"


def test_runs_that_start_at_once_build_it_once():
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    runs = [subprocess.Popen([sys.executable, "-c", RESOLVE], **pipes) for _ in range(3)]
    found, notes = zip(*(run.communicate() for run in runs))
    assert set(found) == {interpreters.resolve("mxnet==1.0").executable + "\n"}
    assert "".join(notes).count("building an environment") == 1


def test_without_a_network_only_a_new_environment_fails(monkeypatch):
    built = interpreters.resolve("mxnet==1.0")
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("PIP_INDEX_URL", f"http://me:hunter2@127.0.0.1:{refusing.getsockname()[1]}/simple")
        assert interpreters.resolve("mxnet==1.0") == built
        with pytest.raises(UsageError, match=r"(?s)the network.*127\.0\.0\.1") as caught:
            interpreters.resolve("mxnet==1.9.1")
    assert "hunter2" not in str(caught.value)


def test_an_unwritable_cache_is_named(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(UsageError, match="GLUONBENCH_CACHE"):
        interpreters.resolve("mxnet==1.0")


def test_a_source_tree_brings_its_own_package_and_library(tmp_path):
    tree = tmp_path / "tree"
    for folder in ("python/mxnet", "build"):
        (tree / folder).mkdir(parents=True)
    (tree / "python/mxnet/__init__.py").write_text("says = 'the tree'")
    with pytest.raises(UsageError, match="Build it first"):
        interpreters.resolve(tree)
    (tree / "build/libmxnet.so").touch()
    interpreter = interpreters.resolve(tree)
    assert says(interpreter) == "the tree"
    assert interpreter.environment()["MXNET_LIBRARY_PATH"] == str(tree / "build/libmxnet.so")


@pytest.mark.parametrize(("package", "given"), [("copy/mxnet", "copy"), ("my-copy", "my-copy")])
def test_a_copy_of_the_package_is_a_source_tree(tmp_path, package, given):
    folder = tmp_path / package
    folder.mkdir(parents=True)
    for name in ("__init__.py", "libinfo.py", "libmxnet.so", "../numpy.py"):
        (folder / name).write_text("says = 'the copy'")
    interpreter = interpreters.resolve(tmp_path / given)
    assert (says(interpreter), says(interpreter, "numpy")) == ("the copy", "1.23.5")


def test_further_packages_never_replace_the_mxnet(tmp_path, monkeypatch, wheels):
    make_wheel(wheels, "mxnet", "2.0")
    make_wheel(wheels, "toolkit", "1", requires="Requires-Dist: mxnet>=2\nRequires-Dist: numpy\n")
    monkeypatch.chdir(tmp_path)
    text = f"\ufeff--find-links {wheels.as_uri()}\r\nmxnet==2.0\r\ntoolkit  # ours\r\n"
    Path("needs.txt").write_text(text, encoding="utf-8")
    for build in ("first", "second"):
        extras = interpreters.Extras([make_wheel(tmp_path, "local", "1", build).name], ["needs.txt"])
        found = interpreters.resolve("mxnet==1.0", extras=extras)
        assert [says(found, name) for name in ("mxnet", "toolkit", "numpy")] == ["1.0", "1", "1.23.5"]
        assert says(found, "local") == build
    with pytest.raises(UsageError, match="cannot change the MXNet"):
        interpreters.resolve("mxnet==1.0", extras=interpreters.Extras(["MXNet_cu112>=1"]))
    with pytest.raises(UsageError, match="cannot resolve"):
        interpreters.resolve("mxnet==1.0", extras=interpreters.Extras(["no-such-package"]))
    with pytest.raises(UsageError, match="only to environments that gluonbench builds"):
        gluonbench.run("Dense", with_="toolkit")


def test_a_package_that_one_side_lacks_is_no_verdict(tmp_path):
    (tmp_path / "helper").mkdir()
    (tmp_path / "helper" / "my_helper.py").touch()
    (tmp_path / "mine.py").write_text("import my_helper\ndef double(x=(2, 2)):\n    return x * 2")
    paths = os.pathsep.join([str(tmp_path / "helper"), os.environ.get("PYTHONPATH", "")])
    with pytest.raises(UsageError, match="the baseline, current, lacks my_helper"):
        gluonbench.check(load=tmp_path / "mine.py", op="double", candidate_env={"PYTHONPATH": paths})


@pytest.mark.parametrize(("ctx", "gpus", "label"), [("cpu", [1], "mxnet==1.9.1"), ("gpu", [], "current")])
def test_a_python_without_mxnet_gets_a_stand_in_but_no_needless_cuda(wheels, monkeypatch, ctx, gpus, label):
    make_wheel(wheels, "mxnet", "1.9.1")
    monkeypatch.setattr(interpreters, "_current_has_mxnet", lambda: False)
    monkeypatch.setattr(interpreters, "cuda_devices", lambda: {"gpus": gpus})
    assert interpreters.resolve("current", ctx).label == label


@pytest.mark.parametrize("mistyped", ["venv", "my-mxnet-env", "numpy==1.0", "./missing.whl", "--help"])
def test_a_mistyped_folder_installs_nothing(tmp_path, monkeypatch, mistyped):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="there is no file, folder or MXNet requirement"):
        interpreters.resolve(mistyped)
    assert not (tmp_path / "cache").exists()


def test_pips_configuration_file_is_honoured_unless_uv_has_its_own_index(tmp_path, monkeypatch):
    (tmp_path / "pip.conf").write_text("[global]\nindex-url = https://mirror.invalid/simple\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert package_index.uv_variables()["UV_INDEX_URL"] == "https://mirror.invalid/simple"
    monkeypatch.setenv("UV_DEFAULT_INDEX", "https://other.invalid/simple")
    assert "UV_INDEX_URL" not in package_index.uv_variables()


def test_setup_py_agrees_with_the_managed_environments(monkeypatch):
    declared = {}
    setuptools = SimpleNamespace(setup=declared.update, find_packages=lambda **_: [])
    monkeypatch.setitem(sys.modules, "setuptools", setuptools)
    names = runpy.run_path(str(Path(__file__).parents[2] / "setup.py"))
    assert names["CUDA_WHEELS"] == managed.CUDA_WHEELS
    for extra, requirement in (("cpu", interpreters.DEFAULT_CPU), ("gpu", interpreters.DEFAULT_GPU)):
        assert declared["extras_require"][extra][0].startswith(f"{requirement};")
    assert not [each for each in declared["install_requires"] if "mxnet" in each]
