"""Finds the situation that a result names, and says in words what it is."""

from __future__ import annotations

from gluonbench.cases import situations
from gluonbench.cases.case import Case
from gluonbench.cases.situations import AS_TIMED, Scope, Situation
from gluonbench.common.conditions import ALL, LARGE, NON_FINITE, SMALL, TIES
from gluonbench.common.errors import CaseError
from gluonbench.measure.processes.target import Target
from gluonbench.measure.session import CaseSession
from gluonbench.options.settings import Settings
from gluonbench.reports.text import pairs_text
from gluonbench.results.comparison import PLAIN

_VALUES = {
    LARGE: "the inputs are large",
    SMALL: "the inputs are small",
    TIES: "the inputs hold ties and zeros",
    **{kind: f"a few input values are {number}" for kind, number in NON_FINITE.items()},
}
# For each field of Conditions that a situation sets. The field's value fills the braces.
CLAUSES = {
    "is_second_step": "the step follows one on other values",
    "earlier_shapes": "a call on other shapes came before",
    "calls": "the same step is taken {} times",
    "has_backward": "only the forward pass runs, in predict mode",
    "is_training": "both passes run in predict mode",
    "adds": "grad_req is add",
    "uses": "{} forward passes on the same arrays share one backward pass",
    "gradient_of": "only the gradient of {} is wanted",
    "values": "{}",
    "shares_input": "one array stands for two inputs",
    "convolved": "{} input comes out of a convolution",
    "is_view": "each input is the second half of a larger array",
    "feeds_convolution": "the output goes into a convolution",
    "is_followed": "a copy of each output follows it in the graph",
    "is_preceded": "a copy of each input precedes it",
    "is_numpy_mode": "NumPy mode is on",
    "is_fused": "the block is fused by optimize_for",
}


def named(name: str, case: Case, scope: Scope, target: Target, settings: Settings) -> Situation:
    """Builds the case in `target`, since its situations depend on its arrays. Raises CaseError."""
    if name == PLAIN:
        return AS_TIMED
    session = CaseSession(target, case, settings, pauses=True)
    session.enter(AS_TIMED)
    for each in situations.of_case(case, session.prepared, scope, None):
        if each.name == name:
            return each
    raise CaseError("unsupported", f"its situation {name} cannot be set up again")


def described(situation: Situation) -> str:
    """Returns a sentence, or nothing for the plain situation."""
    clauses = ["the case has its smoke size"] if situation.is_small else []
    unnamed = {key: value for key, value in situation.parameters.items() if f"{key}=" not in situation.name}
    clauses += [f"it has {pairs_text(unnamed)}"] if unnamed else []
    clauses += ["it takes the arguments in that name"] if len(unnamed) < len(situation.parameters) else []
    clauses += [f"it runs in {situation.mode} mode"] if situation.mode else []
    for key, value in situation.conditions.items():
        if key == "values":
            value = _VALUES[value]
        elif key == "convolved":
            value = "each" if value == ALL else f"the {value}"
        if key != "has_backward" or not value:
            clauses.append(CLAUSES[key].format(value))
    return f"In the situation {situation.name}, {'; '.join(clauses)}." if situation.name != PLAIN else ""
