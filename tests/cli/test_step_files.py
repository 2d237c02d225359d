"""Step files and matrices: what users write by hand runs, or is refused before anything runs."""

import json
import os
from pathlib import Path

import pytest
from conftest import needs_double

BACK_ENDS = [False, pytest.param(True, marks=needs_double)]
RECORDED = sorted(Path(os.environ["COLLBENCH_REAL_DATA"], "steps").glob("*/calls.json"))


def call(collective, count=8, **more):
    return {"collective": collective, "dtype": "float32", "count": count} | more


def step(*calls):
    return {"ranks": len(calls), "calls": dict(enumerate(calls))}


def overlapping_groups():
    pair = call("allgather", group=[0, 1], kind="tp")
    trio = call("allreduce", 100, group=[0, 1, 2], kind="dp")
    return step(
        [pair, call("send", peer=2), trio],
        [pair, call("alltoallv", [0, 5], group=[1, 2], kind="ep"), trio],
        [call("recv", peer=0), call("alltoallv", [7, 0], group=[1, 2], kind="ep"), trio],
    )


@pytest.mark.parametrize("simulated", BACK_ENDS)
def test_each_kind_of_group_gets_its_time(bench, write, simulated):
    path = write("mixed.json", overlapping_groups())
    outcome = bench("--trace", path, "-n", "2", collective="step", ranks=3, simulated=simulated)
    (case,) = outcome.cases
    assert case["check"] == "passed"
    times = {each["group"]: each["time_us"] for each in case["group_kinds"]}
    assert set(times) == {"tp", "dp", "ep", "send/recv"} and min(times.values()) > 0
    assert all(f"\n  {kind} " in outcome.out for kind in times)


def test_a_models_step_file_has_the_models_calls(collbench, bench, write):
    model = ["--model", write("m.csv", "name,shape\nweight,8x8\nbias,8\n"), "--shard", "fsdp2"]
    written = collbench("ops", *model, "--ranks", "2", "--format", "json").out
    path = write("step.json", written)
    assert collbench("ops", "--trace", path).out == collbench("ops", *model, "--ranks", "2").out
    assert collbench("ops", "--trace", path, "--format", "json").out == written
    alone = collbench("ops", *model, "--ranks", "2", "--format", "json", "--rank", "1").out
    assert json.loads(alone)["calls"] == {"1": json.loads(written)["calls"]["1"]}
    sizes = [
        bench(*source, "-n", "1", collective="step").rows[0]["bytes"]
        for source in (model, ["--trace", path])
    ]
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize(
    ("calls", "message"),
    [
        (
            [[call("allreduce")], [call("allreduce", 9)]],
            r"ranks 0 and 1 disagree: call 1 of rank 0 .*allreduce 8.* rank 1 .*allreduce 9",
        ),
        ([[call("send", peer=1)], []], r"rank 1 has no call to match call 1 of rank 0"),
        (
            [
                [call("send", peer=1), call("allreduce")],
                [call("allreduce"), call("recv", peer=0)],
            ],
            r"must deadlock: .*call 1 of rank 0 .*send.*call 1 of rank 1 .*allreduce",
        ),
        ([[call("allreduce", group=[1])], []], r"call 1 of rank 0: .*includes 0"),
        ([[call("allreduce", -1)], []], "call 1 of rank 0: its 'count' is -1, and must be"),
        ([[call("allreduce")]] * 3, r"a step of 3 ranks, and this run has 2"),
    ],
)
def test_a_step_that_cannot_run_is_refused(bench, write, calls, message):
    outcome = bench("--trace", write("bad.json", step(*calls)), collective="step", status=2)
    outcome.expect_error(message)
    assert outcome.out == ""


def test_a_step_file_may_start_with_a_comment(collbench, write):
    path = write("step.json", "// One all-reduce.\n" + json.dumps(step([call("all_reduce")])))
    assert collbench("ops", "--trace", path).out.split()[::2] == ["allreduce", "8"]


def test_predict_refuses_a_step_file(bench, collbench, write):
    bench("-b", "8", "-e", "64", "-f", "2", "-n", "1", collective="allreduce")
    path = write("mixed.json", overlapping_groups())
    outcome = collbench("predict", "run.json", "--trace", path, "--ranks", "3", status=2)
    outcome.expect_error("does not take a step file")


@pytest.mark.parametrize("path", RECORDED, ids=[path.parent.name for path in RECORDED])
def test_the_frameworks_own_steps_run(bench, write, path):
    recorded = json.loads(path.read_text())
    keys = ("collective", "dtype", "count", "group", "peer")
    calls = [
        [dict(zip(keys, each, strict=False)) for each in recorded["calls"][str(rank)]]
        for rank in range(recorded["ranks"])
    ]
    arguments = ["--trace", write("step.json", step(*calls)), "-w", "0", "-n", "1"]
    assert bench(*arguments, collective="step", ranks=len(calls)).cases[0]["check"] == "passed"


@pytest.mark.parametrize(
    "content",
    [
        "0,5\n3,0\n",
        "\ufeffTokens for each expert\r\n0;5\r\n\r\n3;0\r\n",
        "0.000000000000000000e+00 5.000000000000000000e+00\n3.0e+00 0.0e+00\n",
        ",0,1\n0,0,5\n1,3,0\n",
        "from\tgpu0\tgpu1\ngpu0\t0\t5\ngpu1\t3\t0\n".encode("utf-16"),
    ],
)
def test_a_matrix_reads_the_same_however_it_was_saved(bench, write, content):
    outcome = bench("--matrix", write("m.csv", content), "-n", "1", collective="alltoallv")
    assert outcome.cases[0]["layout"]["sizes"] == [[0, 5, 3, 0]]


def test_a_skew_is_part_of_the_name(bench):
    outcome = bench("--sizes", "64", "--skew", "1.5", "-n", "1", collective="alltoallv")
    (row,) = outcome.rows
    assert row["name"].endswith("/ranks:2/skew:1.5") and row["bytes"] == 1.5 * 2 * 64 * 2
