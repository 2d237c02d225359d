"""This build beside another, such as the last release: the two take turns at each measurement."""

import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from .finding import Finding, at_most, ratios
from .launcher import CheckError, Launcher

LEAST_TURNS = 2
# The most that our cost may be, as a multiple of the other build's.
NO_WORSE = 1.03
FASTER = 1 / 2.5  # For the rows that were to gain on release 0.1.0.
# Student's t for a 95% interval, by degrees of freedom. Between entries, the larger t is used.
CRITICAL_T = {1: 12.71, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571, 7: 2.365, 10: 2.228, 20: 2.086}

# By the name of the row, which ends with its unit. Lower is better.
Costs = dict[str, float]


@dataclass
class Probe:
    """One run of a program, which gives one or more rows."""

    measure: Callable[[Launcher], Costs]
    limits: dict[str, float] = field(default_factory=dict)  # For rows that must beat NO_WORSE.
    turns: list[tuple[Costs, Costs]] = field(default_factory=list)
    seconds: float = 0

    def take_turn(self, ours: Launcher, theirs: Launcher) -> None:
        start = time.monotonic()
        if len(self.turns) % 2 == 0:
            mine, other = self.measure(ours), self.measure(theirs)
        else:
            other, mine = self.measure(theirs), self.measure(ours)
        if missing := other.keys() - mine.keys():
            raise CheckError(f"this build lacks the rows {', '.join(sorted(missing))}")
        self.turns.append((mine, other))
        self.seconds += time.monotonic() - start

    def findings(self) -> Iterator[Finding]:
        for row in self.turns[0][1]:
            pairs = [(mine[row], other[row]) for mine, other in self.turns]
            yield finding_of(row, pairs, self.limits.get(row, NO_WORSE))

    def needs_a_turn(self, seconds_left: float) -> bool:
        fits = self.seconds / len(self.turns) <= seconds_left
        return fits and any(finding.verdict == "unclear" for finding in self.findings())


def finding_of(row: str, pairs: Sequence[tuple[float, float]], limit: float) -> Finding:
    """The geometric mean of the turns' ratios, with its 95% interval."""
    logs = [math.log(ratio) for ratio in ratios(pairs)]
    t = min(t for degrees, t in CRITICAL_T.items() if degrees < len(logs))
    centre, margin = statistics.mean(logs), t * statistics.stdev(logs) / math.sqrt(len(logs))
    low, high = math.exp(centre - margin), math.exp(centre + margin)
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    detail = f"{ours:.4g} / {theirs:.4g}; {low:.3f} to {high:.3f} from {len(logs)} turns"
    return Finding(row, math.exp(centre), at_most(limit), detail, (low, high))


def compare_builds(
    probes: Sequence[Probe], ours: Launcher, theirs: Launcher, deadline: float
) -> Iterator[Finding]:
    """Every probe gets its least turns. Those that noise leaves unclear share the rest."""
    for _ in range(LEAST_TURNS):
        for probe in probes:
            probe.take_turn(ours, theirs)
    while unclear := [each for each in probes if each.needs_a_turn(deadline - time.monotonic())]:
        # A third turn narrows an interval the most, so it comes before any probe's fourth.
        min(unclear, key=lambda each: (len(each.turns) > 2, each.seconds)).take_turn(ours, theirs)
    for probe in probes:
        yield from probe.findings()
