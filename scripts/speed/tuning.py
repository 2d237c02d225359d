"""How long --tune takes, and how good its pick is."""

import statistics
from collections.abc import Iterator

from .finding import Finding, at_most
from .launcher import Launcher

SEARCHES_ON_EACH_SIDE = 3
LAYOUT = "--backend mpi --layout gpt-layer"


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

        # Both times are the exhaustive search's own, from the same rounds.
        times = {row["name"]: row["real_time"] for row in exhaustive["benchmarks"]}
        best, *picks = (
            times[results["collbench"]["tuning"][0]["pick"]["name"]]
            for results in [exhaustive, *(results for _, results in runs)]
        )
        yield Finding(
            f"{collective} --tune: pick / exhaustive search's",
            statistics.median(picks) / best,
            at_most(1.05),
            f"the median of {len(picks)}; worst {max(picks) / best:.3f}",
        )
