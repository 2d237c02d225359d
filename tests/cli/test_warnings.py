"""Numbers not to trust."""

import os

import pytest
from conftest import INTERPOSER, LAUNCHER, needs_double, program
from test_mpi_calls import needs_two_cores

CORES = [str(core) for core in sorted(os.sched_getaffinity(0))]


def warnings_of(outcome):
    """By kind. Each must be on standard error too, once."""
    warnings = {each["kind"]: each["message"] for each in outcome.file["collbench"]["warnings"]}
    assert outcome.err.count("collbench: warning:") == len(warnings)
    assert all(f"collbench: warning: {text}\n" in outcome.err for text in warnings.values())
    return warnings


def on_cores(run, *masks):
    command = [LAUNCHER]
    for mask in masks:
        command += ["-np", "1", "taskset", "-c", mask, program(), "--backend=mpi", "--sizes=8", ":"]
    outcome = run(command[:-1], {"BENCHMARK_OUT": "run.json"})
    assert outcome.status == 0, outcome.err
    return outcome


def test_more_ranks_than_cores(run):
    outcome = on_cores(run, CORES[0], CORES[0])
    warnings = warnings_of(outcome)
    assert "has 2 ranks on 1 core" in warnings["oversubscribed"] and "unbound" not in warnings
    assert "more ranks than cores" in outcome.out


@needs_two_cores
def test_a_cpu_quota_counts_as_cores(bench, cgroup):
    outcome = bench("--sizes=8", env=cgroup({"cpu.max": "150000 100000"}))
    assert "2 ranks under a cgroup's quota of 1.5 cores" in warnings_of(outcome)["oversubscribed"]


@needs_two_cores
def test_unbound_ranks(run):
    both = ",".join(CORES[:2])
    assert "ranks 0-1 are unbound" in warnings_of(on_cores(run, both, both))["unbound"]
    assert "rank 1 is unbound" in warnings_of(on_cores(run, CORES[0], both))["unbound"]
    assert "unbound" not in warnings_of(on_cores(run, *CORES[:2]))


@needs_double
@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"DOUBLE_GPUS": "0"}, "ranks share a GPU"),
        ({"DOUBLE_MEMORY_MIB": 8192, "DOUBLE_TAKEN_MIB": 5120}, "5.0 GiB was in use"),
        ({}, None),
    ],
)
def test_a_shared_gpu(bench, environment, message):
    warnings = warnings_of(bench("--sizes=8", "--share-gpu", simulated=True, env=environment))
    assert message in warnings["shared_gpu"] if message else "shared_gpu" not in warnings


def test_drift_and_an_interval_that_did_not_converge(bench):
    slower = {"LD_PRELOAD": INTERPOSER, "SPY_RANK": 1, "SPY_DELAY_MS": 20, "SPY_SLOWER": 22}
    outcome = bench("--sizes=8", "-w0", "-n40", env=slower)
    warnings = warnings_of(outcome)
    assert "allgather/8/float16" in warnings["drift"] and "raise -w" in warnings["drift"]
    assert "did not converge in 40 repeats" in warnings["unconverged"]
    assert [each["kind"] for each in outcome.cases[0]["warnings"]] == ["unconverged", "drift"]
    assert outcome.file["collbench"]["complete"]


def test_many_cases_share_one_warning(bench):
    outcome = bench("-b8", "-e64", "-f2", "-n2")
    assert "likewise in 3 more of the 4 cases" in warnings_of(outcome)["unconverged"]


@needs_double
def test_steady_times_get_no_warning(bench):
    assert bench("--sizes=8", simulated=True).cases[0]["warnings"] == []
