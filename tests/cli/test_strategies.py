"""Packing strategies, their ranking and the tuner."""

import itertools
import re
import shlex

import pytest
from conftest import needs_double
from test_mpi_calls import SPY, calls_of, needs_two_cores

SIZES = ["--sizes", "mixed=100,3,2000,7,900"]
both_back_ends = pytest.mark.parametrize(
    "simulated", [False, pytest.param(True, marks=needs_double)]
)


@needs_two_cores
@pytest.mark.parametrize(
    ("arguments", "batch"),
    [
        ("--strategy flat --placement out", ["blocking 3010 2 in"]),
        ("--strategy contiguous --placement out", ["blocking 3010 2 out"]),
        ("--strategy flat -d float32 --wire-dtype bf16 --op avg", ["blocking 3010 2 in"]),
        ("--strategy flat --streams 2", ["nonblocking 1007 2 in", "nonblocking 2003 2 in"]),
        ("--strategy bucketed --bucket-size 206", [f"blocking {n} 2 in" for n in (103, 2000, 907)]),
        ("--strategy hybrid --pack-below 1K", [f"nonblocking {n} 2 in" for n in (110, 2000, 900)]),
    ],
)
def test_mpi_gets_the_strategys_calls(bench, arguments, batch):
    outcome = bench(*SIZES, *arguments.split(), "-n", "2", collective="allreduce", env=SPY)
    calls = calls_of(outcome, 0)
    assert calls == batch * (len(calls) // len(batch)) != []
    assert outcome.cases[0]["check"] == "passed"


def test_a_wire_type_sets_the_bytes_and_the_name(bench):
    arguments = ["--strategy", "flat", "-d", "float32", "--wire-dtype", "fp16", "--op", "avg"]
    outcome = bench(*SIZES, *arguments, collective="allreduce")
    (row,) = outcome.rows
    assert row["name"] == "allreduce/mixed/float32/flat/in_place/ranks:2/op:avg/wire:float16"
    assert (row["bytes"], row["tensor_bytes"], row["extra_bytes"]) == (6020, 12040, 6144)
    assert outcome.cases[0]["wire_dtype"] == "float16"


@both_back_ends
def test_all_strategies_are_ranked(bench, simulated):
    outcome = bench(*SIZES, "--strategy", "all", "--pack-below", "1K", simulated=simulated)
    rows = {row["name"].split("/")[3]: row for row in outcome.rows}
    assert list(rows) == ["each", "grouped", "flat", "bucketed", "hybrid", "contiguous"]
    ranked = sorted(rows, key=lambda name: rows[name]["place"])
    times = [rows[name]["real_time"] for name in ranked]
    assert times == pytest.approx(sorted(times))
    assert [rows[name]["ratio_to_best"] for name in ranked] == pytest.approx(
        [time / times[0] for time in times]
    )
    assert re.findall(r"^ +\d+  ([a-z]+) ", outcome.out, re.M) == ranked
    assert [row["extra_bytes"] for row in rows.values()] == [0, 0, 12288, 12288, 512, 0]
    assert [name for name, row in rows.items() if row.get("copy_pct", 0) > 0] == [
        "flat",
        "bucketed",
        "hybrid",
    ]


def test_compared_cases_take_turns(bench):
    arguments = ["--sizes", "2@5", "--strategy", "grouped,contiguous", "-n", "12"]
    outcome = bench(*arguments, env=SPY)
    counts = [call.split()[1] for call in calls_of(outcome, 0)]
    # Every other round runs backwards, so two turns of a case meet.
    assert [count for count, _ in itertools.groupby(counts)] == ["5", "10"] * 3 + ["5"]
    for case in outcome.cases:
        assert (len(case["samples_us"]), len(case["round_median_us"])) == (12, 6)


def test_each_repetition_has_its_own_ranking(bench):
    outcome = bench(*SIZES, "--strategy", "each,flat", "-n", "6", "--benchmark_repetitions=2")
    rows = [row for row in outcome.rows if row["run_type"] == "iteration"]
    places = sorted((row["repetition_index"], row["place"]) for row in rows)
    assert places == [(0, 1), (0, 2), (1, 1), (1, 2)]


@needs_two_cores
def test_wrong_data_in_one_strategy_leaves_the_others_ranked(bench):
    arguments = [*SIZES, "--strategy", "flat,grouped,each", "-n", "6"]
    outcome = bench(*arguments, env=SPY | {"SPY_FLIP": "1:202"}, status=1)
    assert "tensor 1, index 1 (sent by rank 0)" in outcome.err
    assert [case["status"] for case in outcome.cases] == ["failed", "ok", "ok"]
    assert sorted(row["place"] for row in outcome.rows) == [1, 2]


def test_the_tuner_finds_the_gain_and_its_flags_run(bench):
    # Each call costs a millisecond more, so fewer calls must win.
    slow_calls = {"LD_PRELOAD": SPY["LD_PRELOAD"], "SPY_RANK": 1, "SPY_DELAY_MS": 1}
    layout = ["--sizes", "12@300"]
    outcome = bench(*layout, "--tune", "-G", "0", collective="allreduce", env=slow_calls)
    (tuning,) = outcome.file["collbench"]["tuning"]
    pick, trials = tuning["pick"], tuning["trials"]
    assert re.match("--strategy (flat|bucketed)", pick["flags"])
    assert pick["speedup"] > 2
    assert f"use       {pick['flags']}\n" in outcome.out
    bucket = tuning["bucketed"]
    assert bucket["bucket_cap_mb"] * 2**20 == 2 * bucket["reduce_bucket_size"]
    assert "bucket_cap_mb=" in outcome.out

    rounds = {trial["name"]: trial["rounds"] for trial in trials}
    assert rounds["allreduce/12@300/float16/each/in_place/ranks:2"] == 1
    assert len(outcome.rows) <= 4 < len(trials)
    assert all(len(case["round_median_us"]) == 12 for case in outcome.cases)

    again = bench(*layout, *shlex.split(pick["flags"]), collective="allreduce")
    assert [row["name"] for row in again.rows] == [pick["name"]]


def test_given_settings_are_not_searched(bench):
    arguments = ["--strategy", "bucketed", "--bucket-size", "1K,4K", "--streams", "1", "-G", "0"]
    outcome = bench("--sizes", "8@256", "--tune-exhaustive", *arguments, "-n", "12")
    assert [(case["strategy"], case.get("bucket_size")) for case in outcome.cases] == [
        ("bucketed", 1024),
        ("bucketed", 4096),
        ("grouped", None),
        ("contiguous", None),
    ]
    assert "bucketed" in outcome.file["collbench"]["tuning"][0]["pick"]["flags"]


def test_a_bucket_size_is_found_for_the_given_streams(bench):
    outcome = bench(*SIZES, "--tune", "--streams", "2", "-n", "12", collective="allreduce")
    assert "--streams 2" in outcome.file["collbench"]["tuning"][0]["bucketed"]["flags"]


@both_back_ends
@pytest.mark.parametrize("sizes", ["0", "1", "3@0"])
def test_the_tuner_copes_with_next_to_nothing(bench, simulated, sizes):
    outcome = bench("--sizes", sizes, "--tune", "-n", "12", simulated=simulated)
    assert outcome.file["collbench"]["tuning"][0]["pick"]["flags"].startswith("--strategy ")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--strategy bucketed --bucket-size 0", "--bucket-size"),
        ("--strategy hybrid --pack-below 1.5x", "--pack-below"),
        ("--wire-dtype int8", "--wire-dtype"),
        ("-d int32 --wire-dtype fp16", "converts floating-point tensors, and these are int32"),
        ("--tune --compat nccl-tests", "--tune"),
    ],
)
def test_refusals(bench, arguments, message):
    assert message in bench(*arguments.split(), status=2).err


def test_a_limit_without_its_strategy_is_pointed_out(bench):
    outcome = bench(*SIZES, "--bucket-size", "4M", "-n", "1")
    assert "--bucket-size has no effect without --strategy bucketed" in outcome.err
