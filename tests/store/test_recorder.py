"""Result files under interruptions, full disks and damage."""

import contextlib
import dataclasses
import json
import os
import resource
import stat
import threading

import pytest

from gluonbench import UsageError
from gluonbench.commands.keywords import outputs_of
from gluonbench.results.documents import Check, Run, as_data
from gluonbench.results.files import storage
from gluonbench.results.files.outputs import NotSaved
from gluonbench.results.files.recorder import Interrupted, Recorder
from gluonbench.results.observation import Fault, Observation
from gluonbench.results.result import Result, Verification


def recorder_for(path, resume=False):
    return Recorder(outputs_of({"output": path}), resume)


def record(path, ids, resume=False, then=None, **environment):
    """A run of `ids`. Returns those that were taken over from an earlier one."""
    recorder, run = recorder_for(path, resume), Run(environment=environment)
    earlier = [entry.id for entry in recorder.begin(run)]
    results = [Result(name, "f", notes=["." * 1000]) for name in [*earlier, *ids]]
    with recorder.saving(lambda: dataclasses.replace(run, results=results)):
        for result in results[len(earlier) :]:
            recorder.keep(result)
        if then is not None:
            raise then
    return earlier


def ids_in(path):
    return "".join(result.id for result in storage.load(path).results)


@contextlib.contextmanager
def disk_full_after(size):
    """The kernel cuts a write short at the limit and refuses the next, as it does on a full disk."""
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.json"


def test_a_full_disk_spares_the_old_file_and_what_the_journal_holds(path, capsys):
    record(path, "z")
    with disk_full_after(4000), pytest.raises(NotSaved, match="--resume") as caught:
        record(path, "abcd")
    assert "kept in memory only" in capsys.readouterr().err
    assert len(caught.value.document.results) == 4
    assert ids_in(path) == "z"
    assert record(path, "cd", resume=True) == ["a", "b"]
    assert ids_in(path) == "abcd"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(("ending", "raised"), [(KeyboardInterrupt, Interrupted), (OSError, OSError)])
def test_any_ending_saves_what_is_finished(path, ending, raised):
    with pytest.raises(raised):
        record(path, "ab", then=ending)
    assert (ids_in(path), storage.load(path).complete) == ("ab", False)


def test_a_run_that_ends_before_its_first_result_touches_nothing(path):
    record(path, "z")
    with pytest.raises(UsageError):
        record(path, "", then=UsageError)
    assert ids_in(path) == "z"


def test_a_killed_runs_journal_is_moved_aside_and_not_overwritten(path):
    path.with_name("run.json.journal").write_text("hours of work")
    record(path, "a")
    assert path.with_name("run.json.journal.1").read_text() == "hours of work"


def test_resuming_needs_the_same_environment(path):
    record(path, "a", mxnet="1.8.0")
    with pytest.raises(UsageError, match=r"mxnet was 1\.8\.0, is 1\.9\.1"):
        record(path, "b", resume=True, mxnet="1.9.1")
    assert ids_in(path) == "a"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", b'{"format": 1, "kind": "ru', "damaged"),
        ("run.json", b"\xff\xfe\x00", "damaged"),
        ("run.json", b"[]", "not a gluonbench result file"),
        ("run.json", json.dumps({"format": 2, "kind": "run"}).encode(), "Upgrade gluonbench"),
        ("run.json", json.dumps({"format": 1, "kind": "run", "results": [{"id": 3}]}).encode(), "results.0"),
        ("run.json.journal", b"{\n", "Delete it"),
        ("run.json.journal", json.dumps(as_data(Run())).encode() + b"\n3\n", "Delete it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_or_newer_file_is_refused_and_left_alone(path, name, content, message):
    path.with_name(name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        record(path, "a", resume=True)
    assert path.with_name(name).read_bytes() == content


@pytest.mark.parametrize(
    ("name", "resume", "message"),
    [("no/run.json", False, "cannot write"), ("run.txt", False, "format"), ("run.csv", True, "FILE.json")],
)
def test_a_bad_output_is_refused_at_once(tmp_path, name, resume, message):
    with pytest.raises(UsageError, match=message):
        recorder_for(tmp_path / name, resume)


def test_writing_keeps_a_link_and_the_files_permissions(path):
    target = path.with_name("target")
    target.touch(0o600)
    path.symlink_to(target)
    storage.write_atomically(path, "new")
    assert (path.is_symlink(), target.read_text(), stat.S_IMODE(target.stat().st_mode)) == (
        True,
        "new",
        0o600,
    )


def test_a_named_pipe_is_written_to_and_not_replaced(path):
    os.mkfifo(path)
    threading.Thread(target=storage.write_atomically, args=(path, "through"), daemon=True).start()
    assert path.read_text() == "through"
    assert path.is_fifo()


@pytest.mark.parametrize(("timeout", "kept"), [(5, "abcde"), (50, "ae")])
def test_another_timeout_tries_again_the_selected_cases_that_fell_short(path, timeout, kept):
    entries = [
        Result("a", "f"),
        Result("b", "f", status="timeout"),
        Result("c", "f", verification=Verification("not verified")),
        Result("e", "f", status="timeout"),
    ]
    faulty = Observation("d", faults={"candidate": Fault("timeout")})
    earlier = []
    for saved in (Run(results=entries), Check(observations=[faulty])):
        saved.settings["timeout"] = 5
        path.write_text(json.dumps(as_data(saved)))
        earlier += recorder_for(path, True).begin(
            type(saved)(settings={"timeout": timeout}, work=dict.fromkeys("abcd", ""))
        )
    assert "".join(sorted(entry.id for entry in earlier)) == kept
