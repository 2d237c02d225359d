"""A measured figure beside its target."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Target:
    text: str
    least: float = -math.inf
    most: float = math.inf


def at_most(limit: float) -> Target:
    return Target(f"at most {limit:g}", most=limit)


def at_least(limit: float) -> Target:
    return Target(f"at least {limit:g}", least=limit)


@dataclass(frozen=True)
class Finding:
    measure: str
    figure: float
    target: Target
    detail: str
    interval: tuple[float, float] | None = None  # If given, the verdict rests on all of it.

    @property
    def verdict(self) -> str:
        low, high = self.interval or (self.figure, self.figure)
        if self.target.least <= low and high <= self.target.most:
            return "met"
        return "unclear" if self.target.least <= high and low <= self.target.most else "MISSED"

    @property
    def is_met(self) -> bool:
        return self.verdict == "met"

    def line(self) -> str:
        verdict = self.verdict if self.target.text else ""
        return (
            f"{self.measure:<52}{self.figure:>8.3f}  {self.target.text:<15}{verdict:<8}"
            f"{self.detail}"
        )


def by_turns(
    turns: int, ours: Callable[[], Result], theirs: Callable[[], Result]
) -> list[tuple[Result, Result]]:
    """Each side goes first in every other turn."""
    pairs = []
    for turn in range(turns):
        if turn % 2 == 0:
            pairs.append((ours(), theirs()))
        else:
            first = theirs()
            pairs.append((ours(), first))
    return pairs


def ratios(pairs: Sequence[tuple[float, float]]) -> list[float]:
    return [ours / theirs for ours, theirs in pairs]


def ratio_finding(
    measure: str, pairs: Sequence[tuple[float, float]], unit: str, target: Target
) -> Finding:
    each = ratios(pairs)
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    detail = f"{ours:.4g} / {theirs:.4g} {unit}; turns from {min(each):.2f} to {max(each):.2f}"
    return Finding(measure, statistics.median(each), target, detail)
