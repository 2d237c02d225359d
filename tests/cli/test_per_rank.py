"""--per-rank, with a rank held back through the interposer."""

import re

import pytest
from conftest import INTERPOSER, needs_double

DELAY_US = 20_000


def late(rank):
    return {"LD_PRELOAD": INTERPOSER, "SPY_RANK": rank, "SPY_DELAY_MS": DELAY_US // 1000}


@pytest.mark.parametrize(
    ("collective", "ranks", "rank", "extra"),
    [
        ("allgather", 2, 1, []),
        ("allreduce", 2, 0, ["--sizes=2@8", "--strategy=each"]),
        ("allreduce", 4, 2, []),
        ("allgather", 3, 2, ["--groups=2,0"]),
    ],
)
def test_a_late_rank_is_named(bench, collective, ranks, rank, extra):
    arguments = ["--sizes=1K", "--per-rank", "-w0", "-n2", *extra]
    outcome = bench(*arguments, collective=collective, ranks=ranks, env=late(rank))
    per_rank = outcome.cases[-1]["per_rank"]
    assert per_rank["stragglers"] == [rank]
    assert re.match(rf"straggler: rank {rank} \(\S+\) arrives \d+ us after", per_rank["verdict"])
    assert per_rank["verdict"] in outcome.out and outcome.file["collbench"]["complete"]
    times = {each["rank"]: each for each in per_rank["ranks"]}
    assert len(times) == (2 if "--groups=2,0" in extra else ranks)
    assert times[rank]["lateness_us"] > DELAY_US / 2 and times[rank]["late_pct"] >= 85
    for number, each in times.items():
        assert each["median_us"] == outcome.cases[-1]["rank_median_us"][number]
        assert re.search(rf"^ +{number} +\S+( +[\d.]+){{4}} +\d+%$", outcome.out, re.MULTILINE)


def test_equal_ranks_have_no_straggler(bench):
    outcome = bench("--sizes=1K", "--per-rank", "-n2", env=late("all"))
    assert outcome.cases[0]["per_rank"]["stragglers"] == [] and "no straggler" in outcome.out


def test_a_rank_that_is_late_only_for_a_while_is_not_named(bench):
    outcome = bench("--sizes=1K", "--per-rank", "-w0", "-n2", env=late(1) | {"SPY_UNTIL": 45})
    assert outcome.cases[0]["per_rank"]["stragglers"] == []


def test_csv_leaves_the_verdict_on_standard_error(bench):
    outcome = bench("--sizes=1K", "--per-rank", "-n2", "--benchmark_format=csv", env=late(1))
    assert "straggler: rank 1 (" in outcome.err and "straggler" not in outcome.out


@needs_double
def test_it_runs_on_nccl_and_leaves_the_samples_alone(bench):
    (case,) = bench("--sizes=3@8", "--per-rank", "--graph", "-n7", simulated=True).cases
    assert case["samples_us"] == pytest.approx([3] * 7) and case["check"] == "passed"
    assert [each["median_us"] for each in case["per_rank"]["ranks"]] == pytest.approx([3, 3])
