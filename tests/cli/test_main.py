"""The main job, `list` and `doctor`, as a user runs them."""

import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gluonbench
from gluonbench.cli.main import COMMANDS, main
from gluonbench.commands.keywords import options_of
from gluonbench.worker.runtimes.cuda import cuda_devices

SMOKE = ["--op", "Dense", "--preset", "smoke", "--runs", "2"]
PROGRAM = [sys.executable, "-m", "gluonbench"]


def test_the_main_job(cli, tmp_path):
    words = ["--op", "Dense", "LSTM", "batch_dot", "--preset", "smoke", "--mode", "hybrid", "--threads", 2]
    done = cli(*words, "--max-time", 0.2, "--output", "run.json", env={"MXNET_FOO": "1", "MY_TOKEN": "hush"})
    assert done.returncode == 0, done.stderr
    assert "2 threads, hybrid" in done.stdout and "3 cases: 3 ok." in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 100
    assert done.stderr.startswith("[1/3] nn.Dense") and "\x1b" not in done.stderr

    saved = json.loads((tmp_path / "run.json").read_text())
    assert [result["benchmark"] for result in saved["results"]] == ["nn.Dense", "rnn.LSTM", "nd.batch_dot"]
    for result in saved["results"]:
        assert list(result["phases"]) == ["forward", "backward"]
        assert all(len(phase["samples_s"]) >= 3 for phase in result["phases"].values())
    environment = saved["environment"]
    assert (
        environment["library_sha256"] == hashlib.sha256(Path(environment["library"]).read_bytes()).hexdigest()
    )
    assert (environment["threads"], environment["variables"]["MXNET_FOO"]) == (2, "1")
    assert "OPENMP" in environment["features"] and "hush" not in json.dumps(saved)


def test_shards_share_out_a_sweep_and_counts_are_exact(faulty):
    options = dict(load=faulty, sweep={"number": [1, 2, 3]}, warmup=2, runs=4, ctx="cpu:1")
    shards = [gluonbench.run("Fine", shard=f"{part}/2", **options).results for part in (1, 2)]
    assert [[result.parameters["number"] for result in shard] for shard in shards] == [[1, 3], [2]]
    assert (shards[1][0].warmup, len(shards[1][0].phases["forward"].samples_s)) == (2, 4)


def test_list(cli):
    listed = json.loads(cli("list", "Dense", "nd.i???", "--format", "json").stdout)
    assert (listed[0]["name"], listed[0]["default_parameters"]["units"]) == ("nn.Dense", 256)
    assert "nd.iadd" in [entry["name"] for entry in listed]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"gluonbench {command * (command != 'run')}" in capsys.readouterr().out.partition("examples:")[2]


@pytest.mark.parametrize("command", COMMANDS)
def test_brief_help_fits_a_screen_and_full_help_has_each_flag_once(command, capsys):
    shown = {}
    for flag in ("-h", "--help"):
        with pytest.raises(SystemExit, match="0"):
            main([command, flag])
        shown[flag] = capsys.readouterr().out
    assert len(shown["-h"].splitlines()) <= 36
    assert all(f"  {flag}" in shown["-h"] for flag in COMMANDS[command].common.split())
    heads = [
        line.strip().partition("  ")[0] for line in shown["--help"].splitlines() if line.startswith("  --")
    ]
    listed = [word.rstrip(",") for head in heads for word in head.split()]
    assert {listed.count(flag) for each in options_of(command) for flag in each.flags} == {1}
    assert shown["--help"].count("set these environment variables") == (command == "check")


def test_a_row_has_its_shapes_and_says_why_it_lacks_backward(cli):
    said = " ".join(cli("--op", "L2Loss", "Dense", "dot", "--preset", "smoke", "--runs", 1).stdout.split())
    results = gluonbench.run(["Dense", "dot"], preset="smoke", runs=1).results
    assert [list(each.input_shapes) for each in results] == [["data"], ["lhs", "rhs"]]
    for each in results:
        for shape in (*each.input_shapes.values(), *each.output_shapes):
            assert "x".join(map(str, shape)) in said
    assert re.search(r"run_backward is false[^(]*\(loss.L2Loss[^;)]*\)", said)


def test_version(cli):
    assert cli("--version").stdout == f"gluonbench {gluonbench.__version__}\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["chekc"], "Did you mean 'check'"),
        (["Dense"], "--op Dense"),
        (["--op", "Dense", "--treads", "2"], "Did you mean '--threads'"),
        (["--op", "Dense", "--runs", "0"], "at least 1"),
        (["--op", "Dense", "--max-time", "nan"], "positive number"),
        (["--op", "Dense", "--ctx", "tpu"], "unknown device"),
        (["--op", "Dense", "--set", "units"], "KEY=VALUE"),
        (["--op", "Dense", "--set", "data=(8,"], "lacks a closing"),
        (["--op", "Dense", "--dtype", "float"], "unknown dtype"),
        (["--op", "Dense", "--shard", "3/2"], "K/N"),
        (["--op", "Dense", "--python", "/bin/true"], "did not get as far as importing MXNet"),
        (["--op", "Dense", "--set", "unit=3"], "Did you mean 'units'"),
        (["--load", "missing.py"], "no such Python file"),
    ],
)
def test_a_mistake_gets_a_message_and_spares_the_old_result(words, message, tmp_path, capsys):
    output = tmp_path / "run.json"
    output.write_text("precious")
    assert main([*words, "--output", str(output)]) == 2
    printed = capsys.readouterr()
    assert printed.err.startswith("gluonbench: error: ") and message in printed.err
    assert (printed.out, output.read_text()) == ("", "precious")


