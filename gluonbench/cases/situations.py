"""The situations in which a case's values are checked. Each is written once, for all benchmarks.

A situation builds the case afresh, perhaps with other parameters or in another mode, and takes a step under
its Conditions. Its name has parts joined by `+`, and docs/situations.md explains them.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gluonbench.cases import shapes
from gluonbench.cases.case import Case
from gluonbench.cases.lookup.names import is_like
from gluonbench.cases.pairing import CasePair
from gluonbench.cases.work import Work
from gluonbench.common.conditions import (
    ALL,
    FIRST,
    LARGE,
    LAST,
    NON_FINITE,
    SECOND_STEP,
    SMALL,
    TIES,
    WEIGHTS,
    Conditions,
)
from gluonbench.common.parameters import MODES, plain
from gluonbench.common.text import value_text
from gluonbench.common.tolerance import TOLERANCES
from gluonbench.results.comparison import PLAIN
from gluonbench.results.result import WHOLE_CALL
from gluonbench.results.samples import Prepared

_LARGE_CASE = 100_000  # elements in its inputs, weights and outputs
_CALLS, _CALLS_OF_OWN_CLASS = 4, 40
_USES = 5  # from this many on, MXNet adds up the gradients with another kernel
_MOST_GRADIENTS = 4  # that get a situation of their own
_LONG = 1031  # more than a kernel takes in one block, and a prime, so that some are left over
_RISKY = {"convolved", "is_view", "is_fused", "uses"}
_NEUTRAL = {"adds", "convolved", "is_view", "feeds_convolution"}  # which must not change a step's results
_BLOCKED, _NOT_BLOCKED = 16, 20  # oneDNN keeps channels in blocks of 8 or 16


@dataclass(frozen=True)
class Situation:
    name: str
    conditions: Mapping[str, Any] = field(default_factory=dict)  # the fields of Conditions that it sets
    parameters: Mapping[str, Any] = field(default_factory=dict)
    mode: str | None = None
    is_small: bool = False  # its parameters are laid over the smoke preset, and not over the case's own
    is_guess: bool = False  # the benchmark may rightly refuse it, so an error on both sides means nothing
    is_remote: bool = False  # from the case and its usual uses, so --verify only notes a fault in it

    def __add__(self, other: Situation) -> Situation:
        return Situation(
            "+".join(filter(None, [self.name, other.name])),
            {**self.conditions, **other.conditions},
            {**self.parameters, **other.parameters},
            other.mode or self.mode,
            self.is_small or other.is_small,
            self.is_guess or other.is_guess,
            self.is_remote or other.is_remote,
        )

    @property
    def has_non_finite_inputs(self) -> bool:
        return self.conditions.get("values") in NON_FINITE

    @property
    def work_key(self) -> str:
        """Is the same for the situations that give a case the same parameters."""
        return f"{self.is_small} {self.parameters}"

    @property
    def may_crash(self) -> bool:
        """Whether releases of MXNet are known to die in situations of its kind."""
        return self.is_guess or self.is_small or bool(_RISKY & set(self.conditions))

    @property
    def is_control(self) -> bool:
        """Whether it does nothing but step the case, so that a failure is due to its parameters or mode."""
        return set(self.conditions) <= {"is_second_step"}

    @property
    def control(self) -> Situation:
        """The same parameters and mode, without its conditions."""
        return dataclasses.replace(self, conditions={})

    @property
    def simpler(self) -> Situation | None:
        """A situation that must give the same results with less to go wrong, if there is one."""
        kept = {name: value for name, value in self.conditions.items() if name not in _NEUTRAL}
        return None if kept == self.conditions else dataclasses.replace(self, conditions=kept)

    def applied(self, case: Case) -> Case:
        work = case.work
        if self.is_small:
            kept = {key: value for key, value in work.given.items() if key == "dtype"}
            work = dataclasses.replace(work, given={**work.description.smoke_parameters, **kept}, located={})
        if self.parameters or self.mode:
            work = dataclasses.replace(work.overridden(self.parameters), mode=self.mode or work.mode)
        changed = case if work is case.work else case.with_work(work)
        if self.parameters.get("dtype") != "float64":
            return changed
        # Many kernels keep a constant in float32, which matters only to someone who asks for float64.
        tolerance = {"float64": TOLERANCES["float32"], **changed.expectations.tolerance}
        return dataclasses.replace(
            changed, expectations=dataclasses.replace(changed.expectations, tolerance=tolerance)
        )

    def as_conditions(self) -> Conditions:
        return Conditions(**self.conditions)


def _when(name: str, **conditions: Any) -> Situation:
    return Situation(name, conditions)


AS_TIMED = Situation(PLAIN)
_AGAIN = _when("", is_second_step=True)  # most situations are a second step, so that anything stale shows
_SECOND_STEP = _when(SECOND_STEP) + _AGAIN
_ADD = _when("add", adds=True) + _AGAIN
_REUSED = _when("reused", uses=_USES)
_PREDICT = _when("predict", has_backward=False) + _AGAIN
_HYBRID, _STATIC = (Situation(mode, mode=mode) + _AGAIN for mode in MODES[1:])
_FUSED = Situation("fused", {"has_backward": False, "is_fused": True}, mode="hybrid") + _AGAIN
_CONVOLVED = _when("convolved", convolved=ALL)
_FOLLOWED = _when("followed", is_followed=True)
# A guess, since a running statistic must be an input of the graph itself.
_BETWEEN = Situation("between-others", {"is_followed": True, "is_preceded": True}, is_guess=True)
_NUMPY_MODE = Situation("numpy-mode", {"is_numpy_mode": True}, is_guess=True)
_SMALL = Situation("", is_small=True)


@dataclass(frozen=True)
class Scope:
    """Which situations make sense for a case."""

    is_on_cpu: bool
    is_one_implementation: bool = True  # False where the sides are two, or have different dtypes
    may_change_mode: bool = True  # False where the sides were given different ones
    covers_benchmark: bool = True  # False where another case tries the benchmark's other arguments
    is_against_reference: bool = False  # and not against another side
    is_in_process: bool = False  # the user's own, which must not crash

    @classmethod
    def of(
        cls, pair: CasePair, is_on_gpu: bool, covers_benchmark: bool = True, is_in_process: bool = False
    ) -> Scope:
        is_one_implementation = pair.is_same_work and not pair.differing_parameters
        have_one_mode = pair.baseline.work.mode == pair.candidate.work.mode
        return cls(
            not is_on_gpu, is_one_implementation, have_one_mode, covers_benchmark, is_in_process=is_in_process
        )


def of_case(case: Case, prepared: Prepared, scope: Scope, wanted: Sequence[str] | None) -> list[Situation]:
    """Returns a case's situations, the plain one first. `wanted` holds patterns for their names."""
    found = {each.name: each for each in (AS_TIMED, *_Chooser(case, prepared, scope).situations())}
    if scope.is_in_process:
        found = {name: each for name, each in found.items() if not each.may_crash}
    by_instance: dict[str, list[Situation]] = {}  # those that can share one come in a row
    for each in (each for name, each in found.items() if not wanted or is_wanted(name, wanted)):
        by_instance.setdefault(f"{each.work_key} {each.mode}", []).append(each)
    return [each for group in by_instance.values() for each in group]


