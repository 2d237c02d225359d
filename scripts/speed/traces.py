"""The time and memory that reading a long profiler trace, or a job's traces, takes."""

import json
import random
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .against import FASTER, Costs, Probe
from .finding import Finding, at_most
from .launcher import CheckError, Launcher, run_command

MEGABYTES = 500
JOB_RANKS = 64
JOB_MEGABYTES = 100
TURNS = 3
# The other events that come with each collective.
OPERATORS = {"mixed": 50, "only collectives": 0}
COLLECTIVE = {
    "name": "record_param_comms",
    "args": {
        "External id": 2099,
        "Process Group Name": "0",
        "Process Group Ranks": "[0, 1, 2, 3, 4, 5, 6, 7]",
        "Process Group Description": "default_pg",
        "Collective name": "allreduce",
        "In msg nelems": 2049000,
        "Out msg nelems": 2049000,
        "In split size": "[]",
        "Out split size": "[]",
        "Group size": 8,
        "Global rank start": 0,
        "Global rank stride": 1,
        "Record function id": 1959,
        "Ev Idx": 50,
        "dtype": "Float",
    },
}
OPERATOR = {
    "name": "aten::addmm",
    "args": {
        "External id": 2098,
        "Concrete Inputs": ["", "", "", "1", "1"],
        "Input type": ["float", "float", "float", "Scalar", "Scalar"],
        "Input Strides": [[1], [64, 1], [1, 64], [], []],
        "Input Dims": [[172], [32, 64], [64, 172], [], []],
    },
}


def write_trace(path: Path, megabytes: int, operators_for_a_collective: int) -> int:
    """Returns the number of its collectives, which are out of order."""
    common = {"ph": "X", "cat": "cpu_op", "pid": 2910249, "tid": 2919752, "ts": "@", "dur": 189.626}
    events = [COLLECTIVE] + [OPERATOR] * operators_for_a_collective
    block = "".join(json.dumps({**common, **event}) + ",\n" for event in events)
    times = random.Random(1)
    collectives = 0
    with path.open("w") as file:
        written = file.write('{"traceEvents": [\n')
        while written < megabytes * 1e6:
            written += file.write(block.replace('"@"', f"{times.uniform(4e12, 5e12):.3f}"))
            collectives += 1
        file.write("{}]}")
    return collectives


def read_once(launcher: Launcher, path: Path, collectives: int) -> tuple[float, int]:
    outcome = run_command([launcher.tool, "ops", "--trace", str(path)])
    if outcome.text.count("allreduce float32") != collectives:
        raise CheckError(f"collbench ops did not list the trace's {collectives} operations")
    return outcome.seconds, outcome.peak_bytes


def read_trace(launcher: Launcher, megabytes: int, operators: int) -> tuple[float, int]:
    """Gives the median seconds and the peak bytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.json")
        collectives = write_trace(path, megabytes, operators)
        runs = [read_once(launcher, path, collectives) for _ in range(TURNS)]
    return statistics.median(run[0] for run in runs), max(run[1] for run in runs)


def of_long_traces(launcher: Launcher) -> Iterator[Finding]:
    for name, operators in OPERATORS.items():
        quarter, _ = read_trace(launcher, MEGABYTES // 4, operators)
        seconds, peak = read_trace(launcher, MEGABYTES, operators)
        size = f"{MEGABYTES} MB"
        yield Finding(f"trace, {name}: seconds", seconds, at_most(15), size)
        yield Finding(f"trace, {name}: MB of memory", peak / 1e6, at_most(200), size)
        yield Finding(
            f"trace, {name}: time / a quarter's",
            seconds / quarter,
            at_most(4.8),
            f"{seconds:.2f} / {quarter:.2f} s",
        )


def write_job(folder: Path, megabytes: int) -> None:
    """Each rank's trace has all-reduces with their kernels, among 50 times as many operators."""
    step = [{"name": "ProfilerStep#@", "cat": "user_annotation", "ts": 0, "dur": 100_000}]
    for call in range(20):
        start = call * 5000
        step += [OPERATOR | {"ts": start + 20 * each, "dur": 10} for each in range(50)]
        recorded = {"Collective name": "allreduce", "In msg nelems": 2049000, "dtype": "Float"}
        arguments = {"args": recorded | {"Group size": JOB_RANKS}}
        step.append(COLLECTIVE | arguments | {"ts": start + 2000, "dur": 50})
        step.append({"name": "ncclDevKernel", "cat": "kernel", "ts": start + 2100, "dur": 900})
    common = {"ph": "X", "cat": "cpu_op", "pid": 1, "tid": 1}
    steps = int(megabytes * 1e6 / len(json.dumps([common | event for event in step])))
    events = ",\n".join(
        json.dumps(common | event | {"ts": number * 100_000 + int(str(event["ts"]))}).replace(
            "@", str(number)
        )
        for number in range(steps)
        for event in step
    )
    for rank in range(JOB_RANKS):
        head = json.dumps({"rank": rank, "world_size": JOB_RANKS})
        text = f'{{"distributedInfo": {head}, "traceEvents": [{events}]}}'
        Path(folder, f"rank-{rank}.json").write_text(text)


def diagnose_job(launcher: Launcher, megabytes: int) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder:
        write_job(Path(folder), megabytes)
        runs = [run_command([launcher.tool, "diagnose", folder]) for _ in range(TURNS)]
    if f"{JOB_RANKS} ranks, " not in runs[0].text:
        raise CheckError(f"collbench diagnose did not read {JOB_RANKS} traces")
    return statistics.median(run.seconds for run in runs), max(run.peak_bytes for run in runs)


def of_a_job(launcher: Launcher) -> Iterator[Finding]:
    quarter, _ = diagnose_job(launcher, JOB_MEGABYTES // 4)
    seconds, peak = diagnose_job(launcher, JOB_MEGABYTES)
    size = f"{JOB_RANKS} traces of {JOB_MEGABYTES} MB"
    yield Finding("diagnose: MB of memory", peak / 1e6, at_most(1000), size)
    times = f"{seconds:.2f} / {quarter:.2f} s"
    yield Finding("diagnose: time / a quarter's", seconds / quarter, at_most(4.8), times)


def probes(folder: Path) -> list[Probe]:
    def costs(name: str, collectives: int, launcher: Launcher) -> Costs:
        seconds, peak = read_once(launcher, folder / name, collectives)
        return {f"trace, {name}: seconds": seconds, f"trace, {name}: MB": peak / 1e6}

    return [
        Probe(
            partial(costs, name, write_trace(folder / name, MEGABYTES, operators)),
            {f"trace, {name}: seconds": FASTER},
        )
        for name, operators in OPERATORS.items()
    ]
