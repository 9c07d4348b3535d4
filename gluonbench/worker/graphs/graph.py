"""A symbol file as plain data, with the ways to cut and change it. Needs no MXNet."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from typing import Any, Callable, Dict, Iterable, Sequence, Tuple

from gluonbench.common.errors import UsageError, did_you_mean

Entry = Tuple[int, int]  # a node, and one of its outputs
Shapes = Dict[Entry, Any]
VERSION_1 = {"mxnet_version": ["int", 10901]}  # a header for the format that every MXNet 1.x has


@dataclass(frozen=True)
class Node:
    op: str
    name: str
    attributes: dict[str, str] = field(default_factory=dict)
    inputs: tuple[Entry, ...] = ()
    subgraphs: Any = None  # of control flow and fused operators

    @property
    def is_variable(self) -> bool:
        return self.op == "null"

    @property
    def settings(self) -> dict[str, str]:
        """The attributes that the operator reads, without hints such as `__lr_mult__`."""
        return {key: value for key, value in self.attributes.items() if not key.startswith("__")}

    def flag(self, key: str, default: bool = False) -> bool:
        return self.attributes.get(key, str(default)).lower() in ("true", "1")

    def number(self, key: str, default: int = 0) -> int:
        text = self.attributes.get(key, "None")
        return default if text == "None" else int(text)


@dataclass(frozen=True)
class Graph:
    nodes: tuple[Node, ...]  # each after those it reads
    heads: tuple[Entry, ...]
    header: dict[str, Any] = field(default_factory=dict)  # such as the version of MXNet that saved it

    @classmethod
    def parse(cls, text: str | bytes) -> Graph:
        """Reads the JSON of any MXNet version. Raises ValueError if it is not a graph."""
        try:
            data = json.loads(text)
            nodes = tuple(_node(entry) for entry in data["nodes"])
            graph = cls(nodes, tuple(map(_entry, data["heads"])), dict(data.get("attrs") or {}))
        except (KeyError, IndexError, TypeError, AttributeError, RecursionError):
            raise ValueError("it lacks the `nodes` and `heads` of a graph") from None
        reads = [(source, index) for index, node in enumerate(nodes) for source, _ in node.inputs]
        reads += [(source, len(nodes)) for source, _ in graph.heads]
        if not graph.heads or not all(0 <= source < reader for source, reader in reads):
            raise ValueError("a node or an output refers to a node that is not there")
        return graph

    def text(self, indent: int | None = None) -> str:
        nodes = [_as_json(node) for node in self.nodes]
        heads = [[*entry, 0] for entry in self.heads]
        data = {"nodes": nodes, "arg_nodes": list(self.variables().values()), "heads": heads}
        return json.dumps({**data, "attrs": self.header}, indent=indent) + "\n"

    @property
    def has_numpy_shapes(self) -> bool:
        """Whether a side of 0 means empty, as in NumPy, and not unknown."""
        return "is_np_shape" in self.header or any(node.op.startswith("_np") for node in self.nodes)

    def variables(self) -> dict[str, int]:
        return {node.name: index for index, node in enumerate(self.nodes) if node.is_variable}

    def operators(self) -> dict[str, int]:
        return {node.name: index for index, node in enumerate(self.nodes) if not node.is_variable}

    def readers(self) -> dict[int, list[tuple[int, int]]]:
        """Returns for each node the nodes that read it, each with the position among its inputs."""
        found: dict[int, list[tuple[int, int]]] = {index: [] for index in range(len(self.nodes))}
        for index, node in enumerate(self.nodes):
            for position, (source, _) in enumerate(node.inputs):
                found[source].append((index, position))
        return found

    def unknown_operators(self, is_known: Callable[[str], bool]) -> str:
        """Lists the operators that are not known, each with a layer that uses it. Empty if there is none."""
        layers: dict[str, str] = {}
        for node in self.nodes:
            if not (node.is_variable or is_known(node.op)):
                layers.setdefault(node.op, node.name)
        return ", ".join(f"{op} (layer {name})" for op, name in layers.items())

    def find(self, name: str) -> int:
        """Returns the index of an operator by its name, or as `get_internals` lists it: `fc1_output`."""
        operators = self.operators()
        for spelling in (name, name.rpartition("_output")[0], f"{name}_fwd"):
            if spelling in operators:
                return operators[spelling]
        endings = [index for known, index in operators.items() if known.endswith(name[3:])]
        if name.startswith("...") and len(endings) == 1:  # as a report's table shortens it
            return endings[0]
        last = ", ".join(list(operators)[-5:])
        raise UsageError(
            f"the graph has no layer {name!r}.{did_you_mean(name, operators)} It ends in {last}."
        )

    def ancestors(self, entries: Iterable[Entry]) -> set[int]:
        """Returns the nodes that these entries depend on, including their own."""
        needed = {source for source, _ in entries}
        for index in reversed(range(len(self.nodes))):
            if index in needed:
                needed.update(source for source, _ in self.nodes[index].inputs)
        return needed

    def ending_at(self, heads: Sequence[Entry]) -> Graph:
        """Returns the graph with these outputs, without the nodes that they do not need."""
        places = {old: new for new, old in enumerate(sorted(self.ancestors(heads)))}
        nodes = [replace(self.nodes[old], inputs=_moved(self.nodes[old].inputs, places)) for old in places]
        return Graph(tuple(nodes), _moved(heads, places), self.header)

    def cut_at(self, name: str) -> Graph:
        index = self.find(name)
        return self.ending_at([(index, output) for output in self.used_outputs(index)])

    def with_node(self, index: int, node: Node) -> Graph:
        return replace(self, nodes=(*self.nodes[:index], node, *self.nodes[index + 1 :]))

    def with_own_input(self, index: int, position: int, name: str) -> Graph:
        """Replaces one input of a node by a new variable, and drops what only the old input needed."""
        places = {old: old + 1 for old in range(len(self.nodes))}
        nodes = [Node("null", name), *(replace(n, inputs=_moved(n.inputs, places)) for n in self.nodes)]
        inputs = nodes[index + 1].inputs
        nodes[index + 1] = replace(
            nodes[index + 1], inputs=(*inputs[:position], (0, 0), *inputs[position + 1 :])
        )
        return replace(self, nodes=tuple(nodes)).ending_at(_moved(self.heads, places))

    def with_moving_statistics(self) -> Graph:
        """Adds BatchNorm's last two inputs, which files from before MXNet 0.9 leave out."""
        nodes: list[Node] = []
        places: dict[int, int] = {}
        for index, node in enumerate(self.nodes):
            inputs = _moved(node.inputs, places)
            if node.op == "BatchNorm" and len(inputs) == 3:
                inputs += ((len(nodes), 0), (len(nodes) + 1, 0))
                nodes += [Node("null", f"{node.name}_moving_{moment}") for moment in ("mean", "var")]
            places[index] = len(nodes)
            nodes.append(replace(node, inputs=inputs))
        return Graph(tuple(nodes), _moved(self.heads, places), self.header)

    def with_unique_names(self) -> Graph:
        """Merges variables of one name, and numbers operators of one name.

        A block that is called twice repeats its operators' names.
        """
        places: dict[int, int] = {}
        first: dict[str, int] = {}
        taken: set[str] = set()
        nodes = []
        for index, node in enumerate(self.nodes):
            places[index] = first.setdefault(node.name, index) if node.is_variable else index
            name, repeat = node.name, 1
            while not node.is_variable and name in taken:
                repeat += 1
                name = f"{node.name}_{repeat}"
            if not node.is_variable:
                taken.add(name)
            nodes.append(replace(node, name=name, inputs=_moved(node.inputs, places)))
        return replace(self, nodes=tuple(nodes)).ending_at(_moved(self.heads, places))

    def alone(self, index: int) -> tuple[Graph, list[Entry]]:
        """Returns a graph of one operator on new variables, and the entries that those replace."""
        node = self.nodes[index]
        sources = list(dict.fromkeys(node.inputs))
        variables = [Node("null", f"input{place}") for place in range(len(sources))]
        layer = replace(node, inputs=tuple((sources.index(entry), 0) for entry in node.inputs))
        heads = tuple((len(sources), output) for output in self.used_outputs(index))
        return Graph((*variables, layer), heads, self.header), sources

    def used_outputs(self, index: int) -> list[int]:
        used = [*self.heads, *(entry for node in self.nodes[index + 1 :] for entry in node.inputs)]
        return sorted({output for source, output in used if source == index})


def _node(entry: dict[str, Any]) -> Node:
    # `param` until MXNet 0.9, `attr` until 0.12, then `attrs`.
    given = {key: value for part in ("param", "attr", "attrs") for key, value in entry.get(part, {}).items()}
    attributes = {key: str(value) for key, value in given.items()}
    inputs = tuple(map(_entry, entry["inputs"]))
    return Node(str(entry["op"]), str(entry["name"]), attributes, inputs, entry.get("subgraphs"))


def _as_json(node: Node) -> dict[str, Any]:
    entry: dict[str, Any] = {"op": node.op, "name": node.name}
    if node.attributes:
        entry["attrs"] = node.attributes
    entry["inputs"] = [[*source, 0] for source in node.inputs]
    if node.subgraphs:
        entry["subgraphs"] = node.subgraphs
    return entry


def _entry(listed: Sequence[int]) -> Entry:
    return int(listed[0]), int(listed[1])


def _moved(entries: Iterable[Entry], places: dict[int, int]) -> tuple[Entry, ...]:
    return tuple((places[source], output) for source, output in entries)
