"""How long --tune takes, and how good its pick is."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .against import Costs, Probe
from .finding import Finding, at_most
from .launcher import Launcher

SEARCHES_ON_EACH_SIDE = 3
LAYOUT = "--backend mpi --layout gpt-layer"


def pick_of(results: Any) -> str:
    return str(results["collbench"]["tuning"][0]["pick"]["name"])


def times_afresh(launcher: Launcher, collective: str, names: list[str]) -> list[float]:
    """In interleaved rounds. The samples that chose a pick would flatter it."""
    only = f"--benchmark_filter='^({'|'.join(names)})$' --benchmark_min_time=2"
    _, results = launcher.run_ours(collective, f"{LAYOUT} --tune-exhaustive {only}")
    times = {row["name"]: row["real_time"] for row in results["benchmarks"]}
    return [times[name] for name in names]


def beside_exhaustive_search(launcher: Launcher) -> Iterator[Finding]:
    for collective in ("allgather", "allreduce"):
        flags = ["--tune"] * SEARCHES_ON_EACH_SIDE
        runs = [
            launcher.run_ours(collective, f"{LAYOUT} {flag}")
            for flag in [*flags, "--tune-exhaustive", *flags]
        ]
        _, exhaustive = runs.pop(SEARCHES_ON_EACH_SIDE)
        seconds = [outcome.seconds for outcome, _ in runs]
        yield Finding(
            f"{collective} --tune: seconds",
            max(seconds),
            at_most(10),
            f"the slowest of {len(runs)}; median {statistics.median(seconds):.1f}",
        )

        names = [pick_of(results) for results in [exhaustive, *(results for _, results in runs)]]
        best, *picks = times_afresh(launcher, collective, names)
        yield Finding(
            f"{collective} --tune: pick / exhaustive search's",
            statistics.median(picks) / best,
            at_most(1.05),
            f"the median of {len(picks)}; worst {max(picks) / best:.3f}",
        )


def probes(_: Path) -> list[Probe]:
    def costs(collective: str, launcher: Launcher) -> Costs:
        outcome, _ = launcher.run_ours(collective, f"{LAYOUT} --tune")
        return {f"{collective} --tune: seconds": outcome.seconds}

    return [Probe(partial(costs, collective)) for collective in ("allgather", "allreduce")]
