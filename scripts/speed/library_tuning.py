"""How long --tune-library takes, how good its picks are, and whether its advice holds."""

import shlex
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

from .finding import Finding, Target, at_most, by_turns
from .launcher import Launcher

SWEEP = "--backend mpi -b 1K -e 16M -f 2"
# MPICH's defaults are hard to beat on that sweep. These have a gain to claim.
WITH_A_GAIN = [
    ("allgather", "-b 1K -e 8K -f 2"),
    ("allreduce", "-b 1K -e 2K -f 2"),
    ("allreduce", "-b 16K -e 16K"),
]
SEARCHES = 5
# From 512 KiB MPICH's own choice is the ring.
IDENTICAL = "--backend mpi -b 1M -e 16M -f 4 --algo ring"
FRESH_LAUNCHES = 9
RUNS_OF_IDENTICAL = 20


def tune(launcher: Launcher, collective: str, options: str, folder: str) -> tuple[float, Any]:
    outcome, results = launcher.run_ours(collective, f"{options} --tune-library {folder}")
    return outcome.seconds, results["collbench"]["library_tuning"]


def times_of_all(launcher: Launcher, collective: str) -> dict[int, dict[str, float]]:
    """By bytes and algorithm, from interleaved rounds."""
    _, results = launcher.run_ours(collective, f"{SWEEP} --algo all")
    times: dict[int, dict[str, float]] = {}
    for row in results["benchmarks"]:
        times.setdefault(row["bytes"], {})[row["name"].partition("/algo:")[2]] = row["real_time"]
    return times


def beside_exhaustive_search(launcher: Launcher, collective: str, tuning: Any) -> Finding:
    exhaustive, *afresh = (times_of_all(launcher, collective) for _ in range(4))
    ratios = []
    for size in tuning["sizes"]:
        chosen, launches = exhaustive[size["bytes"]], [each[size["bytes"]] for each in afresh]
        pick, best = size["fastest"].get("algorithm", ""), min(chosen, key=chosen.__getitem__)
        ratios.append(statistics.median(times[pick] / times[best] for times in launches))
    return Finding(
        f"{collective} --tune-library: pick / exhaustive's",
        max(ratios),
        at_most(1.05),
        f"the worst of {len(ratios)} sizes; mean {statistics.mean(ratios):.3f}",
    )


def fresh_gain(launcher: Launcher, collective: str, options: str, env_file: str) -> float:
    def total_us(script: str) -> float:
        command = f'. {script} && exec "$0" "$@"'
        program = f"{launcher.prefix}{collective} {options} --benchmark_format=csv"
        lines = launcher.run("sh", f"-c {shlex.quote(command)} {program}").text.splitlines()
        return sum(float(line.split(",")[2]) for line in lines if line.startswith(f'"{collective}'))

    pairs = by_turns(FRESH_LAUNCHES, partial(total_us, env_file), partial(total_us, "/dev/null"))
    return statistics.median(default / tuned for tuned, default in pairs)


def under_its_advice(launcher: Launcher, collective: str, sizes: str, folder: str) -> Finding:
    # A search has warmed MPICH up by the time that it confirms, and a launch of a few small sizes
    # has not.
    options = f"--backend mpi {sizes} -w 2000"
    outside, details = 0, []
    for _ in range(SEARCHES):
        _, tuning = tune(launcher, collective, options, folder)
        if tuning["advice"] != "defaults":
            gain = fresh_gain(launcher, collective, options, tuning["env_file"])
            low, high = tuning["speedup_low"], tuning["speedup_high"]
            outside += not low <= gain <= high
            details.append(f"{gain:.2f} ({low:.2f}-{high:.2f})")
    return Finding(
        f"{collective} {sizes}: gains off their claim",
        outside,
        at_most(0) if details else Target(""),
        f"of {len(details)} advised: {', '.join(details)}",
    )


def on_mpich(launcher: Launcher) -> Iterator[Finding]:
    with tempfile.TemporaryDirectory() as folder:
        for collective in ("allgather", "allreduce"):
            seconds, tuning = tune(launcher, collective, SWEEP, folder)
            yield Finding(
                f"{collective} --tune-library: seconds",
                seconds,
                at_most(30),
                f"advice: {tuning['advice']}",
            )
            yield beside_exhaustive_search(launcher, collective, tuning)
        for collective, sizes in WITH_A_GAIN:
            yield under_its_advice(launcher, collective, sizes, folder)
        advice = [
            tune(launcher, "allgather", IDENTICAL, folder)[1]["advice"]
            for _ in range(RUNS_OF_IDENTICAL)
        ]
        yield Finding(
            "identical candidates: changes advised",
            len(advice) - advice.count("defaults"),
            at_most(1),
            f"in {len(advice)} runs",
        )
