"""The time that compare and report take on many cases."""

import shlex
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

from .against import FASTER, Costs, Probe
from .finding import Finding, at_most
from .launcher import Launcher, Outcome, run_command

CASES = 10_000
LAUNCHES = 5
TURNS = 3
ROWS = list(product(("compare", "report"), (1, LAUNCHES)))


def name_of(command: str, launches: int) -> str:
    side = "a file" if launches == 1 else f"{launches} launches"
    return f"{command}, {CASES} cases, {side} a side: seconds"


def run_once(launcher: Launcher, folder: Path, command: str, launches: int) -> Outcome:
    """Each build reads results of its own, which are measured into `folder` at the first call."""
    sides = [folder / f"{hash(launcher)}-{name}" for name in ("old", "new")]
    for side, launch in product(sides, range(LAUNCHES)):
        side.mkdir(exist_ok=True)
        if not (side / f"{launch}.json").exists():
            sweep = f"--backend mpi -b 8 -e {8 * CASES} -i 8 -w 1 -n 10"
            flag = shlex.quote(f"--benchmark_out={side}/{launch}.json")
            launcher.run(launcher.prefix + "allreduce", f"{sweep} {flag}")
    # So high a threshold keeps noise from ending a comparison with status 1.
    option = "--threshold=1000" if command == "compare" else f"--output={folder}/page.html"
    paths = [str(side / "0.json" if launches == 1 else side) for side in sides]
    return run_command([launcher.tool, command, option, *paths])


def of_many_cases(launcher: Launcher) -> Iterator[Finding]:
    with tempfile.TemporaryDirectory() as folder:
        for row in ROWS:
            runs = [run_once(launcher, Path(folder), *row) for _ in range(TURNS)]
            size = next(Path(folder).glob("*/0.json")).stat().st_size
            peak = max(run.peak_bytes for run in runs)
            yield Finding(
                name_of(*row),
                statistics.median(run.seconds for run in runs),
                at_most(5),
                f"{size / 1e6:.0f} MB a file; {peak / 1e6:.0f} MB of memory",
            )


def probes(folder: Path) -> list[Probe]:
    def costs(row: tuple[str, int], launcher: Launcher) -> Costs:
        return {name_of(*row): run_once(launcher, folder, *row).seconds}

    return [Probe(partial(costs, row), {name_of("report", LAUNCHES): FASTER}) for row in ROWS]
