"""Measures benchmarks, forward and backward, and prints a table."""

from __future__ import annotations

from typing import Any

from gluonbench.cli import printing

USAGE = "[options]"
EXAMPLES = """\
  gluonbench --op Conv2DTranspose --ctx gpu
  gluonbench --op Dense LSTM batch_dot --preset smoke --mode hybrid --output run.json
  gluonbench --op Dense --set data=64x1024 --sweep 'units=[256,1024]' --verify
  gluonbench --load my_blocks.py --python mxnet==1.8.0.post0
"""


def execute(format: str = "table", **arguments: Any) -> int:
    from gluonbench.commands.run import run

    return printing.show(run(**arguments), format)
