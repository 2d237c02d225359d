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
# MPICH's defaults are hard to beat on the whole sweep, so this one has a gain to claim.
MIDDLE_SIZES = "--backend mpi -b 16K -e 256K -f 2"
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
    exhaustive, afresh = times_of_all(launcher, collective), times_of_all(launcher, collective)
    ratios = []
    for size in tuning["sizes"]:
        chosen, times = exhaustive[size["bytes"]], afresh[size["bytes"]]
        best = min(chosen, key=chosen.__getitem__)
        ratios.append(times[size["fastest"].get("algorithm", "")] / times[best])
    return Finding(
        f"{collective} --tune-library: pick / exhaustive's",
        max(ratios),
        at_most(1.05),
        f"the worst of {len(ratios)} sizes; mean {statistics.mean(ratios):.3f}",
    )


def under_its_advice(launcher: Launcher, collective: str, sweep: str, tuning: Any) -> Finding:
    def total_us(script: str) -> float:
        command = f'. {script} && exec "$0" "$@"'
        program = f"{launcher.prefix}{collective} {sweep} --benchmark_format=csv"
        lines = launcher.run("sh", f"-c {shlex.quote(command)} {program}").text.splitlines()
        return sum(float(line.split(",")[2]) for line in lines if line.startswith(f'"{collective}'))

    pairs = by_turns(
        FRESH_LAUNCHES, partial(total_us, tuning["env_file"]), partial(total_us, "/dev/null")
    )
    gains = [default / tuned for tuned, default in pairs]
    target, claim = Target(""), "it advised the defaults"
    if tuning["advice"] != "defaults":
        low, high = tuning["speedup_low"], tuning["speedup_high"]
        target, claim = (
            Target(f"{low:.3f}-{high:.3f}", low, high),
            f"claimed {tuning['speedup']:.3f}",
        )
    return Finding(
        f"{collective} {sweep.partition('mpi ')[2]}: gain under env.sh",
        statistics.median(gains),
        target,
        f"{claim}; launches from {min(gains):.2f} to {max(gains):.2f}",
    )


def on_mpich(launcher: Launcher) -> Iterator[Finding]:
    with tempfile.TemporaryDirectory() as folder:
        for collective in ("allgather", "allreduce"):
            seconds, tuning = tune(launcher, collective, SWEEP, folder)
            yield Finding(f"{collective} --tune-library: seconds", seconds, at_most(30), "")
            yield beside_exhaustive_search(launcher, collective, tuning)
            yield under_its_advice(launcher, collective, SWEEP, tuning)
        _, tuning = tune(launcher, "allreduce", MIDDLE_SIZES, folder)
        yield under_its_advice(launcher, "allreduce", MIDDLE_SIZES, tuning)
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
