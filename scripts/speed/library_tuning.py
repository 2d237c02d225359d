"""How long --tune-library takes, how good its picks are, and whether its advice holds."""

import shlex
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

from .finding import Finding, Target, at_most, by_turns, ratios
from .launcher import Launcher

SWEEP = "--backend mpi -b 1K -e 16M -f 2"
# MPICH's defaults are hard to beat on that sweep. These have a gain to claim.
WITH_A_GAIN = [
    ("allgather", "-b 1K -e 8K -f 2"),
    ("allreduce", "-b 1K -e 2K -f 2"),
    ("allreduce", "-b 16K -e 16K"),
]
SEARCHES = 5
# A shared machine keeps one speed for many seconds, and a few quick searches would see only that.
SEARCHES_OF_EACH_GAIN = 25
# From 512 KiB MPICH's own choice is the ring.
IDENTICAL = "--backend mpi -b 1M -e 16M -f 4 --algo ring"
FRESH_LAUNCHES = 9
RUNS_OF_IDENTICAL = 20
# A launch ran at its search's speed if their times with the defaults are within this factor.
SAME_SPEED = 1.25

Trial = tuple[Any, list[tuple[float, float]]]  # A search's result, and its fresh_times.


def tune(launcher: Launcher, collective: str, options: str, folder: str) -> tuple[float, Any]:
    own = f"{folder}/{collective}"  # A program refuses a folder that another has written to.
    outcome, results = launcher.run_ours(collective, f"{options} --tune-library {own}")
    return outcome.seconds, results["collbench"]["library_tuning"]


def times_of_all(launcher: Launcher, collective: str) -> dict[int, dict[str, float]]:
    """By bytes and algorithm, from interleaved rounds."""
    _, results = launcher.run_ours(collective, f"{SWEEP} --algo all")
    times: dict[int, dict[str, float]] = {}
    for row in results["benchmarks"]:
        times.setdefault(row["bytes"], {})[row["name"].partition("/algo:")[2]] = row["real_time"]
    return times


def beside_exhaustive_search(launcher: Launcher, collective: str, folder: str) -> Iterator[Finding]:
    seconds, tunings = zip(
        *(tune(launcher, collective, SWEEP, folder) for _ in range(SEARCHES)), strict=True
    )
    yield Finding(
        f"{collective} --tune-library: seconds",
        max(seconds),
        at_most(30),
        f"the slowest of {SEARCHES}; advice: {', '.join(sorted({t['advice'] for t in tunings}))}",
    )
    # One exhaustive launch can be disturbed, and its pick would then be too easy to match.
    exhaustive = [times_of_all(launcher, collective) for _ in range(FRESH_LAUNCHES)]
    picks = []
    for size in (size for tuning in tunings for size in tuning["sizes"]):
        pick = size["fastest"].get("algorithm", "")
        launches = [each[size["bytes"]] for each in exhaustive]
        picks.append(
            max(
                statistics.median(times[pick] / times[rival] for times in launches)
                for rival in launches[0]
            )
        )
    yield Finding(
        f"{collective} --tune-library: pick / exhaustive's",
        max(picks),
        at_most(1.05),
        f"the worst of {len(picks)} picks; mean {statistics.mean(picks):.3f}",
    )


def fresh_times(
    launcher: Launcher, collective: str, options: str, env_file: str
) -> list[tuple[float, float]]:
    """The total time in pairs of launches: first with the defaults, then under env_file."""

    def total_us(script: str) -> float:
        command = f'. {script} && exec "$0" "$@"'
        program = f"{launcher.prefix}{collective} {options} --benchmark_format=csv"
        lines = launcher.run("sh", f"-c {shlex.quote(command)} {program}").text.splitlines()
        return sum(float(line.split(",")[2]) for line in lines if line.startswith(f'"{collective}'))

    return by_turns(FRESH_LAUNCHES, partial(total_us, "/dev/null"), partial(total_us, env_file))


def off_their_claims(measure: str, trials: list[Trial]) -> Finding:
    claims = [
        (tuning["speedup_low"], statistics.median(ratios(pairs)), tuning["speedup_high"])
        for tuning, pairs in trials
        if pairs
    ]
    below = [1 - gain / low for low, gain, _ in claims if gain < low]
    above = [gain / high - 1 for _, gain, high in claims if gain > high]
    return Finding(
        measure,
        len(below) + len(above),
        at_most(0) if claims else Target(""),
        f"of {len(claims)}; {len(below)} below, by up to {max(below, default=0):.0%}; "
        f"{len(above)} above, by up to {max(above, default=0):.0%}",
    )


def at_the_searchs_speed(tuning: Any, pairs: list[tuple[float, float]]) -> Trial:
    """Drops the launches that ran much faster or slower than the search.

    A virtual machine's speed can change between launches, and the gain with it.
    """
    return tuning, [
        (default_us, tuned_us)
        for default_us, tuned_us in pairs
        if 1 / SAME_SPEED < default_us / tuning["default_us"] < SAME_SPEED
    ]


def under_its_advice(launcher: Launcher, folder: str) -> Iterator[Finding]:
    trials = []
    for collective, sizes in WITH_A_GAIN * SEARCHES_OF_EACH_GAIN:
        # A search has warmed MPICH up by the time that it confirms, and a launch of a few small
        # sizes has not.
        options = f"--backend mpi {sizes} -w 2000"
        _, tuning = tune(launcher, collective, options, folder)
        if tuning["advice"] != "defaults":
            trials.append((tuning, fresh_times(launcher, collective, options, tuning["env_file"])))
    yield off_their_claims("gains under env.sh that are off their claim", trials)
    alike = [at_the_searchs_speed(*trial) for trial in trials]
    yield off_their_claims("the same, with the machine at the search's speed", alike)


def on_mpich(launcher: Launcher) -> Iterator[Finding]:
    with tempfile.TemporaryDirectory() as folder:
        for collective in ("allgather", "allreduce"):
            yield from beside_exhaustive_search(launcher, collective, folder)
        yield from under_its_advice(launcher, folder)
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
