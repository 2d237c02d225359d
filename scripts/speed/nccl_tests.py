"""--compat nccl-tests beside the real thing, on GPUs."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .finding import Finding, Target, by_turns, ratio_finding
from .launcher import CheckError, Launcher, find_program

TURNS = 5
PROGRAMS = {"allgather": "all_gather_perf", "allreduce": "all_reduce_perf"}
TARGET = Target("0.98 to 1.02", 0.98, 1.02)


def out_of_place_us(launcher: Launcher, program: Path | str, arguments: str) -> dict[int, float]:
    # Unbound, since NCCL has threads of its own.
    text = launcher.run(program, arguments, bind=False).text
    ranks = set(re.findall(r"^#\s+Rank\s+(\d+)", text, re.M))
    rows = re.findall(r"^\s*(\d+)\s+\d+\s+float\s+\w+\s+-?\d+\s+(\d[\d.e+]*)\s", text, re.M)
    if len(ranks) != launcher.ranks or not rows:
        raise CheckError(
            f"{program} did not print a table for {launcher.ranks} ranks with the columns redop "
            f"and root; build a current version, with MPI=1 and this build's MPI:\n{text[-2000:]}"
        )
    return {int(size): float(time) for size, time in rows}


def beside_nccl_tests(launcher: Launcher, folder: Path) -> Iterator[Finding]:
    # The test double would take many minutes over the real sizes.
    sweep = "-b 1K -e 16K -f 16" if launcher.simulated else "-b 1M -e 256M -f 16"
    compat = f"--compat nccl-tests --backend nccl {sweep}"
    for collective, name in PROGRAMS.items():
        program = find_program("--nccl-tests", folder, name)
        turns = by_turns(
            TURNS,
            partial(out_of_place_us, launcher, launcher.prefix + collective, compat),
            partial(out_of_place_us, launcher, program, sweep),
        )
        if any(ours.keys() != theirs.keys() for ours, theirs in turns):
            raise CheckError(f"{name} ran other sizes than --compat did; free the GPUs' memory")
        for size in turns[0][0]:
            pairs = [(ours[size], theirs[size]) for ours, theirs in turns]
            yield ratio_finding(f"{collective}/{size}: --compat / nccl-tests", pairs, "us", TARGET)
