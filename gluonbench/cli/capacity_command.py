"""Finds the batch size, processes and threads that serve the most samples a second within a latency."""

from __future__ import annotations

from typing import Any

from gluonbench.cli import model_command, printing

USAGE = "NAME_OR_FILE --input NAME=SHAPE --latency p99=TIME [options]"
EXAMPLES = """\
  gluonbench capacity resnet18_v1 --input data=1,3,224,224 --latency p99=100ms
  gluonbench capacity my-symbol.json --params my-0000.params --input data=1,3,224,224 --output capacity.html
"""
add_own_arguments = model_command.add_own_arguments


def execute(format: str = "table", **arguments: Any) -> int:
    from gluonbench.commands.capacity.command import capacity

    return printing.show(capacity(**arguments), format)
