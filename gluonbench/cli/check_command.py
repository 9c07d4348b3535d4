"""Measures two builds or settings in turns, and judges each case. By default, the suite `release`."""

from __future__ import annotations

from typing import Any

from gluonbench.cli import judging

USAGE = "[--baseline ENV] [--candidate ENV] [options]"
EXAMPLES = """\
  gluonbench check --baseline mxnet==1.6.0 --candidate mxnet==1.9.1 --op MaxPool2D BatchNorm LayerNorm
  gluonbench check --baseline mxnet==1.9.1 --candidate ../my-mxnet-checkout --output check.html
  gluonbench check --candidate-env MXNET_MKLDNN_ENABLED=0 --op 'Conv*' --preset smoke
  gluonbench check --model my-symbol.json --params my-0000.params --input data=x.npy --baseline mxnet==1.6.0
  gluonbench check --model resnet18_v1 --input data=1,3,224,224 --candidate onnxruntime
  gluonbench check --load mine.py --baseline-op OldCell --candidate-op NewCell --sweep 'batch=[1,32]'
"""


def execute(format: str = "table", bisect: bool = False, **arguments: Any) -> int:
    from gluonbench.commands.check import check

    return judging.show(check(**arguments), format, bisect)