def is_wanted(name: str, wanted: Sequence[str]) -> bool:
    return any(name == pattern or is_like(name, pattern) for pattern in wanted)


def covering(cases: Sequence[Case]) -> set[str]:
    """Returns the ids of the cases that try their benchmark's other arguments, which is one for each."""
    ordered = sorted(cases, key=lambda case: (case.is_timed, case.id), reverse=True)
    return set({case.work.benchmark: case.id for case in ordered}.values())


class _Chooser:
    def __init__(self, case: Case, prepared: Prepared, scope: Scope) -> None:
        self._work, self._prepared, self._scope = case.work, prepared, scope
        self._description = case.work.description
        self._is_built_in = self._description.source is None
        elements = sum(map(math.prod, [*prepared.shapes.values(), *prepared.output_shapes]))
        self._is_large = self._is_built_in and case.is_timed and elements > _LARGE_CASE
        self._may_change_mode = scope.may_change_mode and not self._description.is_routine
        self._has_backward = bool(prepared.gradients)

    def situations(self) -> Iterator[Situation]:
        description = self._description
        if WHOLE_CALL in self._prepared.first_call_s or description.shares_memory or description.cached_files:
            return  # it has a loop of its own, or is a model
        may_vary = self._is_built_in and self._scope.is_one_implementation
        covers = may_vary and self._scope.covers_benchmark
        if description.is_quantized:  # it keeps its first weights, and is calibrated on its first inputs
            yield from (_SMALL + _variant(each) for each in description.variants if covers)
            return
        if self._is_large:
            yield from self._at_any_size()
            if covers:
                smoke = Work(description, description.smoke_parameters)
                general = [*self._at_any_size(), *self._general(), *self._of_shapes(smoke)]
                yield from (Situation("smoke", is_small=True) + each for each in general)
        else:
            yield from self._at_any_size()
            yield from self._general()
            yield from self._of_shapes(self._work) if may_vary else self._after_another_batch()
        if covers:
            yield from self._of_arguments()

    def _at_any_size(self) -> Iterator[Situation]:
        yield _SECOND_STEP
        if self._has_backward:
            yield _ADD
        if self._has_backward and self._may_predict:
            yield _PREDICT
        keeps_shapes = self._is_large or not (self._is_built_in and self._scope.is_one_implementation)
        if keeps_shapes and self._has_images(self._prepared.shapes[name] for name in self._prepared.inputs):
            yield _CONVOLVED

    @property
    def _may_predict(self) -> bool:
        """A user's reference knows only the mode in which the class is timed."""
        return self._is_built_in or not self._scope.is_against_reference

    def _has_derived_square(self, own: shapes.Shapes) -> bool:
        """Returns whether an input is a square of the data's last size, which a long axis would make huge."""
        built = self._prepared.shapes
        last = built.get(next(iter(own)), [])[-1:]
        return any(built[name][-2:] == 2 * last for name in self._prepared.inputs if name not in own)

    def _has_images(self, sizes: Any) -> bool:
        if self._description.is_routine:
            return False
        is_float32 = self._work.parameters["dtype"] == "float32"
        return self._scope.is_on_cpu and is_float32 and any(3 <= len(shape) <= 5 for shape in sizes)

    def _general(self) -> Iterator[Situation]:
        yield _when("many-calls", calls=_CALLS if self._is_built_in else _CALLS_OF_OWN_CLASS)
        if self._has_backward:
            yield from (_REUSED, _REUSED + _ADD, *self._with_one_gradient())
        if self._has_backward and self._may_predict:
            yield (
                Situation("predict-with-backward", {"is_training": False}, is_guess=True, is_remote=True)
                + _AGAIN
            )
        yield from self._in_graphs()
        if self._is_built_in and self._description.has_blocks and self._scope.is_one_implementation:
            yield from (_NUMPY_MODE, _NUMPY_MODE + _HYBRID) if self._may_change_mode else [_NUMPY_MODE]
        if len(self._prepared.inputs) > 1 and self._is_built_in and self._scope.is_one_implementation:
            yield _when("same-array", shares_input=True)
        yield _when("view", is_view=True, has_backward=self._has_backward and not self._may_predict)
        if self._scope.is_one_implementation:
            yield from (_when(kind, values=kind) for kind in (LARGE, SMALL, TIES))
        if self._scope.is_one_implementation and self._is_built_in and self._prepared.has_reference:
            # What a NaN does to a rank or a comparison is a convention, so NumPy alone cannot judge it.
            kinds = [k for k in NON_FINITE if not (self._scope.is_against_reference and k == "nan")]
            yield from (_when(kind, values=kind, has_backward=False) for kind in kinds)

    def _with_one_gradient(self) -> list[Situation]:
        inputs, names = self._prepared.inputs, self._prepared.gradients
        weights = [name for name in names if name not in inputs]
        chosen = [name for name in names if name in inputs][:_MOST_GRADIENTS]
        chosen += [WEIGHTS] if weights and chosen else []
        chosen += weights if 1 < len(weights) <= 2 else []
        if len(names) < 2 or not self._scope.is_one_implementation:
            return []
        return [
            Situation(f"gradient-of-{name}", {"gradient_of": name}, is_remote=name in weights) + _AGAIN
            for name in chosen
        ]

    def _in_graphs(self) -> Iterator[Situation]:
        if not self._may_change_mode:
            return
        is_operator = not self._description.has_blocks
        yield _HYBRID + _BETWEEN if is_operator else _HYBRID
        yield _STATIC
        if self._has_backward:
            yield _STATIC + _ADD
            inner = _STATIC + _FOLLOWED if is_operator else _STATIC
            yield from (inner + each for each in self._with_one_gradient())
        if self._has_backward and self._may_predict:
            yield _STATIC + _PREDICT
        if (
            self._scope.is_on_cpu
            and self._description.has_blocks
            and (self._may_predict or not self._has_backward)
        ):
            yield _FUSED

    def _after_another_batch(self) -> Iterator[Situation]:
        """A user's class is compared only at its own shapes, but may be called on another one before."""
        if own := shapes.of_tensors(self._work):
            earlier = {**self._work.overrides, **shapes.with_batch(own, next(iter(own.values()))[0] + 1)}
            yield Situation("after-another-batch", {"earlier_shapes": earlier}, is_guess=True)

    def _of_shapes(self, work: Work) -> Iterator[Situation]:
        own = shapes.of_tensors(work)
        if not own:
            return

        def shaped(name: str, changed: Mapping[str, Any], is_after_own: bool = False) -> Situation:
            conditions = {"earlier_shapes": work.overrides} if is_after_own else {}
            return Situation(name, conditions, changed, is_guess=True) + _AGAIN

        yield shaped("odd-sizes", shapes.odd(own))
        yield shaped("last-size-1", shapes.with_last(own, 1))
        if not self._has_derived_square(own):
            yield Situation("long-axis", parameters=shapes.with_last(own, _LONG), is_guess=True)
        # An operator's arguments follow from its shapes, so with larger inputs it could write out of bounds.
        yield shaped("batch-of-1", shapes.with_batch(own, 1), is_after_own=self._description.has_blocks)
        resized = shaped("resized", shapes.larger(own), is_after_own=True)
        yield resized + _STATIC if self._may_change_mode else resized
        images = shapes.as_images(own, _BLOCKED)
        if not self._has_images(images.values()):
            return
        blocked = Situation(f"{_BLOCKED}-channels", parameters=images, is_guess=True)
        yield from _behind_a_convolution(blocked, self._prepared)
        yield shaped(f"{_NOT_BLOCKED}-channels", shapes.as_images(own, _NOT_BLOCKED)) + _CONVOLVED
        if (volumes := shapes.as_volumes(images)) != images:
            yield shaped("volumes", volumes) + _CONVOLVED

    def _of_arguments(self) -> Iterator[Situation]:
        description = self._description
        dtypes = ("float64", "float16", "int32") if self._work.parameters["dtype"] == "float32" else ()
        for dtype in dtypes:
            typed = _SMALL + dataclasses.replace(_variant({"dtype": dtype}), is_guess=True)
            yield typed + _AGAIN
            if dtype == "float16":  # in which a sum of squares overflows, unless it is kept in float32
                yield typed + _when(LARGE, values=LARGE, has_backward=False)
        for parameters in description.variants:
            variant = _SMALL + _variant(parameters)
            yield variant + _AGAIN
            if self._has_backward:
                yield variant + _ADD
            if description.has_blocks and self._may_change_mode:  # whose Python code differs in a graph
                yield variant + _STATIC
                can_fuse = self._scope.is_on_cpu and description.multiplies_matrices
                if can_fuse or self._has_backward:
                    yield variant + (_FUSED if can_fuse else _PREDICT)
            own = shapes.of_tensors(Work(description, {**description.smoke_parameters, **parameters}))
            if shapes.states_channels(own, parameters):
                continue
            if own and self._has_images((images := shapes.as_images(own, _BLOCKED)).values()):
                yield variant + Situation(f"{_BLOCKED}-channels", {}, images, is_guess=True) + _CONVOLVED


def _behind_a_convolution(shaped: Situation, prepared: Prepared) -> Iterator[Situation]:
    convolved = shaped + _CONVOLVED
    yield from (convolved, convolved + _when("view", is_view=True, has_backward=False))
    if prepared.gradients:
        yield convolved + _PREDICT
        yield shaped + _when("into-convolution", feeds_convolution=True)
    if set(prepared.gradients) - set(
        prepared.inputs
    ):  # an input's gradient would be added by the convolution
        yield convolved + _ADD
    if len(prepared.inputs) > 1:
        yield from (shaped + _when(f"{which}-convolved", convolved=which) for which in (FIRST, LAST))


def _variant(parameters: Mapping[str, Any]) -> Situation:
    text = ",".join(f"{key}={value_text(plain(value))}" for key, value in parameters.items())
    return Situation(text, parameters=parameters, is_remote=True)
