"""A rank's peak memory beside what its plan asks for."""

import re
from collections.abc import Iterator

from .finding import Finding, at_most
from .launcher import CheckError, Launcher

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
