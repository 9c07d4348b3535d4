"""Replays the rule of `check` on checks that are resampled from recorded pairs of identical builds.

    python benchmarks/harness/replay.py [--checks N] [SCENARIO ...]
    python benchmarks/harness/replay.py --record

A replayed pair is one of its case's recorded ones, with the sides swapped half of the time. That takes pairs
to be independent, so release_check.py also makes real checks. Recording takes a quiet quarter of an hour.
"""

import argparse
import json
import math
import random
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from gluonbench.cases.plan import make_plan
from gluonbench.commands import targets
from gluonbench.judge import slow_calls, times
from gluonbench.judge.stats import paired
from gluonbench.measure.pairs.observing import PairBudget, observe
from gluonbench.measure.pairs.rounds import LEAST_SAMPLING_S
from gluonbench.options.arguments import Arguments
from gluonbench.results.observation import Observation, PairTimes

RECORDED = Path(__file__).with_name("recorded_pairs.json")
TAIL = slow_calls.TailBudget(slow_calls.CALLS_IN_A_ROW, seconds=2.0)  # what a first pair gets in a check
PLANTED_CASES = 10


@dataclass(frozen=True)
class Scenario:
    cases: int = 174
    planted: float = 1.0  # in the forward pass of the first ten cases
    noisy_cases: int = 0  # whose pairs scatter five times as widely
    far_off: float = 0.0  # the share of processes that are 1.2 to 2 times slower
    share_of_checks: float = 0.25


SCENARIOS = {
    "identical": Scenario(share_of_checks=1),
    "one-case": Scenario(cases=1, share_of_checks=5),
    "one-noisy-case": Scenario(cases=1, noisy_cases=1, share_of_checks=5),
    "three-noisy-cases": Scenario(noisy_cases=3),
    "far-off-processes": Scenario(far_off=1 / 7),
    "planted-10": Scenario(planted=1.10, share_of_checks=0.05),
    "planted-25": Scenario(planted=1.25, share_of_checks=0.05),
}


def record(pairs=20, every=3):
    """Measures every third case of the release suite with the current MXNet on both sides."""
    arguments = Arguments.of("check", {"values": False})
    with targets.started(arguments) as sides:
        matches = list(make_plan(arguments, sides[0].describe, print).matches.values())[::every]
        seen = {match.case.id: [] for match in matches}
        for pair in range(pairs):
            for match in random.Random(pair).sample(matches, len(matches)):
                budget = PairBudget(LEAST_SAMPLING_S, seen[match.case.id], TAIL)
                seen[match.case.id].append(observe(sides, match, arguments.settings, budget))
            for side in sides:
                side.retire()
    lines = [
        f" {json.dumps(key)}: "
        + json.dumps(
            [
                {name: [round(p.ratio, 4), round(p.tail, 2), p.calls] for name, p in each.phases.items()}
                for each in found
            ],
            separators=(",", ":"),
        )
        for key, found in seen.items()
    ]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def drawn(recorded, index, scenario, dice):
    """Returns one of a case's recorded pairs, with the scenario's noise and slowdown added."""
    power = dice.choice((1, -1)) * (5 if index < scenario.noisy_cases else 1)
    factor = math.prod(dice.uniform(1.2, 2) ** sign for sign in (1, -1) if dice.random() < scenario.far_off)
    phases = {}
    for name, (ratio, tail, calls) in dice.choice(recorded).items():
        planted = scenario.planted if index < PLANTED_CASES and name == "forward" else 1
        phases[name] = PairTimes(
            ratio**power * factor * planted, 1, 1, calls, tail ** math.copysign(1, power)
        )
    return Observation("", phases)


def replayed(scenario, seed, pool):
    """Replays one check. Yields each case's gate, whether a phase reads faster, and its number of pairs."""
    dice = random.Random(seed)
    sources = [dice.choice(pool) for _ in range(scenario.cases)]
    cases = [[drawn(s, i, scenario, dice) for _ in range(paired.LEAST_PAIRS)] for i, s in enumerate(sources)]
    rule = times.DecisionRule(paired.rule_for(5, scenario.cases)).in_view_of(cases)
    for index, seen in enumerate(cases):
        while True:
            phases = times.phases_of(seen, rule).values()
            gate = min((phase.gate for phase in phases), key=("finding", "open", "cleared").index)
            if gate != "open" or len(seen) == rule.most_pairs:
                break
            seen.append(drawn(sources[index], index, scenario, dice))
        yield gate, any(phase.verdict == "faster" for phase in phases), len(seen)


def tally(scenario, seeds):
    pool, counts = list(json.loads(RECORDED.read_text()).values()), Counter()
    for seed in seeds:
        cases = list(replayed(scenario, seed, pool))
        planted = PLANTED_CASES if scenario.planted != 1 else 0
        counts.update(f"planted {gate}" for gate, _, _ in cases[:planted])
        counts.update(
            alarms=any(gate == "finding" for gate, _, _ in cases[planted:]),
            faster=any(is_faster for _, is_faster, _ in cases),
            decided=sum(gate != "open" for gate, _, _ in cases),
            pairs=sum(pairs for _, _, pairs in cases),
        )
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument(
        "--checks", type=int, default=2000, help="of identical builds; the others follow (2000)"
    )
    parser.add_argument("--record", action="store_true", help=f"measure {RECORDED.name} anew")
    options, rows = parser.parse_args(), []
    if options.record:
        return record()
    for name in options.scenarios or SCENARIOS:
        scenario = SCENARIOS[name]
        checks = round(options.checks * scenario.share_of_checks)
        with ProcessPoolExecutor() as executor:
            parts = executor.map(tally, [scenario] * 8, [range(part, checks, 8) for part in range(8)])
            counts, cases = sum(parts, Counter()), checks * scenario.cases
        planted = [
            f"{counts[f'planted {gate}'] / checks / PLANTED_CASES:.1%}" for gate in ("finding", "cleared")
        ]
        shares = f"{counts['decided'] / cases:.1%}", f"{counts['pairs'] / cases:.1f}"
        row = [name, checks, counts["alarms"], counts["faster"], *shares]
        rows.append([*row, *planted] if scenario.planted != 1 else row)
    headers = ["Scenario", "Checks", "With a false finding", "With a false faster", "Decided", "Pairs a case"]
    print(tabulate(rows, [*headers, "Planted, found", "Planted, cleared"], disable_numparse=True))


if __name__ == "__main__":
    main()
