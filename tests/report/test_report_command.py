import json
import subprocess
import sys

import pytest

from gluonbench import reports
from gluonbench.cli.main import main
from gluonbench.results.ceilings import Ceiling, Ceilings
from gluonbench.results.documents import Check, Run
from gluonbench.results.files import storage


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, document):
        (tmp_path / name).write_text(reports.render(document, "json"))
        return name

    return write


@pytest.fixture
def shard(save, timed):
    def write(number, total=3, name=None, **fields):
        fields = {"selection": "abc", "results": [timed(f"case{number}")], **fields}
        return save(name or f"{number}.json", Run(shard=(number, total), **fields))

    return write


def test_every_format_is_written_without_mxnet(save, sample, tmp_path):
    outputs = [f"out{extension}" for extension in reports.EXTENSIONS]
    program = (
        "import sys; sys.modules['mxnet'] = None; from gluonbench.cli.main import main; sys.exit(main())"
    )
    words = ["report", save("run.json", sample("run")), "--output", *outputs]
    done = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout == reports.render(sample("run"), "table")
    assert all("nn.Dense" in (tmp_path / name).read_text() for name in outputs)


def test_shards_become_one(shard):
    assert main(["report", shard(3), shard(1), shard(2, results=[]), "--output", "all.json"]) == 0
    whole = storage.load("all.json")
    assert [result.id for result in whole.results] == ["case1", "case3"]
    assert (whole.shard, whole.complete, whole.warnings) == (None, True, [])


def test_a_finding_in_any_shard_fails_the_whole(save, judged, capsys):
    cases = [judged("a", "same", 1.0), judged("b", "slower", 2.0)]
    names = [save(f"{n}.json", Check(shard=(n, 2), comparisons=[case])) for n, case in enumerate(cases, 1)]
    assert main(["report", *names, "--format", "markdown"]) == 1
    assert "Failed: 1 slower, of 2 cases" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("present", "message"), [((1, 3), "missing shard 2/3"), ((2,), "missing shard 1/3, 3/3")]
)
def test_a_missing_shard_is_named_and_does_not_pass(shard, capsys, present, message):
    assert main(["report", *map(shard, present), "--output", "part.json"]) == 2
    assert all(message in text for text in capsys.readouterr())
    assert main(["report", "part.json"]) == 2
    assert message in capsys.readouterr().out


def test_a_shard_that_was_once_reported_alone_still_joins(shard):
    main(["report", shard(1, 2), "--output", "copy.json"])
    assert main(["report", "copy.json", shard(2, 2)]) == 0


def test_shards_from_either_side_of_an_edit_are_refused(shard, capsys):
    assert main(["report", *(shard(n, 2, sources={"the suite": str(n)}) for n in (1, 2))]) == 2
    assert "the suite has changed" in capsys.readouterr().err


def test_an_interrupted_shard_does_not_pass(shard, capsys):
    assert main(["report", shard(1, 2), shard(2, 2, complete=False)]) == 2
    assert "unfinished shard in 2.json" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"number": 1}, "given twice"),
        ({"number": 2, "total": 4}, "the number of shards"),
        ({"number": 2, "selection": "xyz"}, "the selection of cases"),
        ({"number": 2, "environment": {"mxnet": "1.6.0"}}, "is 1.6.0"),
        ({"number": 2, "settings": {"mode": "hybrid"}}, "the setting mode"),
    ],
)
def test_a_foreign_shard_is_refused(shard, capsys, other, message):
    assert main(["report", shard(1), shard(name="other.json", **other)]) == 2
    assert message in capsys.readouterr().err


def test_whole_runs_are_not_joined(save, mixed_run, capsys):
    assert main(["report", save("a.json", mixed_run), save("b.json", mixed_run)]) == 2
    assert "gluonbench compare" in capsys.readouterr().err


def test_unlike_machines_are_named_and_share_no_roofline(shard, capsys):
    ceilings = Ceilings({"float32": Ceiling(1e11, 1e10)})
    names = [shard(n, 2, environment={"processor": f"make {n}"}, ceilings=ceilings) for n in (1, 2)]
    assert main(["report", *names, "--format", "json"]) == 0
    whole = json.loads(capsys.readouterr().out)
    assert whole["ceilings"] is None
    assert "from 1.json to 2.json, processor was make 1, is make 2" in whole["warnings"][0]


@pytest.mark.parametrize(
    ("output", "message"),
    [("a.pdf", "End its name in"), ("nowhere/a.html", "cannot write"), ("1.json", "both read and written")],
)
def test_a_bad_output_is_refused_before_any_is_written(shard, tmp_path, capsys, output, message):
    assert main(["report", shard(1, 1), "--output", "a.csv", output]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["1.json"]


@pytest.mark.parametrize("output", ["a.pdf", "nowhere/a.html"])
def test_a_run_refuses_a_bad_output_before_it_looks_for_mxnet(save, capsys, output):
    assert main(["--op", "Dense", "--python", "/no/such/python", "--output", output]) == 2
    assert output.split("/")[0] in capsys.readouterr().err
