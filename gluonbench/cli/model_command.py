"""Times a network whole and layer by layer, and looks for the settings that make it faster."""

from __future__ import annotations

import argparse
from typing import Any

from gluonbench.cli import printing

USAGE = "NAME_OR_FILE --input NAME=SHAPE [options]"
EXAMPLES = """\
  gluonbench model resnet50_v1 --input data=1,3,224,224
  gluonbench model my-symbol.json --params my-0000.params --input data=image.npy --tune
  gluonbench model my-symbol.json --input data0=1,384 data1=1,384 data2=1 --save-suite layers.yaml
  gluonbench check --baseline mxnet==1.6.0 --suite layers.yaml
"""


def add_own_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "network", metavar="NAME_OR_FILE", help="a name in Gluon's model zoo, or a -symbol.json"
    )


def execute(format: str = "table", **arguments: Any) -> int:
    from gluonbench.commands.model.command import model

    return printing.show(model(**arguments), format)
