"""Names the cause of a slowdown from its verdict and its profiles. Nothing here measures."""

from __future__ import annotations

from collections.abc import Sequence

from gluonbench.commands.explain.profiling import PairProfiles
from gluonbench.common import units
from gluonbench.common.sides import SIDES
from gluonbench.judge import operators
from gluonbench.options.settings import DEFAULT_THRESHOLD
from gluonbench.reports import explanations
from gluonbench.results.comparison import FINDING, FIRST_CALL, Comparison, seeming
from gluonbench.results.explanation import Explanation
from gluonbench.results.profile import typical


def slowed_phase(case: Comparison) -> str | None:
    """Returns the phase whose typical call added the most time.

    Returns None if only the first call or rare calls are slower, since a profile cannot show those.
    """
    added_s = {}
    for name, phase in case.phases.items():
        has_slow_calls = phase.tail is not None and phase.tail.gate == FINDING
        is_typical = not has_slow_calls or seeming(phase, DEFAULT_THRESHOLD) == "slower"
        if phase.verdict == "slower" and name != FIRST_CALL and is_typical:
            added_s[name] = (phase.ratio - 1) * (phase.baseline_s or 0.0)
    return max(added_s, key=lambda name: added_s[name], default=None)


def explained(case: Comparison, phase: str, pairs: Sequence[PairProfiles]) -> Explanation:
    """Returns the explanation of a slower phase.

    It names an operator as the cause only if that accounts for half of the added time, and is slower in
    every pair.
    """
    baseline, candidate = profiles = [typical(side) for side in zip(*pairs)]
    rows = operators.side_by_side(baseline, candidate)
    found = Explanation("", phase, operators=rows, profiles=dict(zip(SIDES, profiles)))
    was, now, ratio = baseline[phase], candidate[phase], case.phases[phase].ratio
    added_s, expected_s = now.wall_s - was.wall_s, (ratio - 1) * was.wall_s
    lead = max((row for row in rows if row.phase == phase), key=lambda row: operators.added_s(rows, row))
    share = operators.added_s(rows, lead) / max(added_s, 1e-12)
    if added_s < operators.LEAST_SHARE * expected_s:
        seen, judged = (units.three_digits(each) for each in (now.wall_s / was.wall_s, ratio))
        text = (
            f"the profile does not add up to the verdict, which stands: it reads {seen}x, and not {judged}x"
        )
    elif share >= operators.LEAST_SHARE and operators.grew_in_every_pair(lead, pairs):
        found.cause, found.share = lead.name, share
        text = explanations.of_operator(lead)
    elif share >= operators.LEAST_SHARE:
        text = "nothing stands out in every pair of processes"
    else:
        text = f"nothing stands out; the most that one part adds is {max(share, 0):.0%}, by {lead.name}"
    if was.is_disturbed or now.is_disturbed:
        text += ". Other programs disturbed the profile, so its times are rough"
    elif was.exceeds_wall_time or now.exceeds_wall_time:
        text += ". The operators add up to more than the wall time, by which the verdict goes"
    found.summary = f"{phase}: {text}."
    return found
