"""Runs programs under the MPI launcher that a build was made with."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class CheckError(Exception):
    """Something could not be measured. The message has the cause."""


@dataclass(frozen=True)
class Outcome:
    text: str
    seconds: float
    peak_bytes: int  # Resident, of the largest process.


def run_command(command: list[str]) -> Outcome:
    # A child's peak memory starts from this process's own, so first forget what that has been.
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.monotonic()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        text = log.read()
    if process.returncode != 0:
        raise CheckError(
            f"{shlex.join(command)} ended with status {process.returncode}:\n{text[-2000:]}"
        )
    return Outcome(text, seconds, usage.ru_maxrss * 1024)


@dataclass(frozen=True)
class Launcher:
    mpiexec: str
    prefix: str  # Of our programs' paths.
    ranks: int
    simulated: bool

    @property
    def tool(self) -> str:
        return str(Path(self.prefix).parents[1] / "bin/collbench")

    def run(self, program: Path | str, arguments: str, bind: bool = True) -> Outcome:
        binding = ["--bind-to", "core" if bind else "none"]
        command = [self.mpiexec, "-np", str(self.ranks), *binding, str(program)]
        command += shlex.split(arguments)
        return run_command(command)

    def run_ours(self, name: str, arguments: str, bind: bool = True) -> tuple[Outcome, Any]:
        """Also gives the result file."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "run.json")
            flag = shlex.quote(f"--benchmark_out={file}")
            outcome = self.run(self.prefix + name, f"{arguments} {flag}", bind)
            return outcome, json.loads(file.read_text() or "null") if file.exists() else None


def launcher_of(build: Path, ranks: int, simulated: bool) -> Launcher:
    prefix = str(build.resolve() / ("tests/simulated_" if simulated else "bin/bench_"))
    cache = build / "CMakeCache.txt"
    found = cache.is_file() and re.search(r"^MPIEXEC_EXECUTABLE:\w+=(.+)", cache.read_text(), re.M)
    if not found or not Path(prefix + "kernels").is_file():
        raise CheckError(f"there is no {prefix}kernels; run scripts/build, or name a build folder")
    return Launcher(found[1], prefix, ranks, simulated)


def find_program(option: str, folder: Path, name: str) -> Path:
    """Installers put the programs at various depths."""
    for path in sorted(folder.rglob(name)):
        if path.is_file() and os.access(path, os.X_OK):
            return path.resolve()
    raise CheckError(f"{option}: there is no program {name} under {folder}; give its folder")
