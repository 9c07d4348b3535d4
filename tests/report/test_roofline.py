import pytest

import gluonbench
from gluonbench import reports
from gluonbench.common import resources
from gluonbench.measure.runs import ceilings as measuring
from gluonbench.options.settings import Settings
from gluonbench.reports import roofline
from gluonbench.results.ceilings import Ceiling, Ceilings
from gluonbench.results.documents import Run
from gluonbench.results.files import storage

CEILINGS = Ceilings({"float32": Ceiling(100e9, 10e9), "float16": Ceiling(None, 10e9)}, cache_bytes=32_000_000)


def standing(result):
    return roofline.standing(CEILINGS, result, result.phases["forward"])


@pytest.mark.parametrize(
    ("flops", "moved", "bound", "text"),
    [
        (50e6, 1e6, "compute", "50%"),
        (1e6, 2.5e6, "memory", "25%"),
        (None, 1e3, "memory", "<1%"),
        (None, 30e6, "memory", "in cache"),
        (None, 40e6, "memory", ">100%"),
        (400e6, 1e6, "compute", ">100%"),
    ],
)
def test_a_millisecond_against_its_limit(timed, flops, moved, bound, text):
    found = standing(timed("a", 1e-3, flops, moved))
    assert (found.bound, found.text) == (bound, text)


@pytest.mark.parametrize(
    "fields",
    [
        {"parameters": {"dtype": "float64"}},
        {"parameters": {"dtype": "float16"}},
        {"is_quantized": True},
        {"env": {"OMP_NUM_THREADS": "1"}},
    ],
)
def test_no_share_is_given_where_the_ceiling_does_not_apply(timed, fields):
    assert standing(timed("a", 1e-3, 50e6, 1e6, **fields)) is None


def test_flops_alone_do_not_make_a_case_compute_bound(timed):
    assert standing(timed("a", 1e-3, 1e6)) is None


def test_the_terminal_lists_the_most_to_gain_and_explains_the_cache(timed):
    results = [
        timed("small", 1e-3, 1e6, 1e3),
        timed("large", 0.1, 5e9, 1e3),
        timed("tuned", 10, 950e9, 1e3),
        timed("cached", 1e-3, None, 30e6),
    ]
    text = reports.render(Run(results=results, ceilings=CEILINGS), "table")
    gains = text.split("Most to gain")[1].split("\n\n")[0].splitlines()[2:]
    assert [line.split() for line in gains] == [
        ["large", "forward", "50%", "compute", "50.0", "ms"],
        ["small", "forward", "1%", "compute", "990", "us"],
    ]
    assert "in cache: the data fits" in text
    assert "300%" not in text


def test_the_largest_cache_is_read(tmp_path):
    assert resources.largest_cache(tmp_path) is None
    for index, size in enumerate(["48K\n", "32768K\n"]):
        (tmp_path / f"index{index}").mkdir()
        (tmp_path / f"index{index}" / "size").write_text(size)
    assert resources.largest_cache(tmp_path) == 32 * 2**20


def test_ceilings_are_measured_for_the_runs_dtype_and_survive_a_resume(tmp_path, monkeypatch):
    monkeypatch.setattr(measuring, "_SETTINGS", Settings(warmup=1, runs=1))
    monkeypatch.setattr(measuring, "_sizes", lambda target, cache_bytes: (64, 2**20))
    path = tmp_path / "run.json"
    request = dict(preset="smoke", dtype="float64", threads=1, runs=2, output=path)
    run = gluonbench.run("nd.dot", roofline=True, **request)
    ((dtype, ceiling),) = storage.load(path).ceilings.dtypes.items()
    assert dtype == "float64"
    assert min(ceiling.flops_per_s, ceiling.bytes_per_s) > 0
    assert "float64" in ceiling.cases[0]
    assert run.to_rows()[0]["bound"] in ("compute", "memory")
    assert gluonbench.run("nd.dot", resume=True, **request).ceilings == run.ceilings
