"""Measures the speed targets of docs/performance.md, each as a ratio of two sides that take turns.

With --against, it instead gives each row's cost in this build divided by that in another. A row is
then `unclear` if its 95% interval lies on both sides of the target.

Run it on an idle machine. Exit status: 0 if no target is missed, 1 if one is, 2 if something could
not be measured.
"""

import argparse
import datetime
import os
import platform
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from . import kernels, library_tuning, memory, nccl_tests, osu, results, traces, tuning
from .against import LEAST_TURNS, compare_builds
from .finding import Finding
from .launcher import CheckError, Launcher, find_program, launcher_of

Part = Callable[[Launcher], Iterator[Finding]]

PROBES = {
    "kernels": kernels.probes,
    "tune": tuning.probes,
    "memory": memory.probes,
    "long-run": memory.long_run_probes,
    "traces": traces.probes,
    "results": results.probes,
}
HOST_PARTS = list(PROBES)
GPU_PARTS = ["gpu", "nccl-tests"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/speed-check", description=__doc__)
    add = parser.add_argument
    add("--osu", type=Path, metavar="FOLDER", help="holds osu_allgather and osu_allreduce")
    add("--nccl-tests", type=Path, metavar="FOLDER", help="holds all_gather_perf and so on")
    add(
        "--only",
        nargs="+",
        choices=[*HOST_PARTS, "diagnose", "tune-library", "osu", *GPU_PARTS],
        metavar="PART",
        help=f"of %(choices)s (default: {', '.join(HOST_PARTS)}, and the peers that are given)",
    )
    add("--build", type=Path, metavar="FOLDER", default=Path(__file__).parents[2] / "build")
    add("--against", type=Path, metavar="FOLDER", help="another build, such as the last release's")
    add(
        "--minutes",
        type=float,
        default=12,
        metavar="N",
        help=f"with --against, stop after this long, if each row has had {LEAST_TURNS} turns (12)",
    )
    add("--ranks", type=int, default=2, metavar="N", help="(2)")
    add("--rehearse", action="store_true", help="take the steps on the test double; no figures")
    arguments = parser.parse_args()
    if arguments.ranks < 1:
        parser.error("--ranks needs a whole number of 1 or more")
    has_peers = arguments.osu or arguments.nccl_tests or set(arguments.only or []) - set(PROBES)
    if arguments.against and (has_peers or arguments.rehearse):
        parser.error(f"--against measures only the parts {', '.join(PROBES)}")
    return arguments


def beside_build(
    arguments: argparse.Namespace, theirs: Launcher, ours: Launcher
) -> Iterator[Finding]:
    deadline = time.monotonic() + 60 * arguments.minutes
    parts = arguments.only or HOST_PARTS
    print(
        f"This build / {arguments.against}, lower is better; the rows come at the end", flush=True
    )
    with tempfile.TemporaryDirectory() as folder:
        probes = [probe for part in parts for probe in PROBES[part](Path(folder))]
        findings = list(compare_builds(probes, ours, theirs, deadline))
    yield from findings
    verdicts = Counter(finding.verdict for finding in findings)
    print(", ".join(f"{verdicts[each]} {each}" for each in ("met", "unclear", "MISSED")))
    if "long-run" in parts:
        yield from memory.of_a_long_run(ours)


def chosen_parts(arguments: argparse.Namespace) -> list[Part]:
    if arguments.against:
        theirs = launcher_of(arguments.against, arguments.ranks, simulated=False)
        return [partial(beside_build, arguments, theirs)]
    parts: dict[str, Part] = {
        "kernels": kernels.on_host,
        "tune": tuning.beside_exhaustive_search,
        "tune-library": library_tuning.on_mpich,
        "memory": memory.beside_plans,
        "long-run": memory.of_a_long_run,
        "traces": traces.of_long_traces,
        "diagnose": traces.of_a_job,
        "results": results.of_many_cases,
        "gpu": kernels.on_gpu,
    }
    peers = []
    for name, folder, program, measure in [
        ("osu", arguments.osu, "osu_allgather", osu.beside_osu),
        ("nccl-tests", arguments.nccl_tests, "all_gather_perf", nccl_tests.beside_nccl_tests),
    ]:
        if folder:
            find_program(f"--{name}", folder, program)  # Now, and not after minutes of other parts.
            parts[name] = partial(measure, folder=folder)
            peers.append(name)
        elif name in (arguments.only or []):
            raise CheckError(f"the part {name} needs that tool's programs; add --{name} FOLDER")
    return [parts[name] for name in arguments.only or HOST_PARTS + peers]


def complain(error: CheckError) -> int:
    print(f"speed-check: error: {error}", file=sys.stderr)
    return 2


def run_part(part: Part, launcher: Launcher) -> int:
    status = 0
    rehearse = launcher.simulated
    try:
        for finding in part(launcher):
            print(f"{finding.measure}: simulated" if rehearse else finding.line(), flush=True)
            status = status if rehearse or finding.verdict != "MISSED" else 1
    except CheckError as error:
        return complain(error)
    return status


def main() -> int:
    arguments = parse_arguments()
    try:
        launcher = launcher_of(arguments.build, arguments.ranks, arguments.rehearse)
        parts = chosen_parts(arguments)
    except CheckError as error:
        return complain(error)
    machine = f"{platform.machine()}, {len(os.sched_getaffinity(0))} cores"
    print(f"{datetime.date.today()}, {machine}, ranks: {launcher.ranks}", flush=True)
    return max(run_part(part, launcher) for part in parts)
