"""However a measurement is cut up, in shards or by interruptions, the parts give the whole."""

import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gluonbench
from gluonbench import UsageError
from gluonbench.cli.main import main
from gluonbench.results.files import shards, storage
from gluonbench.results.files.outputs import NotSaved, Outputs

PROPERTY = settings(derandomize=True, deadline=None, max_examples=15, suppress_health_check=list(HealthCheck))
SELECTIONS = st.fixed_dictionaries(
    {
        "op": st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=4, unique=True),
        "sweep": st.fixed_dictionaries({"size": st.lists(st.integers(1, 12), min_size=1, max_size=2)}),
    }
)
COMMANDS = pytest.mark.parametrize("command", ["run", "check"])


def measured(command, **flags):
    more = {"candidate_env": {"SLOW": 1}} if command == "check" else {}
    return getattr(gluonbench, command)(runs=3, **more, **flags)


def content(document):
    cases = document.comparisons if document.kind == "check" else document.results
    return sorted(cases, key=lambda case: case.id), document.complete, document.exit_status, document.work


def joined(*names):
    return shards.join([(name, storage.load(name)) for name in names])


def cleared():
    for path in Path().glob("*.json*"):
        path.unlink()


@COMMANDS
@PROPERTY
@given(selection=SELECTIONS, total=st.integers(2, 5))
def test_joined_shards_equal_the_whole(machine, command, selection, total):
    names = [f"{number}.json" for number in range(1, total + 1)]
    for number, name in enumerate(names, 1):
        measured(command, **selection, shard=f"{number}/{total}", output=name)
    measured(command, **selection, output="whole.json")
    parts, whole = joined(*names[::-1]), storage.load("whole.json")
    for case in (case for each in (parts, whole) for case in getattr(each, "comparisons", ())):
        for phase in case.phases.values():  # each shard learns the typical noise of its own machine
            phase.low = phase.high = phase.p_value = None
            phase.verdict = phase.verdict.replace("inconclusive", "same")
        case.verdict = case.verdict.replace("inconclusive", "same")
    assert content(parts) == content(whole)


@COMMANDS
@PROPERTY
@given(
    selection=SELECTIONS, stops=st.lists(st.integers(1, 9), min_size=1, max_size=3), is_killed=st.booleans()
)
def test_a_resumed_measurement_equals_an_uninterrupted_one(
    machine, monkeypatch, command, selection, stops, is_killed
):
    def lost(self, document, spared):
        raise NotSaved("only the journal is left", document)

    cleared()
    for machine.interrupt_at in stops:
        machine.prepared.clear()
        with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt, NotSaved):
            if is_killed:
                patch.setattr(Outputs, "save", lost)
            measured(command, **selection, output="out.json", resume=True)
    machine.interrupt_at = None
    resumed = measured(command, **selection, output="out.json", resume=True)
    assert content(resumed) == content(measured(command, **selection))
    assert [path.name for path in Path().iterdir() if "json" in path.name] == ["out.json"]


@COMMANDS
def test_shards_are_resumed_and_joined_after_an_operator_is_added(machine, command):
    def shard(number, op):
        machine.prepared.clear()
        measured(command, op=list(op), shard=f"{number}/2", output=f"{number}.json", resume=True)
        return set(machine.prepared)

    assert [shard(1, "bcd"), shard(2, "bcd")] == [{"b", "d"}, {"c"}]
    assert shard(2, "abcd") == {"b", "d"}
    partly = joined("1.json", "2.json")
    assert not partly.complete and "no shard has 1 case, such as a" in partly.warnings[0]
    assert shard(1, "abcd") == {"a", "c"}
    assert [case.id for case in content(joined("1.json", "2.json"))[0]] == list("abcd")
    assert content(joined("1.json", "2.json"))[1:] == content(measured(command, op=list("abcd")))[1:]


def test_a_case_that_was_cut_short_is_measured_again_with_more_time(machine):
    def sampled(max_time):
        return gluonbench.run("a", max_time=max_time, output="out.json", resume=True).results[0].cut_short

    assert [sampled(1e-6), sampled(1e-7), sampled(100)] == [True, True, False]
    assert machine.prepared == ["a", "a"]


def test_a_suite_that_gains_a_case_is_resumed(machine):
    for names in ("ab", "abc"):
        Path("suite.yaml").write_text(json.dumps({"cases": [{"benchmark": name} for name in names]}))
        found = measured("run", suite="suite.yaml", output="out.json", resume=True)
    assert machine.prepared == [result.id for result in found.results] == list("abc")


@COMMANDS
def test_a_shard_that_was_given_more_effort_still_joins(machine, command):
    for number, max_time in ((1, 1), (2, 1), (1, 50)):
        measured(
            command,
            op=["a", "b"],
            shard=f"{number}/2",
            max_time=max_time,
            output=f"{number}.json",
            resume=True,
        )
    assert joined("1.json", "2.json").complete


@COMMANDS
@pytest.mark.parametrize(("key", "joins"), [("library_sha256", False), ("mxnet", False), ("host", True)])
def test_another_build_is_neither_resumed_nor_joined_and_another_host_only_joined(
    machine, command, key, joins
):
    measured(command, op=["a", "b"], shard="1/2", output="1.json")
    machine.environment[key] = "other"
    with pytest.raises(UsageError, match=f"{key} was .*, is other"):
        measured(command, op=["a", "b"], shard="1/2", output="1.json", resume=True)
    measured(command, op=["a", "b"], shard="2/2", output="2.json")
    assert main(["report", "1.json", "2.json"]) == (0 if joins else 2)


def test_shards_of_unrelated_selections_are_not_joined(machine):
    for number, op in ((1, "ab"), (2, "bc")):
        measured("run", op=list(op), shard=f"{number}/2", output=f"{number}.json")
    with pytest.raises(UsageError, match="selection of cases"):
        joined("1.json", "2.json")


@pytest.mark.parametrize(("flags", "status"), [([], 2), (["--bisect"], 125)])
def test_a_lone_shard_does_not_pass_against_the_whole(machine, capsys, flags, status):
    measured("run", op=["a", "b"], output="whole.json")
    measured("run", op=["a", "b"], shard="1/2", output="1.json")
    for files_given in (["whole.json", "1.json"], ["1.json", "whole.json"]):
        assert main(["compare", *files_given, "--threshold", "90", *flags]) == status
        assert "only shard 1/2" in " ".join(capsys.readouterr().out.split())
    assert main(["compare", "1.json", "1.json", "--threshold", "90", *flags]) == 0


@pytest.mark.parametrize("name", ["out.json", "out.html"])
def test_a_second_command_with_the_same_output_is_refused(machine, name):
    with (
        Outputs({Path(name): "json"}, str).held(),
        pytest.raises(UsageError, match="another command is writing"),
    ):
        measured("run", op="a", output=f"./{name}")
    assert not machine.prepared
    measured("run", op="a", output=name)
    assert [path.name for path in Path().iterdir()] == [name]


def test_results_of_the_former_way_of_timing_are_named_and_not_resumed(machine, capsys):
    measured("run", op="a", output="old.json")
    saved = json.loads(Path("old.json").read_text())
    del saved["timing"]
    Path("old.json").write_text(json.dumps(saved))
    measured("run", op="a", output="new.json")
    for other, warns in (("new.json", True), ("old.json", False)):
        main(["compare", "old.json", other])
        assert ("way of timing" in " ".join(capsys.readouterr().out.split())) == warns
    with pytest.raises(UsageError, match="json: the way of timing has changed"):
        measured("run", op=["a", "b"], output="old.json", resume=True)
