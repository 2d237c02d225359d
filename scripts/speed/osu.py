"""Our host sweeps beside those of the OSU Micro-Benchmarks."""

import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .finding import Finding, Target, at_most, by_turns, ratio_finding, ratios
from .launcher import CheckError, Launcher, find_program

TURNS = 9
SIZES = [8 << step for step in range(22)]  # Bytes a rank, up to 16 MiB.
SHOWN = [8, 64 << 10, 4 << 20]
# OSU's own types. It runs out of place.
DTYPES = {"allgather": "int8", "allreduce": "int32"}


@dataclass(frozen=True)
class Sweep:
    seconds: float
    latency_us: dict[int, float]
    mean_rank_us: dict[int, float]  # OSU's latency is this already. Ours is the slowest rank's.


def our_sweep(launcher: Launcher, collective: str) -> Sweep:
    sizes = " ".join(f"--sizes {size}B" for size in SIZES)
    outcome, results = launcher.run_ours(
        collective, f"--backend mpi --placement out -d {DTYPES[collective]} {sizes}"
    )
    times = [row["real_time"] for row in results["benchmarks"]]
    means = [statistics.mean(case["rank_median_us"]) for case in results["collbench"]["cases"]]
    return Sweep(outcome.seconds, *(dict(zip(SIZES, each, strict=True)) for each in (times, means)))


def their_sweep(launcher: Launcher, program: Path) -> Sweep:
    outcome = launcher.run(program, f"-m {SIZES[0]}:{SIZES[-1]}")
    rows = re.findall(r"^(\d+)\s+(\d+\.\d+)\s*$", outcome.text, re.M)
    if [int(size) for size, _ in rows] != SIZES:
        raise CheckError(
            f"{program} did not print each size once; build it with the MPI of this build:\n"
            + outcome.text[-2000:]
        )
    times = {int(size): float(time) for size, time in rows}
    return Sweep(outcome.seconds, times, times)


def size_by_size(
    label: str, turns: list[tuple[dict[int, float], dict[int, float]]]
) -> Iterator[Finding]:
    pairs = {size: [(ours[size], theirs[size]) for ours, theirs in turns] for size in SIZES}
    for size in SHOWN:
        yield ratio_finding(f"{label} / OSU at {size} B", pairs[size], "us", Target(""))
    # Chance makes one side lose every turn once in 2^TURNS times.
    above = [size for size in SIZES if min(ratios(pairs[size])) > 1]
    yield Finding(
        f"{label}: sizes always above OSU",
        len(above),
        at_most(0),
        f"of {len(SIZES)}" + "".join(f"; {size} B" for size in above),
    )


def findings_of(collective: str, turns: list[tuple[Sweep, Sweep]]) -> Iterator[Finding]:
    yield from size_by_size(
        f"{collective} latency", [(ours.latency_us, osu.latency_us) for ours, osu in turns]
    )
    yield from size_by_size(
        f"{collective} mean rank", [(ours.mean_rank_us, osu.mean_rank_us) for ours, osu in turns]
    )
    if collective == "allgather":
        walls = [(ours.seconds, theirs.seconds) for ours, theirs in turns]
        yield ratio_finding("allgather: validated sweep's wall time / OSU", walls, "s", at_most(2))


def beside_osu(launcher: Launcher, folder: Path) -> Iterator[Finding]:
    for collective in DTYPES:
        program = find_program("--osu", folder, f"osu_{collective}")
        ours = partial(our_sweep, launcher, collective)
        yield from findings_of(
            collective, by_turns(TURNS, ours, partial(their_sweep, launcher, program))
        )
