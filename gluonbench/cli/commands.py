"""The commands as --help shows them. Their other flags are declared in options/."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gluonbench import __version__


@dataclass(frozen=True)
class Command:
    job: str  # in the list of all commands
    description: str
    usage: str
    examples: str
    own_arguments: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # for add_argument
    common: str = ""  # the flags that -h shows; empty for all


OVERALL: dict[str, dict[str, Any]] = {
    "--version": dict(action="version", version=f"gluonbench {__version__}", help="show the version"),
    "--debug": dict(action="store_true", help="show tracebacks, and what workers print"),
    "--completion": dict(
        choices=("bash", "zsh", "tcsh"), help="print a script that completes commands and flags"
    ),
}
_NETWORK = {"network": dict(metavar="NAME_OR_FILE", help="a name in Gluon's model zoo, or a -symbol.json")}

COMMANDS = {
    "run": Command(
        "measure benchmarks (the default)",
        "Measures benchmarks, forward and backward, and prints a table.",
        "[options]",
        """\
  gluonbench --op Conv2DTranspose --ctx gpu
  gluonbench --op Dense LSTM batch_dot --preset smoke --mode hybrid --output run.json
  gluonbench --op Dense --set data=64x1024 --sweep 'units=[256,1024]' --verify
  gluonbench --load my_blocks.py --python mxnet==1.8.0.post0
""",
        common="--op --load --suite --preset --set --sweep --python --ctx --threads "
        "--verify --memory --output",
    ),
    "list": Command(
        "show the benchmarks with their parameters, or a suite's cases",
        "Shows the benchmarks with their default parameters, or the cases of a suite, without measuring.",
        "[NAME ...] [options]",
        """\
  gluonbench list 'Conv*' nd.dot
  gluonbench list --load my_blocks.py
  gluonbench list --suite resnext50 --format json
""",
        {
            "names": dict(nargs="*", metavar="NAME", help="benchmarks, by name or glob"),
            "--format": dict(choices=("table", "json"), default="table", help="the format (default: table)"),
        },
    ),
    "check": Command(
        "measure two builds or settings in turns, and judge",
        "Measures two builds or settings in turns, and judges each case. By default, the suite `release`.",
        "[--baseline ENV] [--candidate ENV] [options]",
        """\
  gluonbench check --baseline mxnet==1.6.0 --candidate mxnet==1.9.1 --op MaxPool2D BatchNorm LayerNorm
  gluonbench check --baseline mxnet==1.9.1 --candidate ../my-mxnet-checkout --output check.html
  gluonbench check --candidate-env MXNET_MKLDNN_ENABLED=0 --op 'Conv*' --preset smoke
  gluonbench check --model my-symbol.json --params my-0000.params --input data=x.npy --baseline mxnet==1.6.0
  gluonbench check --model resnet18_v1 --input data=1,3,224,224 --candidate onnxruntime
  gluonbench check --load mine.py --baseline-op OldCell --candidate-op NewCell --sweep 'batch=[1,32]'
""",
        common="--baseline --baseline-env --op --suite --load --set --model --input --ctx --threads "
        "--no-times --explain --threshold --accept --output --resume",
    ),
    "compare": Command(
        "judge two saved runs",
        "Judges two saved runs. That is weaker evidence than `check`, which measures in turns.",
        "OLD.json NEW.json [options]",
        """\
  gluonbench --suite release --processes 10 --output old.json
  gluonbench compare old.json new.json --threshold 20
""",
        {
            "old": dict(metavar="OLD.json", help="the baseline, from `run` or `model`"),
            "new": dict(metavar="NEW.json", help="the candidate"),
        },
    ),
    "history": Command(
        "find the night on which saved results got slower",
        "Reads saved runs, models and checks in the order they were made, and finds where they changed.",
        "FILE_OR_DIR ... [options]",
        """\
  gluonbench check --baseline mxnet==1.9.1 --candidate . --label 3f2c1ab --output nights/05-17.json
  gluonbench history nights --output history.html --fail-within 7 --accept accepted.yaml
""",
        {"sources": dict(nargs="+", metavar="FILE_OR_DIR", help="result files, or folders of them")},
    ),
    "model": Command(
        "time a network, whole and layer by layer",
        "Times a network whole and layer by layer, and looks for the settings that make it faster.",
        "NAME_OR_FILE --input NAME=SHAPE [options]",
        """\
  gluonbench model resnet50_v1 --input data=1,3,224,224
  gluonbench model MyNet --load my_blocks.py --input data=8,128 --train
  gluonbench model my-symbol.json --params my-0000.params --input data=image.npy --tune
  gluonbench model my-symbol.json --input data0=1,384 data1=1,384 data2=1 --save-suite layers.yaml
  gluonbench check --baseline mxnet==1.6.0 --suite layers.yaml
""",
        _NETWORK,
        common="--load --input --params --train --tune --save-suite --python --ctx --threads --output",
    ),
    "profile": Command(
        "find where your own script spends its time, block by block",
        "Runs your training or inference script as it is, and times its steps and its Gluon blocks.",
        "SCRIPT [options] [-- ARGS]",
        """\
  gluonbench profile train.py --steps 20 -- --batch-size 32
  gluonbench profile train.py --steps 20 --python ~/venvs/training --output profile.html
  gluonbench profile train.py --steps 20 --save-suite mine.yaml
  gluonbench check --baseline mxnet==1.8.0.post0 --suite mine.yaml
""",
        {"script": dict(metavar="SCRIPT", help="a Python file; its own arguments follow --")},
    ),
    "capacity": Command(
        "find the batch size, processes and threads that serve a network best",
        "Finds the batch size, processes and threads that serve the most samples a second within a latency.",
        "NAME_OR_FILE --input NAME=SHAPE --latency p99=TIME [options]",
        """\
  gluonbench capacity resnet18_v1 --input data=1,3,224,224 --latency p99=100ms
  gluonbench capacity my-symbol.json --params my-0000.params --input data=1,3,224,224 --output capacity.html
""",
        _NETWORK,
        common="--input --params --latency --batches --python --ctx --threads --output",
    ),
    "report": Command(
        "render saved results again, and join shards",
        "Renders a saved result again, or joins the shards of a run or a check into one. Needs no MXNet.",
        "FILE.json ... [options]",
        """\
  gluonbench report run.json --output run.html run.csv
  gluonbench report shard-*.json --output check.json --format markdown >> "$GITHUB_STEP_SUMMARY"
""",
        {"sources": dict(nargs="+", metavar="FILE.json", help="one result, or all shards of one")},
    ),
    "doctor": Command(
        "show what is installed, what is wrong, and how to mend it",
        "Shows what is installed, what is wrong, and the command that mends it.",
        "[--python ENV] [--ctx DEVICE] [--self-test]",
        """\
  gluonbench doctor
  gluonbench doctor --ctx gpu --python ~/venvs/serving
  gluonbench doctor --self-test
""",
        {
            "--self-test": dict(
                action="store_true",
                help="run trials with known answers, to see how far to trust this machine; "
                "takes about a minute",
            )
        },
    ),
}
