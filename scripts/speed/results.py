"""The time that compare and report take on many cases."""

import shlex
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .finding import Finding, at_most
from .launcher import Launcher, run_command

CASES = 10_000
LAUNCHES = 5
TURNS = 3


def of_many_cases(launcher: Launcher) -> Iterator[Finding]:
    program = str(Path(launcher.prefix).parents[1] / "bin/collbench")
    sweep = f"--backend mpi -b 8 -e {8 * CASES} -i 8 -w 1 -n 10"
    with tempfile.TemporaryDirectory() as folder:
        old, new, page = (Path(folder, name) for name in ("old", "new", "page.html"))
        for side in (old, new):
            side.mkdir()
            for launch in range(LAUNCHES):
                flag = shlex.quote(f"--benchmark_out={side}/{launch}.json")
                launcher.run(launcher.prefix + "allreduce", f"{sweep} {flag}")
        size = f"{(old / '0.json').stat().st_size / 1e6:.0f} MB a file"
        for name, sides in (
            ("a file", [str(old / "0.json"), str(new / "0.json")]),
            (f"{LAUNCHES} launches", [str(old), str(new)]),
        ):
            # So high a threshold keeps noise from ending a comparison with status 1.
            for command in (["compare", "--threshold=1000"], ["report", "-o", str(page)]):
                runs = [run_command([program, *command, *sides]) for _ in range(TURNS)]
                yield Finding(
                    f"{command[0]}, {CASES} cases, {name} a side: seconds",
                    statistics.median(run.seconds for run in runs),
                    at_most(5),
                    f"{size}; {max(run.peak_bytes for run in runs) / 1e6:.0f} MB of memory",
                )
