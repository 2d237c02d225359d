"""A rank's peak memory beside what its plan asks for."""

import re
import shlex
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .against import Costs, Probe
from .finding import Finding, at_most
from .launcher import CheckError, Launcher, Outcome

MANY_CASES = 100_000
QUICK = "--backend mpi -w 0 -n 1"
CASES = [
    ("allgather", "--sizes 256MiB"),
    ("allgather", "--sizes 64@4MiB --strategy flat"),
    ("allgather", "--sizes 100000@320 --strategy flat"),
    ("allreduce", "--sizes 128@4MiB --strategy each"),
    ("allreduce", "--sizes 512MiB"),
]


def planned_bytes(launcher: Launcher, collective: str, arguments: str) -> int:
    text = launcher.run(launcher.prefix + collective, f"{QUICK} {arguments} --dry-run").text
    if found := re.search(r"memory a rank needs: (\d+) bytes", text):
        return int(found[1])
    raise CheckError(f"--dry-run did not say how much memory it needs:\n{text[-2000:]}")


def peak_bytes(launcher: Launcher, collective: str, arguments: str) -> int:
    return launcher.run_ours(collective, f"{QUICK} {arguments}")[0].peak_bytes


def beside_plans(launcher: Launcher) -> Iterator[Finding]:
    for collective, arguments in CASES:
        planned = planned_bytes(launcher, collective, arguments)
        peak = peak_bytes(launcher, collective, arguments)
        yield Finding(
            f"{collective} {arguments.removeprefix('--sizes ')}: peak / allowed",
            peak / (1.1 * planned + 100e6),
            at_most(1),
            f"{peak / 1e6:.0f} MB, for {planned / 1e6:.0f} MB of buffers",
        )
    for strategy in ("grouped", "flat"):
        one, some, many = (
            peak_bytes(launcher, "allgather", f"--sizes {tensors}@320 --strategy {strategy}")
            for tensors in (1, 10_000, 100_000)
        )
        yield Finding(
            f"set_up/{strategy}: memory / a tenth of the tensors",
            (many - one) / (some - one),
            at_most(12),
            f"{(many - one) / 1e6:.0f} against {(some - one) / 1e6:.1f} MB above one tensor's",
        )


def run_many_cases(launcher: Launcher) -> Outcome:
    """Rank 0 holds the results, so it is the largest process."""
    with tempfile.TemporaryDirectory() as folder:
        layouts, results = Path(folder, "layouts.txt"), Path(folder, "run.json")
        layouts.write_text("".join(f"case{number}=8\n" for number in range(MANY_CASES)))
        files = shlex.join([f"--layout={layouts}", f"--benchmark_out={results}"])
        outcome = launcher.run(launcher.prefix + "allreduce", f"{QUICK} {files}")
        with results.open() as file:
            rows = sum(line.count('"run_name"') for line in file)
    if rows != MANY_CASES:
        raise CheckError(f"a run of {MANY_CASES} cases saved {rows} rows")
    return outcome


def of_a_long_run(launcher: Launcher) -> Iterator[Finding]:
    outcome = run_many_cases(launcher)
    measure = f"a run of {MANY_CASES} cases: MB on rank 0"
    yield Finding(measure, outcome.peak_bytes / 1e6, at_most(300), f"{outcome.seconds:.1f} s")


def probes(_: Path) -> list[Probe]:
    def costs(collective: str, arguments: str, launcher: Launcher) -> Costs:
        row = f"{collective} {arguments.removeprefix('--sizes ')}: MB"
        return {row: peak_bytes(launcher, collective, arguments) / 1e6}

    cases = [*CASES, ("allgather", "--sizes 100000@320")]
    return [Probe(partial(costs, *case)) for case in cases]


def long_run_probes(_: Path) -> list[Probe]:
    def costs(launcher: Launcher) -> Costs:
        outcome, row = run_many_cases(launcher), f"a run of {MANY_CASES} cases"
        return {f"{row}: MB": outcome.peak_bytes / 1e6, f"{row}: seconds": outcome.seconds}

    return [Probe(costs)]
