"""The code with which a user applies what --tune found."""

from __future__ import annotations

from gluonbench.cases.work import Work

_WITHOUT_OPTIMIZE_FOR = ("1.6.", "1.7.", "1.8.")  # their optimize_for cannot fuse for oneDNN


def code_for(work: Work, backend: str | None, version: str) -> list[str]:
    """Returns the statements that give a Gluon block `net` the mode and the fusion of `work`.

    They may use `inputs`, an example of the block's arguments. `backend` is the build's name for oneDNN.
    """
    flags = ["static_alloc=True", "static_shape=True"] if work.mode == "static" else []
    hybridize = f"net.hybridize({', '.join(flags)})"
    if not work.parameters.get("fusion"):
        return [hybridize]
    if not version.startswith(_WITHOUT_OPTIMIZE_FOR):
        return [f"net.optimize_for({', '.join(['*inputs', f'backend={backend!r}', *flags])})"]
    return [
        "names = [mx.sym.var(f'data{i}') for i in range(len(inputs))]",
        "outputs = net(*names)",
        "graph = mx.sym.Group(outputs) if isinstance(outputs, (list, tuple)) else outputs",
        f"net = mx.gluon.SymbolBlock(graph.get_backend_symbol({backend!r}), names, net.collect_params())",
        hybridize,
    ]
