"""Runs catalog code on stand-ins, which do the real work and record it as Python source.

So a script follows from a row's own `call`, `make` and `transform`, and needs no second description.
"""

from __future__ import annotations

import keyword
import math
import operator
import re
from typing import Any, Callable, Iterator

import numpy as np

from gluonbench.common.errors import Unsupported

# Characters that no repr contains. One encloses a step's number, and one marks where a line may break.
_STEP, BREAK = "\0", "\1"
_STEP_IN_TEXT = re.compile(f"{_STEP}(\\d+){_STEP}")
_MOST_SPELLED = 16  # an array with more elements is not written as a literal
_PLAIN = (type(None), bool, int, float, str, np.dtype, np.generic)
_SIGNS = dict(add="+", sub="-", mul="*", truediv="/", floordiv="//", mod="%", pow="**", matmul="@")
_SIGNS["and"] = "&"
_COMPARISONS = dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=")


class Trace:
    def __init__(self) -> None:
        self._steps: list[tuple[str, bool]] = []  # each one's source, and whether that needs brackets

    def named(self, value: Any, source: str) -> Any:
        """Returns a stand-in for `value`, which is written as `source`."""
        return _Traced(self, value, source)

    def step(self, value: Any, source: str, needs_brackets: bool = False) -> Any:
        """Records one operation, and returns a stand-in for its result."""
        self._steps.append((source, needs_brackets))
        return self.named(value, f"{_STEP}{len(self._steps) - 1}{_STEP}")

    def statements(self, last: str, prefix: str = "part") -> list[str]:
        """Returns all steps as lines of code, and then `last`. A step that is used once is inlined."""
        sources = [source for source, _ in self._steps] + [last]
        uses = [int(number) for source in sources for number in _STEP_IN_TEXT.findall(source)]
        lines: list[str] = []
        names: dict[int, str] = {}
        pending: dict[int, str] = {}

        def filled(found: Any) -> str:
            number, before, after = int(found[1]), found.string[: found.start()], found.string[found.end() :]
            if number in names:
                return names[number]
            stands_alone = re.search(f"(^|[(\\[={BREAK}]|= )$", before) and re.match(r"$|[,)\]]", after)
            source = pending.pop(number)
            return f"({source})" if self._steps[number][1] and not stands_alone else source

        def assign(number: int) -> None:
            names[number] = f"{prefix}{len(names) + 1}"
            lines.append(f"{names[number]} = {pending.pop(number)}")

        for number, source in enumerate(sources):
            pending[number] = _STEP_IN_TEXT.sub(filled, source)
            if uses.count(number) != 1:
                for earlier in list(pending)[:-1]:  # they must run first, as this may change their inputs
                    assign(earlier)
                if number in uses:
                    assign(number)
                else:
                    lines.append(pending.pop(number))
        return lines


def source_of(value: Any) -> str:
    """Returns Python source for a value, or raises Unsupported. Text always becomes a string literal."""
    if isinstance(value, _Traced):
        return str(object.__getattribute__(value, "_source"))
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        return source_of(value.item())
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return ascii(np.dtype(value).name)
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, _PLAIN) or value is Ellipsis:
        return "..." if value is Ellipsis else ascii(value)
    if isinstance(value, (list, tuple)):
        items = f",{BREAK}".join(map(source_of, value))
        if isinstance(value, list):
            return f"[{items}]"
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, np.ndarray) and value.size <= _MOST_SPELLED:
        return f"np.array({source_of(value.tolist())},{BREAK}{source_of(value.dtype)})"
    if type(value).__name__ in ("Context", "Device"):
        return "ctx"
    raise Unsupported(f"it takes a {type(value).__name__}, which cannot be written out")


def value_of(value: Any) -> Any:
    if isinstance(value, _Traced):
        return object.__getattribute__(value, "_value")
    if type(value) in (list, tuple):
        return type(value)(map(value_of, value))
    return value


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return isinstance(value, _PLAIN) or (isinstance(value, type) and issubclass(value, np.generic))


def _subscript(key: Any) -> str:
    if isinstance(key, tuple):
        return f",{BREAK}".join(map(_subscript, key)) + ("," if len(key) == 1 else "")
    if not isinstance(key, slice):
        return source_of(key)
    bounds = [key.start, key.stop, *([] if key.step is None else [key.step])]
    return ":".join("" if bound is None else source_of(bound) for bound in bounds)


class _Traced:
    def __init__(self, trace: Trace, value: Any, source: str) -> None:
        self._trace, self._value, self._source = trace, value, source

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # through these, NumPy would read the values without being traced
            raise AttributeError(name)
        found = getattr(self._value, name)
        return found if _is_plain(found) else self._trace.named(found, f"{self._source}.{name}")

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if not all(key.isidentifier() and not keyword.iskeyword(key) for key in named):
            raise Unsupported("one of its arguments has a name that Python cannot spell")
        sources = [*map(source_of, arguments), *(f"{key}={source_of(v)}" for key, v in named.items())]
        found = self._value(*value_of(arguments), **{key: value_of(v) for key, v in named.items()})
        return self._trace.step(found, f"{self._source}({f',{BREAK}'.join(sources)})")

    def __getitem__(self, key: Any) -> Any:
        return self._trace.step(self._value[value_of(key)], f"{self._source}[{_subscript(key)}]")

    def __setitem__(self, key: Any, value: Any) -> None:
        self._value[value_of(key)] = value_of(value)
        self._trace.step(None, f"{self._source}[{_subscript(key)}] = {source_of(value)}")

    def __len__(self) -> int:
        return len(self._value)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self._value)

    def __neg__(self) -> Any:
        return self._trace.step(-self._value, f"-{self._source}", True)

    def __array_ufunc__(self, function: Any, method: str, *arguments: Any, **named: Any) -> Any:
        found = self._trace.named(function, f"np.{function.__name__}")
        return (found if method == "__call__" else getattr(found, method))(*arguments, **named)

    def __array_function__(self, function: Any, _types: Any, arguments: Any, named: Any) -> Any:
        home = re.sub(r"^numpy", "np", function.__module__)
        return self._trace.named(function, f"{home}.{function.__name__}")(*arguments, **named)


def _binary(name: str, sign: str, is_reflected: bool = False) -> Callable[[_Traced, Any], Any]:
    def apply(self: _Traced, other: Any) -> Any:
        operands = (other, self) if is_reflected else (self, other)
        left, right = (re.sub(r"^(-[\w.+-]+)$", r"(\1)", source_of(each)) for each in operands)
        found = getattr(operator, f"__{name}__")(*value_of(operands))
        return self._trace.step(found, f"{left} {sign} {right}", True)

    return apply


def _in_place(name: str) -> Callable[[_Traced, Any], Any]:
    return lambda self, other: getattr(self._trace.named(operator, "operator"), f"i{name}")(self, other)


for _name, _sign in {**_SIGNS, **_COMPARISONS}.items():
    setattr(_Traced, f"__{_name}__", _binary(_name, _sign))
    if _name in _SIGNS:
        setattr(_Traced, f"__r{_name}__", _binary(_name, _sign, is_reflected=True))
        setattr(_Traced, f"__i{_name}__", _in_place(_name))
