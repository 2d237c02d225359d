"""What MPI really gets, seen and tampered with through a PMPI interposer."""

import re
import resource

import pytest
from conftest import GPT_LAYER, INTERPOSER, needs_two_cores

SPY = {"LD_PRELOAD": INTERPOSER, "SPY_LOG": "calls", "SPY_RANK": 1}
SIZES = [*GPT_LAYER, 0, 7]
COLLECTIVES = ["allgather", "allreduce"]


def calls_of(outcome, rank):
    return (outcome.path.parent / f"calls.{rank}").read_text().splitlines()


@needs_two_cores
@pytest.mark.parametrize("collective", COLLECTIVES)
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "nonblocking {} 2 in"),
        (["--strategy", "each", "-d", "float32", "--placement", "out"], "blocking {} 4 out"),
    ],
)
def test_mpi_gets_exactly_the_given_sizes(bench, collective, arguments, expected):
    sizes = ",".join(map(str, SIZES))
    outcome = bench(
        "--sizes", sizes, "-w", "2", "-n", "3", *arguments, collective=collective, env=SPY
    )
    launches = 1 + 2 + 3 + 1
    for rank in range(2):
        assert calls_of(outcome, rank) == [expected.format(size) for size in SIZES] * launches


@pytest.mark.usefixtures("has_mpi4")
@pytest.mark.parametrize("collective", COLLECTIVES)
def test_a_graph_is_made_once_of_persistent_requests(bench, collective):
    outcome = bench("--sizes", "5,0,9", "--graph", collective=collective, env=SPY)
    assert calls_of(outcome, 0) == [f"persistent {size} 2 in" for size in (5, 0, 9)]


@pytest.mark.parametrize("collective", COLLECTIVES)
@pytest.mark.parametrize("sizes", ["8", "0"])
def test_a_rank_held_back_sets_the_latency(bench, collective, sizes):
    # With nothing to move, rank 0 does not wait for rank 1: only the maximum over ranks shows it.
    outcome = bench("--sizes", sizes, collective=collective, env=SPY | {"SPY_DELAY_MS": 5})
    assert outcome.rows[0]["min_us"] >= 5000


@needs_two_cores
@pytest.mark.parametrize(
    ("collective", "call", "launch"),
    [
        ("allgather", 2, "the first launch"),
        ("allgather", 8, "the last timed repeat"),
        ("allreduce", 2, "the first launch"),
        ("allreduce", 10, "a launch that followed the timed repeats"),
    ],
)
def test_one_flipped_element_fails_the_run(bench, collective, call, launch):
    arguments = [
        "--sizes",
        "bad=5,100",
        "--sizes",
        "good=3",
        "--strategy",
        "each",
        "-w",
        "1",
        "-n",
        "2",
    ]
    outcome = bench(
        *arguments, collective=collective, env=SPY | {"SPY_FLIP": f"{call}:34"}, status=1
    )
    found = re.search(
        rf"after {launch}: rank 1 \(.+?\), tensor 1, index 17\b.*: "
        r"expected \S+ \((0x\w+)\), actual \S+ \((0x\w+)\); in all, 1 wrong element on 1 rank",
        outcome.err,
    )
    assert found, outcome.err
    assert int(found[1], 16) ^ int(found[2], 16) == 1
    assert "FAILED: 1 wrong" in outcome.out
    bad, good = outcome.cases
    assert (bad["status"], bad["wrong"], good["status"]) == ("failed", 1, "ok")
    assert bad["reason"] in outcome.err
    assert [row["name"] for row in outcome.rows] == [good["name"]]
    assert not outcome.file["collbench"]["complete"]


def test_the_slowest_group_is_named(bench):
    environment = SPY | {"SPY_RANK": 3, "SPY_DELAY_MS": 50}
    outcome = bench("--sizes", "8", "--groups", "stride:2", "-n", "5", ranks=4, env=environment)
    (row,), (case,) = outcome.rows, outcome.cases
    assert (row["ranks"], row["bytes"], row["groups"], row["slowest_group"]) == (2, 32, 2, 1)
    assert [row["group_min_us"], row["group_max_us"]] == case["group_median_us"]
    assert row["real_time"] >= row["group_max_us"] >= 50_000
    assert row["group_spread_pct"] == pytest.approx(
        100 * row["group_max_us"] / row["group_min_us"] - 100
    )
    assert "slowest group: 1 (ranks 1,3; 1 host: " in outcome.out


@needs_two_cores
def test_a_library_error_ends_the_job_and_keeps_finished_cases(bench):
    arguments = ["--sizes", "done=8", "--sizes", "lost=8", "-w", "0", "-n", "1"]
    outcome = bench(*arguments, env=SPY | {"SPY_FAIL": 5}, status=1)
    assert re.search(r"allgather/lost/.*: rank 1 \(.*\): MPI_Allgather failed", outcome.err)
    assert [row["name"].split("/")[1] for row in outcome.rows] == ["done"]
    assert not outcome.file["collbench"]["complete"]


def test_repeats_do_not_fault_in_the_librarys_scratch_space_again(bench):
    def page_faults(repeats):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
        bench("-n", str(repeats), collective="allreduce")
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before

    # Scratch space that malloc gave back each time would cost thousands of faults a repeat.
    assert page_faults(42) - page_faults(2) < 40 * 500


@needs_two_cores
def test_a_run_that_dies_in_its_first_case_replaces_no_older_result(bench):
    outcome = bench("--sizes", "8", env=SPY | {"SPY_FAIL": 1}, status=1)
    assert outcome.rows == [] and not outcome.file["collbench"]["complete"]
    older = bench("--sizes", "8").file
    outcome = bench("--sizes", "8", env=SPY | {"SPY_FAIL": 1}, status=1)
    assert outcome.file == older and "is left as it was" in outcome.err
