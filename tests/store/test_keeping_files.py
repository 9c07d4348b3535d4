"""No command costs the user a file that cannot be made again."""

import json
from pathlib import Path

import pytest

import gluonbench
from gluonbench import UsageError
from gluonbench.cli.main import main
from gluonbench.results.files import storage


def interrupted(machine, command, at, **flags):
    machine.prepared.clear()
    machine.interrupt_at = at
    with pytest.raises(KeyboardInterrupt):
        getattr(gluonbench, command)(op=list("abc"), runs=3, **flags)
    machine.interrupt_at = None
    machine.prepared.clear()


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize("resume", [False, True])
def test_an_interruption_leaves_finished_files_as_they_were(machine, command, resume):
    outputs = ["out.json", "out.html"]
    getattr(gluonbench, command)(op="a", runs=3, output=outputs)
    before = [Path(name).read_bytes() for name in outputs]
    interrupted(machine, command, 2 if command == "run" else 3, output=outputs, resume=resume)
    assert [Path(name).read_bytes() for name in outputs] == before
    assert Path("out.json.journal").exists()
    resumed = getattr(gluonbench, command)(op=list("abc"), runs=3, output=outputs, resume=True)
    assert resumed.complete and sorted(storage.load("out.json").work) == list("abc")
    assert not Path("out.json.journal").exists()


def test_an_unfinished_file_grows_when_it_is_resumed_and_is_otherwise_kept(machine):
    interrupted(machine, "run", 2, output="out.json")
    interrupted(machine, "run", 2, output="out.json", resume=True)
    assert [result.id for result in storage.load("out.json").results] == ["a", "b"]
    interrupted(machine, "run", 2, output="out.json")
    assert [result.id for result in storage.load("out.json").results] == ["a", "b"]


@pytest.mark.parametrize(
    "words",
    [["history", "."], ["compare", "1.json", "2.json"], ["report", "history.json"], ["report", "part.json"]],
)
def test_what_follows_from_other_files_replaces_no_measurement(machine, words, capsys):
    for name in ("1.json", "2.json", "3.json"):
        gluonbench.run("a", runs=3, output=name)
    assert [main(["history", ".", "--output", "history.json"]) for _ in range(2)] == [0, 0]
    interrupted(machine, "run", 2, output="part.json")
    night = Path("3.json").read_bytes()
    assert main([*words, "--output", "3.json"]) == 2
    assert "3.json holds another result" in capsys.readouterr().err and Path("3.json").read_bytes() == night


def test_another_programs_file_is_refused_before_anything_is_measured(machine):
    Path("mine.json").write_text('{"nodes": []}')
    with pytest.raises(UsageError, match="is not a gluonbench result file"):
        gluonbench.run("a", output="mine.json")
    assert not machine.prepared and Path("mine.json").read_text() == '{"nodes": []}'


@pytest.mark.parametrize(
    "text", ['{"format": 1, "ki', '{"a": 1}\n{"a": 2}\n', '{"format": 99, "kind": "run"}']
)
def test_a_file_that_cannot_be_read_is_moved_aside(machine, text):
    Path("mine.json").write_text(text)
    for _ in range(2):
        gluonbench.run("a", runs=3, output="mine.json")
    assert storage.load("mine.json").complete
    assert [path.read_text() for path in Path().glob("mine.json.*")] == [text]


def test_a_changed_hidden_variable_stops_a_resume(machine):
    machine.environment.update(variables={"MXNET_X": "<hidden>"}, hidden_variables={"MXNET_X": "aaaa"})
    gluonbench.run("a", runs=3, output="out.json")
    machine.environment["hidden_variables"] = {"MXNET_X": "bbbb"}
    with pytest.raises(UsageError, match="the variable MXNET_X has changed"):
        gluonbench.run("a", runs=3, output="out.json", resume=True)


@pytest.mark.parametrize(("depth", "status"), [(50, 0), (200, 2), (900, 2), (5000, 2)])
@pytest.mark.parametrize("brackets", [("[", "]"), ('{"a":', "}")])
def test_deeply_nested_parameters_are_shown_or_refused_in_words(machine, depth, status, brackets, capsys):
    gluonbench.run("a", runs=3, output="run.json")
    data = json.loads(Path("run.json").read_text())
    data["results"][0]["parameters"]["size"] = "HERE"
    nested = f"{brackets[0] * depth}1{brackets[1] * depth}"
    Path("run.json").write_text(json.dumps(data).replace('"HERE"', nested))
    assert main(["report", "run.json", "--output", "a.html", "a.md", "a.csv", "a.json"]) == status
    assert ("run.json is damaged" in capsys.readouterr().err) == bool(status)
