"""Makes sure that a built-in case's difference comes back in fresh workers.

Some kernels are wrong in one call of a hundred, or in one process of ten. Where both builds have such a race,
the side on which it showed is a matter of chance.
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gluonbench.cases.situations import Situation
from gluonbench.common import messages
from gluonbench.common.errors import CaseError
from gluonbench.common.sides import SIDES
from gluonbench.judge import situations as judging
from gluonbench.measure.pairs import observing, steadiness
from gluonbench.measure.pairs.situations import CaseInSituations, in_situation
from gluonbench.measure.pairs.turns import SideSession, sessions_of
from gluonbench.measure.pairs.values import BaselineError
from gluonbench.measure.processes.target import Target
from gluonbench.results.comparison import ValueComparison
from gluonbench.results.observation import Observation

_PROMPT_RETURNS = 2  # rounds in a row in which it comes back at the first try
_PROMPT_OWN_TRIES = 12  # a race that comes back so promptly is frequent, and shows in these
_TRIES = 40  # in one round
# The side that seemed right gets twice as many tries against itself, so that a race of both builds comes
# back this often, before it shows on that side, with a chance of 1 in 81.
_RETURNS, _OWN_TRIES = 4, 2
_PATIENCE = 3  # rounds without a return


@dataclass
class _Difference:
    """The situations of a case in which the same side seemed right."""

    seen: Observation
    case: CaseInSituations
    situations: list[Situation]
    right: int  # the index of that side
    rounds: int = 0
    returns: int = 0
    is_prompt: bool = True


def confirm(
    targets: Sequence[Target],
    held: Sequence[tuple[Observation, CaseInSituations]],
    keep: Callable[[Observation], None],
) -> None:
    """Takes back the differences that do not hold, and passes each observation to `keep`."""
    unsettled = [
        _Difference(seen, case, situations, right)
        for seen, case in held
        for right, situations in enumerate((case.differing, case.fixed))
        if situations
    ]
    with messages.progress() as progress:
        while unsettled:
            progress.begin("making sure that the differences come back in fresh workers")
            with contextlib.ExitStack() as stack:
                fresh = [stack.enter_context(dataclasses.replace(each)) for each in (*targets, *targets)]
                for each in list(unsettled):
                    progress.detail(each.case.pair.case.title)
                    if not _is_settled_by_round(each, fresh[:2], twin=fresh[2 + each.right]):
                        continue
                    unsettled = [other for other in unsettled if other is not each]
                    if all(other.seen is not each.seen for other in unsettled):
                        keep(each.seen)


def _is_settled_by_round(difference: _Difference, targets: Sequence[Target], twin: Target) -> bool:
    case, situations, right = difference.case, difference.situations, difference.right
    _replay_history(difference, targets)
    tries = list(itertools.islice(itertools.cycle(situations), max(_TRIES, len(situations))))
    needed = next((number for number, each in enumerate(tries, 1) if _differs(case, each, targets)), None)
    difference.rounds += 1
    difference.returns += needed is not None
    difference.is_prompt &= needed is not None and needed <= len(situations)
    if difference.is_prompt and difference.rounds < _PROMPT_RETURNS:
        return False
    came_back = tries[:needed]
    own_tries = _PROMPT_OWN_TRIES * came_back[-1:] if difference.is_prompt else _OWN_TRIES * came_back
    if _excuse_a_race(difference, own_tries, targets[right], twin):
        return not difference.situations
    if difference.is_prompt:
        return True
    if difference.rounds >= _PATIENCE * (difference.returns + 1):
        _give_up(difference)
        return True
    return difference.returns == _RETURNS


def _excuse_a_race(difference: _Difference, tries: Sequence[Situation], target: Target, twin: Target) -> bool:
    """Takes back the first situation in which the side that seemed right differs from itself, if any.

    The other situations must then come back by themselves.
    """
    case, side = difference.case, SIDES[difference.right]
    for situation in tries:
        for each in (target, twin):  # new instances, as on the tries in which it came back
            each.release()
        own = situation.applied(getattr(case.pair, side))
        if reason := steadiness.variation(side, target, twin, own, situation, case.settings):
            break
    else:
        return False
    racy = dataclasses.replace(difference, situations=[situation])
    _revise(racy, lambda name: judging.shared(name, reason))
    difference.situations = [each for each in difference.situations if each is not situation]
    difference.rounds, difference.returns, difference.is_prompt = 0, 0, True
    return True


def _replay_history(difference: _Difference, targets: Sequence[Target]) -> None:
    """Runs the situations that came before the difference, since one may have left a kernel in a cache."""
    for situation, values in difference.case.found:
        if situation is difference.situations[0]:
            return
        if values.status == "agree" and not values.outcomes:
            with contextlib.suppress(CaseError):
                _entered(difference.case, situation, targets)


def _entered(case: CaseInSituations, situation: Situation, targets: Sequence[Target]) -> list[SideSession]:
    sides = sessions_of(targets, in_situation(case.pair, situation), case.settings)
    for side in sides:  # so that the two workers start at the same time
        side.target.launch(side.case.work.env)
    for side in sides:
        side.enter(situation)
    return sides


def _differs(case: CaseInSituations, situation: Situation, targets: Sequence[Target]) -> bool:
    """Compares new instances of the case. A side that now fails has not agreed either."""
    for target in targets:
        target.release()
    try:
        baseline, candidate = _entered(case, situation, targets)
        found = observing.compare_in_full(baseline, candidate, in_situation(case.pair, situation))
    except (CaseError, BaselineError):
        return True
    return found.status != "agree"


def _give_up(difference: _Difference) -> None:
    """Leaves a case open if the candidate was wrong more than once, and otherwise only notes it."""
    found = [values for situation, values in difference.case.found if situation in difference.situations]
    if lasting := [
        each for each in found if each.status == "differ" and (difference.returns or not each.is_transient)
    ]:
        reason = f"{lasting[0].reason}, in one pair of workers and seldom or never in fresh ones"
        _revise(difference, lambda name: judging.named(name, ValueComparison("not compared", reason)))
        return
    names = ", ".join(each.name for each in difference.situations)
    difference.seen.notes.append(f"the sides differed in {names}, too rarely to tell which was wrong")
    _revise(difference, lambda name: ValueComparison("agree", situations=[name]))


def _revise(difference: _Difference, outcome: Callable[[str], ValueComparison]) -> None:
    case = difference.case
    case.found = [
        (situation, outcome(situation.name) if situation in difference.situations else values)
        for situation, values in case.found
    ]
    difference.seen.values = case.combined()
