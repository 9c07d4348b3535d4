"""Finds the one-line edits that can be made to Python source, for gluon_edits.py."""

import ast
import copy
from dataclasses import dataclass

SWAPS = {
    **{ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.Pow: ast.Mult},
    **{ast.FloorDiv: ast.Mult, ast.And: ast.Or, ast.Or: ast.And, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq},
    **{ast.Lt: ast.GtE, ast.GtE: ast.Lt, ast.Gt: ast.LtE, ast.LtE: ast.Gt},
}
OTHER_NAMES = {
    **dict(mean="sum", sum="mean", sqrt="square", square="abs", abs="square", relu="abs", exp="abs"),
    **dict(log="log1p", sigmoid="tanh", tanh="sigmoid", log_softmax="softmax", max="min", min="max"),
    **dict(maximum="minimum", elemwise_add="elemwise_sub", elemwise_mul="elemwise_add", zeros="ones"),
    **dict(ones="zeros", ones_like="zeros_like", zeros_like="ones_like", avg="max", full="valid"),
}
ONLY_TEXT = ("name", "prefix", "stacklevel")  # arguments that decide no number


@dataclass(frozen=True)
class Edit:
    file: str
    owner: str  # the class or function at the top level of the file
    line: int
    kind: str
    start: int  # in bytes
    end: int
    text: str

    def applied(self, source):
        return source[: self.start] + self.text.encode() + source[self.end :]

    def describe(self, source):
        before = " ".join(source[self.start : self.end].decode().split())
        return f"{self.file}:{self.line} {self.owner}, {self.kind}: {before[:90]}  ->  {self.text[:90]}"


def changed(node, **fields):
    twin = copy.copy(node)
    vars(twin).update(fields)
    return twin


def replacements(node):
    """Yields each kind of edit to this node, with the node that takes its place."""
    if isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp) and type(node.op) in SWAPS:
        yield "swap an operator", changed(node, op=SWAPS[type(node.op)]())
    if isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
        yield "swap an operator", changed(node, ops=[SWAPS[type(node.ops[0])](), *node.ops[1:]])
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.Not):
        yield "swap an operator", node.operand
    if isinstance(node, ast.Attribute) and node.attr in OTHER_NAMES and isinstance(node.ctx, ast.Load):
        yield "call another function", changed(node, attr=OTHER_NAMES[node.attr])
    if isinstance(node, ast.Constant) and (other := other_constant(node.value)) is not None:
        yield "change a constant", ast.Constant(other)
    if isinstance(node, ast.Assign | ast.AugAssign) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    ):
        yield "drop a statement", ast.Pass()
    for keyword in node.keywords if isinstance(node, ast.Call) else ():
        if keyword.arg not in (None, *ONLY_TEXT):
            kept = [each for each in node.keywords if each is not keyword]
            yield f"drop the argument {keyword.arg}", changed(node, keywords=kept)


def other_constant(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + 1
    if isinstance(value, float):
        return value / 2 if value else 0.5
    return OTHER_NAMES.get(value) if isinstance(value, str) else None


def computing_nodes(node):
    """Yields the node and its descendants, apart from those that only check, warn or name."""
    is_text = isinstance(node, ast.keyword) and node.arg in ONLY_TEXT
    is_warning = isinstance(node, ast.Expr) and ast.unparse(node).startswith(("warnings.", "logging."))
    is_label = isinstance(node, ast.FunctionDef) and node.name in ("__repr__", "_alias")
    if not (is_text or is_warning or is_label or isinstance(node, ast.Assert | ast.Raise)):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from computing_nodes(child)


def definitions(source):
    return [node for node in ast.parse(source).body if isinstance(node, ast.ClassDef | ast.FunctionDef)]


def edits_of(file, source):
    """Yields every edit to the classes and functions of `source`, which is bytes."""
    starts = [0]
    for line in source.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    for owner in definitions(source):
        for node in computing_nodes(owner):
            found = [(node, kind, new) for kind, new in replacements(node)]
            if isinstance(node, ast.If | ast.IfExp):
                found.append((node.test, "negate a condition", ast.UnaryOp(ast.Not(), node.test)))
            for old, kind, new in found:
                text = f"({ast.unparse(new)})" if isinstance(new, ast.expr) else ast.unparse(new)
                span = (
                    starts[old.lineno - 1] + old.col_offset,
                    starts[old.end_lineno - 1] + old.end_col_offset,
                )
                yield Edit(file, owner.name, old.lineno, kind, *span, text)


def reach_of(sources):
    """Returns, for each class and function, itself and those that it names, directly or through others."""
    nodes = [node for source in sources for node in definitions(source)]
    named = {node.name: {node.name} for node in nodes}
    for node in nodes:
        words = {getattr(each, "id", None) or getattr(each, "attr", None) for each in ast.walk(node)}
        named[node.name] |= words & named.keys()
    for middle in named:
        for reached in named.values():
            if middle in reached:
                reached |= named[middle]
    return named
