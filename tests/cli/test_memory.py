"""Cases that do not fit."""

import re

import pytest
from conftest import LAUNCHER, needs_double, program

MIB = 1 << 20


def assert_only_the_first_failed(outcome, where):
    assert outcome.status == 1 and outcome.err.count("collbench: error:") == 1
    found = re.search(
        rf"does not fit in memory: rank \d \(\S+\) needs (\d+) bytes and has (\d+) .*in {where}",
        outcome.err,
    )
    assert found, outcome.err
    large, small = outcome.cases
    assert (large["status"], small["status"]) == ("failed", "ok")
    assert large["bytes_needed"] == int(found[1]) > int(found[2]) == large["bytes_available"]
    assert [row["name"] for row in outcome.rows] == [small["name"]]
    assert not outcome.file["collbench"]["complete"]


def test_more_than_the_host_has(bench):
    outcome = bench("--sizes=100000@1G", "--sizes=8", status=1)
    assert_only_the_first_failed(outcome, "the (host's memory|cgroup)")


def test_the_ranks_of_a_cgroup_share_its_limit(bench, cgroup):
    cache = f"anon {20 * MIB}\nactive_file {4 * MIB}\ninactive_file {6 * MIB}"
    limit = cgroup({"memory.max": 120 * MIB, "memory.current": 30 * MIB, "memory.stat": cache})
    outcome = bench("--sizes=30MiB", "--sizes=20MiB", "-n1", env=limit, status=1)
    assert_only_the_first_failed(outcome, r"the cgroup \S+/job\b")
    assert outcome.cases[0]["bytes_available"] == 50 * MIB
    plans = bench("--sizes=30MiB", "--sizes=20MiB", "--dry-run", env=limit).out
    assert plans.count("it does not fit") == 1 and f"{50 * MIB} bytes (50.0 MiB) for each" in plans


def test_a_root_may_take_more_than_an_equal_share(bench, cgroup):
    limit = cgroup({"memory.max": 100 * MIB})
    assert bench("--sizes=30MiB", "-n1", collective="gather", env=limit).rows


def test_the_scratch_space_of_a_reduction_counts(bench, cgroup):
    limit = cgroup({"memory.max": 100 * MIB})
    outcome = bench("--sizes=40MiB", "--sizes=8", collective="allreduce", env=limit, status=1)
    assert_only_the_first_failed(outcome, "the cgroup .* of scratch space")


@pytest.mark.parametrize(
    ("option", "name"), [("--as", "address space"), ("--data", "data segment")]
)
def test_a_limit_on_one_rank_is_agreed_by_all(run, option, name):
    rank = [program(), "--backend=mpi", "--sizes=1GiB", "--sizes=8", "--benchmark_out=run.json"]
    capped = ["prlimit", f"{option}={1500 * MIB}", *rank]
    outcome = run([LAUNCHER, "-np", "1", *rank, ":", "-np", "1", *capped])
    assert_only_the_first_failed(outcome, f"its {name}")
    assert "memory: rank 1 (" in outcome.err


@needs_double
def test_a_gpu_is_measured_once_the_cases_communicators_exist(bench):
    # Each of the double's communicators takes 1 MiB of these, and 4 MiB a lane is kept for NCCL.
    arguments = ["--sizes=8@32MiB", "--sizes=8", "--streams=8", "-n1"]
    outcome = bench(*arguments, simulated=True, env={"DOUBLE_MEMORY_MIB": 256}, status=1)
    assert_only_the_first_failed(outcome, "the GPU's memory")
    large = outcome.cases[0]
    assert large["bytes_needed"] == (512 + 8 * 4) * MIB
    assert 247 * MIB < large["bytes_available"] <= 248 * MIB


def test_buffers_that_are_new_in_each_repeat_count_as_whole_pages(bench, cgroup):
    limit = cgroup({"memory.max": 100 * MIB, "memory.current": 0})
    arguments = ["--sizes=30000@1", "--sizes=8", "--alloc=per-repeat", "-n", "1"]
    assert_only_the_first_failed(bench(*arguments, env=limit, status=1), "the cgroup")
