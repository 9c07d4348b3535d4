"""Stopping the driver while a worker is stuck inside MXNet loses no result and leaves no process."""

import contextlib
import json
import signal
import subprocess
import sys
import time

import psutil
import pytest

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]


def wait_until(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def stop(tmp_path):
    """Starts a command, signals it once `is_due()`, and waits for it and all it started to end."""
    started = []

    def run(words, number, is_due=(tmp_path / "stuck").exists):
        driver = psutil.Popen(
            [sys.executable, "-m", "gluonbench", *map(str, words)],
            cwd=tmp_path,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        )
        started.append(driver)
        wait_until(lambda: driver.poll() is not None or (is_due() and driver.children()))
        assert driver.poll() is None, driver.stderr.read()
        started.extend(driver.children(recursive=True))
        driver.send_signal(number)
        said = driver.communicate(timeout=120)[1]
        wait_until(lambda: all(map(is_gone, started)))
        assert driver.returncode == (-number if number == signal.SIGKILL else 130)
        assert "Traceback" not in said
        return said

    yield run
    for process in started:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.mark.parametrize("number", SIGNALS)
def test_a_stopped_run_is_resumed(stop, cli, faulty, tmp_path, number):
    output = tmp_path / "run.json"
    words = ["--load", faulty, "--op", "Fine", "Stuck", "--runs", 2, "--output", output]
    said = stop(words, number)
    if number == signal.SIGKILL:
        assert not output.exists()
        kept = json.loads((tmp_path / "run.json.journal").read_text().splitlines()[1])
    else:
        assert "--resume" in said and not json.loads(output.read_text())["complete"]
        [kept] = json.loads(output.read_text())["results"]

    (tmp_path / "mended").touch()
    assert cli(*words, "--resume").returncode == 0
    resumed = json.loads(output.read_text())
    assert resumed["complete"] and resumed["results"][0] == kept
    assert [result["id"] for result in resumed["results"]] == ["Fine", "Stuck"]
    assert [path.name for path in tmp_path.glob("*run.json*")] == ["run.json"]


@pytest.mark.parametrize("number", SIGNALS)
def test_a_run_stopped_while_mxnet_is_loading_leaves_the_old_file(stop, tmp_path, number):
    (tmp_path / "run.json").write_text("precious")
    stop(["--op", "Dense", "--output", "run.json"], number, is_due=lambda: True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"run.json": "precious"}


def test_a_worker_behind_a_wrapper_script_dies_with_the_driver(stop, faulty, tmp_path):
    wrapper = tmp_path / "python"
    wrapper.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    wrapper.chmod(0o755)
    stop(["--load", faulty, "--op", "Stuck", "--python", wrapper], signal.SIGKILL)


def journal_lines(path):
    with contextlib.suppress(FileNotFoundError):
        return path.with_name(f"{path.name}.journal").read_text().split("\n")[:-1]
    return []


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("command", ["check", "model"])
def test_a_stopped_check_or_model_keeps_what_it_measured(stop, faulty, tmp_path, command, number):
    """In a check, one of the two workers is always paused by SIGSTOP, and must die too."""
    output = tmp_path / "out.json"
    words = {
        "check": ["--load", faulty, "--op", "Fine", "--sweep", "number=[1,2,3]"],
        "model": ["squeezenet1.1", "--input", "data=1,3,224,224"],
    }
    words = [command, *words[command], "--output", output]
    stop(words, number, is_due=lambda: len(journal_lines(output)) > 1)
    if number == signal.SIGKILL:
        kept = journal_lines(output)[1:]
        stop([*words, "--resume"], number, is_due=lambda: len(journal_lines(output)) > 1 + len(kept))
        assert journal_lines(output)[1:][: len(kept)] == kept
    else:
        saved = json.loads(output.read_text())
        assert (saved["kind"], saved["complete"]) == (command, False)
        assert saved.get("comparisons") or saved["results"] or saved["whole"]["phases"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_check_stopped_while_one_side_is_stuck_leaves_neither(stop, faulty, number):
    stop(["check", "--load", faulty, "--op", "Stuck"], number)


def test_a_model_stopped_while_it_is_stuck_leaves_no_worker(stop, tmp_path):
    def variable(name):
        return {"op": "null", "name": name, "inputs": []}

    gamma = {"op": "_sample_gamma", "name": "gamma", "inputs": [[0, 0, 0], [1, 0, 0]]}
    graph = {"nodes": [variable("alpha"), variable("scale"), gamma], "heads": [[2, 0, 0]]}
    (tmp_path / "net-symbol.json").write_text(json.dumps(graph))

    def is_spinning():
        """An engine's thread, as importing MXNet keeps only the main one busy."""
        with contextlib.suppress(psutil.NoSuchProcess):
            for driver in psutil.Process().children():
                for worker in driver.children():
                    if any(each.id != worker.pid and each.user_time > 1 for each in worker.threads()):
                        return True
        return False

    inputs = ["alpha={shape: 1, constant: -5}", "scale={shape: 1, constant: 1}"]
    stop(["model", "net-symbol.json", "--input", *inputs], signal.SIGKILL, is_due=is_spinning)
