"""The command that repeats a case keeps every option that bears on its verdict."""

import pytest

from gluonbench.cases.command_line import words_for
from gluonbench.cli import main
from gluonbench.options.arguments import Arguments

SIDES = dict(baseline="mxnet==1.6.0", baseline_threads=2, candidate_env={"MXNET_USE_FUSION": "0"})
SETTINGS = dict(
    **dict(ctx="gpu:1", threads=3, mode="static", seed=4, warmup=0, runs=7, timeout=9.0, max_pairs=6),
    **dict(values=False, tolerance={"float32": 0.01}, memory=True, first_call=True, pin=False),
    **dict(cold_cache=True, threshold=2.0),
)
BENCHMARKS = dict(
    **dict(
        suite="my suite.yaml", tag=["!slow"], sweep={"units": [1, 2]}, set={"data": (2, 8), "act": "relu"}
    ),
    **dict(candidate_op="Dense", candidate_set={"use_bias": False}, candidate_mode="hybrid"),
)
MODEL = dict(
    **dict(
        model="a-symbol.json", params="a.params", input={"data": "x.npy"}, cut="fc", batch=2, batch_axis=0
    ),
    **dict(min_top1=90.0, layers=False, calibration="c.npy", candidate_precision="int8"),
)
# These would hide the finding, write files, or are an average over many cases.
LEFT_OUT = dict(
    **dict(accept="known.yaml", strict=False, max_time=1.0, explain=True, label="night"),
    **dict(reproducer="scripts", reproducer_data=True),
)


@pytest.mark.parametrize("subject", [BENCHMARKS, MODEL], ids=["benchmarks", "model"])
def test_the_words_parse_to_the_same_arguments(subject):
    kept = {**SIDES, **SETTINGS, **subject}
    words = words_for(Arguments.of("check", {**kept, **LEFT_OUT}))
    parsed = vars(main._parser("check", is_named=True).parse_args(words[2:]))
    given = {key: value for key, value in parsed.items() if value is not None}
    assert Arguments.of("check", given) == Arguments.of("check", kept)
