"""The rows of bench_kernels, each held against its target."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .against import Costs, Probe
from .finding import Finding, at_least, at_most
from .launcher import CheckError, Launcher

# By the first part of a row's name: what it is held against, and the most time it may take.
TIME_TARGETS = {
    "latency": ("bare MPI", 1.03),
    "half_sum": ("float32", 1.1),
    "set_up": ("a tenth of the tensors", 12),
}
# The same for the least speed.
SPEED_TARGETS = {
    "flat": ("grouped", 5),
    "pack": ("memcpy", 0.8),
    "unpack": ("memcpy", 0.8),
    "fill": ("memcpy", 0.5),
    "check": ("memcpy", 0.5),
    "gpu_pack": ("cudaMemcpy", 0.85),
    "gpu_unpack": ("cudaMemcpy", 0.85),
}


def finding_of(row: dict[str, Any]) -> Finding:
    name = row["name"].split("/iterations:")[0]
    kind = name.split("/")[0]
    times = f"{row['real_time']:.5g} against {row['reference_us']:.5g} us"
    if kind == "latency" and name.endswith("/8"):
        return Finding(f"{name}: us more than bare MPI", row["extra_us"], at_most(0.1), times)
    low, ratio, high = row["ratio_low"], row["ratio"], row["ratio_high"]
    if kind in TIME_TARGETS:
        reference, limit = TIME_TARGETS[kind]
        measure, target = f"{name}: time / {reference}", at_most(limit)
    else:
        reference, limit = SPEED_TARGETS[kind]
        measure, target = f"{name}: speed / {reference}", at_least(limit)
        low, ratio, high = 1 / high, 1 / ratio, 1 / low
    return Finding(measure, ratio, target, f"{times}; 95% interval {low:.2f} to {high:.2f}")


def on_host(launcher: Launcher) -> Iterator[Finding]:
    _, results = launcher.run_ours("kernels", "--benchmark_filter=-^gpu_")
    return map(finding_of, results["benchmarks"])


def on_gpu(launcher: Launcher) -> Iterator[Finding]:
    if "gpu_" not in launcher.run(launcher.prefix + "kernels", "--benchmark_list_tests").text:
        raise CheckError("bench_kernels finds no GPU; leave out the part `gpu`")
    _, results = launcher.run_ours("kernels", "--benchmark_filter=^gpu_")
    return map(finding_of, results["benchmarks"])


def costs(kind: str, launcher: Launcher) -> Costs:
    """A ratio to bare MPI or memcpy cancels noise. One to our own code would hide a loss."""
    found = {}
    for row in launcher.run_ours("kernels", f"--benchmark_filter=^{kind}/")[1]["benchmarks"]:
        name = row["name"].split("/iterations:")[0]
        reference = (TIME_TARGETS | SPEED_TARGETS)[kind][0]
        if reference in ("bare MPI", "memcpy"):
            found[f"{name}: time / {reference}"] = row["ratio"]
        else:
            found[f"{name}: us"] = row["real_time"]
        if reference == "grouped":
            found[f"{name}: us when grouped"] = row["reference_us"]
    return found


def probes(_: Path) -> list[Probe]:
    kinds = [kind for kind in TIME_TARGETS | SPEED_TARGETS if not kind.startswith("gpu_")]
    return [Probe(partial(costs, kind)) for kind in kinds]
