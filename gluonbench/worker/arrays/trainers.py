"""Resets and reads the state of a benchmark's Trainers, which depends on how many steps they have taken."""

from __future__ import annotations

import contextlib
import copy
from typing import Any, Iterator, Mapping

from gluonbench.worker.arrays import members
from gluonbench.worker.runtimes.compat import is_initialized, mx


@contextlib.contextmanager
def made_early() -> Iterator[None]:
    """Lets a Trainer be made for weights that gluonbench has not initialized yet. They have one device."""
    check = mx.gluon.Trainer._check_contexts

    def contexts(trainer: Any) -> Any:
        return check(trainer) if all(map(is_initialized, trainer._params)) else [mx.current_context()]

    mx.gluon.Trainer._check_contexts = contexts
    try:
        yield
    finally:
        mx.gluon.Trainer._check_contexts = check


class Trainers:
    """A benchmark's Trainers. Make it before the first step, since it records how each optimizer began."""

    def __init__(self, benchmark: Any) -> None:
        self._benchmark = benchmark
        for trainer in self.all:
            if all(map(is_initialized, trainer._params)):
                trainer._contexts = trainer._check_contexts()  # `made_early` could only guess
        self._initial_states = {id(trainer): _copied(vars(trainer._optimizer)) for trainer in self.all}

    @property
    def all(self) -> list[Any]:
        """Every Trainer in the benchmark's attributes, including any that the first step made."""
        found = members.walk(members.attributes(self._benchmark), mx.gluon.Trainer)
        return list({id(each): each for _, each in found}.values())

    @contextlib.contextmanager
    def restarted(self) -> Iterator[None]:
        """Inside `with`, each optimizer is as it was before its first step. Afterwards it is restored."""
        owners = [owner for trainer in self.all for owner in (trainer._optimizer, *trainer._updaters)]
        kept = [dict(vars(owner)) for owner in owners]
        for trainer in self.all:
            optimizer = trainer._optimizer
            vars(optimizer).update(_copied(self._initial_states.get(id(trainer), vars(optimizer))))
            optimizer.num_update, optimizer._index_update_count = optimizer.begin_num_update, {}
            optimizer._all_index_update_counts = {0: optimizer._index_update_count}
            for updater in trainer._updaters:
                updater.states, updater.states_synced = {}, {}
        try:
            yield
        finally:
            for owner, attributes in zip(owners, kept):
                vars(owner).update(attributes)

    def states(self, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Returns the optimizers' state. The nth dictionary holds each weight's nth array, by name."""
        names = {id(parameter): name for name, parameter in parameters.items()}
        found: dict[int, dict[str, Any]] = {}
        for trainer in self.all:
            for index, state in trainer._updaters[0].states.items():
                name = names.get(id(trainer._params[index]), f"weight {index}")
                for place, array in enumerate(members.flatten(state)):
                    found.setdefault(place, {})[name] = array.asnumpy()
        return list(found.values())


def _copied(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {**attributes, "lr_scheduler": copy.copy(attributes["lr_scheduler"])}