def test_debug_shows_the_workers_traceback(cli, faulty):
    done = cli("--load", faulty, "--op", "Raises", "--debug")
    assert "Traceback" in done.stderr and "return 1 / 0" in done.stderr


@pytest.mark.skipif(bool(cuda_devices()["gpus"]), reason="there is a GPU")
def test_without_a_gpu_run_and_doctor_say_the_same(cli):
    run, doctor = cli(*SMOKE, "--ctx", "gpu"), cli("doctor", "--ctx", "gpu")
    assert (run.returncode, doctor.returncode) == (2, 1)
    assert "NVIDIA driver" in run.stderr
    assert all(line in doctor.stdout for line in run.stderr.removeprefix("gluonbench: error: ").splitlines())


def test_doctor_on_a_sound_installation(cli):
    done = cli("doctor")
    assert done.returncode == 0
    assert "libmxnet" in done.stdout and done.stdout.endswith("Ready to measure on cpu.\n")


def test_doctor_on_a_broken_installation(cli, tmp_path):
    site = tmp_path / "site"
    for name in ("mxnet", "mxnet_cu112"):
        (site / f"{name}-1.9.1.dist-info").mkdir(parents=True)
        (site / f"{name}-1.9.1.dist-info/RECORD").write_text("mxnet/__init__.py,,\n")
    (site / "mxnet.py").write_text("import ctypes\nctypes.CDLL('libgomp.so.99')")
    done = cli("doctor", env={"PYTHONPATH": str(site)})
    assert done.returncode == 1
    assert "installed over each other" in done.stdout and "apt-get install libgomp1" in done.stdout


def test_another_library_than_the_one_asked_for_stops_the_run(cli):
    done = cli(*SMOKE, env={"MXNET_LIBRARY_PATH": "/mistyped/libmxnet.so"})
    assert done.returncode == 2 and "not /mistyped/libmxnet.so" in done.stderr


def test_a_closed_pipe_costs_nothing(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, *SMOKE, "--output", tmp_path / "run.json"], stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 0
    assert json.loads((tmp_path / "run.json").read_text())["complete"]


def test_a_full_disk_for_the_result_file_still_shows_the_results(cli):
    resource = pytest.importorskip("resource")
    limit = (200, 200)
    done = cli(
        *SMOKE, "--output", "a.json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert done.returncode == 2
    assert "cannot write a.json" in done.stderr and "1 case: 1 ok" in done.stderr


def test_progress_on_a_terminal_is_one_line_that_is_wiped():
    terminal, its_end = os.openpty()
    done = subprocess.run(
        [*PROGRAM, *SMOKE], stdout=subprocess.PIPE, stderr=its_end, env={**os.environ, "TERM": "xterm"}
    )
    shown = os.read(terminal, 10_000)
    os.close(terminal), os.close(its_end)
    assert b"[1/1] nn.Dense" in shown and shown.endswith(b"\x1b[2K")
    assert b"1 ok" in done.stdout and b"\x1b" not in done.stdout


def test_the_oldest_python_and_mxnet():
    python = os.environ.get("GLUONBENCH_TEST_PY37")
    if not python:
        pytest.skip("set GLUONBENCH_TEST_PY37 to a Python 3.7 that has mxnet 1.6.0")
    run = gluonbench.run(
        ["Dense", "batch_dot"],
        preset="smoke",
        python=python,
        mode="hybrid",
        verify=True,
        situation="second-step",
    )
    assert (run.environment["python"][:4], run.environment["mxnet"]) == ("3.7.", "1.6.0")
    assert [result.verification.status for result in run.results] == ["passed", "passed"]


def test_the_self_test_finds_nothing_wrong(cli):
    done = cli("doctor", "--self-test")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "A planted slowdown of 1.5x" in done.stdout and "12 of 12 agree with NumPy" in done.stdout


def test_bash_completes_commands_flags_and_choices(cli):
    def completed(line):
        words = line.split()
        call = f"COMP_WORDS=({line}); COMP_CWORD={len(words) - 1}; _shtab_gluonbench; echo ${{COMPREPLY[*]}}"
        return subprocess.run(
            ["bash"], input=f"{script}\n{call}", capture_output=True, text=True
        ).stdout.split()

    script = cli("--completion", "bash").stdout
    assert completed("gluonbench his") == ["history"] and completed("gluonbench --veri") == ["--verify"]
    assert completed("gluonbench check --expl") == ["--explain"]
    assert completed("gluonbench run --mode hy") == ["hybrid"]
