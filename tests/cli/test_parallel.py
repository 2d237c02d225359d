"""bench_step on a framework's parallel step. test_recorded_steps.py checks the calls themselves."""

import json
import re

import pytest
from conftest import needs_double, program
from made_up import TINY_LLAMA, TINY_MIXTRAL

BACK_ENDS = [False, pytest.param(True, marks=needs_double)]


@pytest.fixture
def step(bench, write):
    def run_step(options, ranks, config=TINY_LLAMA, **more):
        model = write("tiny.json", config)
        arguments = ["--model", model, "-n", "1", *options.split()]
        return bench(*arguments, collective="step", ranks=ranks, **more)

    return run_step


@pytest.mark.parametrize("simulated", BACK_ENDS)
@pytest.mark.parametrize(
    ("config", "ranks", "options", "kinds"),
    [
        (
            TINY_LLAMA,
            8,
            "--tp 2 --pp 2 --dp 2 --sequence-parallel --overlap-grad-reduce",
            "tp pp dp",
        ),
        (TINY_MIXTRAL, 4, "--tp 2 --sequence-parallel --dp 2 --ep 2 --skew 1.5", "tp dp ep"),
        (TINY_LLAMA, 4, "--pp 2 --virtual-stages 2 --cp 2 --recompute full", "pp cp dp"),
        (TINY_LLAMA, 8, "--framework torchtitan --tp 2 --fsdp 2 --dp 2", "tp fsdp dp"),
        (TINY_LLAMA, 4, "--framework torchtitan --pp 2 --cp 2", "pp cp fsdp"),
    ],
    ids=["3d", "experts", "interleaved", "hsdp", "context"],
)
def test_steps_run_validated_alone_and_with_compute(step, simulated, config, ranks, options, kinds):
    outcome = step(f"{options} --seq-len 16 --overlap 2000", ranks, config, simulated=simulated)
    (case,), (row,) = outcome.cases, outcome.rows
    assert case["check"] == "passed"
    assert {each["group"] for each in case["group_kinds"]} == set(kinds.split())
    for each in case["group_kinds"]:
        assert row[f"{each['group']}_us"] == each["time_us"] > 0
        assert (each["hosts"], each["crosses_hosts"]) == (1, False)
    assert ("bubble_us" in row) == ("pp" in kinds) == ("bubble" in outcome.out)
    waiting = row["real_time"] - row["compute_us"] - row.get("bubble_us", 0)
    assert row["exposed_us"] == pytest.approx(max(0, waiting), abs=1e-3)


@pytest.mark.parametrize("simulated", BACK_ENDS)
@pytest.mark.usefixtures("has_mpi4")
def test_a_recorded_step_keeps_its_streams(step, simulated):
    options = "--fsdp 2 --tp 2 --seq-len 16 --graph --overlap 500"
    assert step(options, 4, simulated=simulated).cases[0]["check"] == "passed"


@needs_double
def test_a_flipped_byte_fails_the_step(step):
    # A step has 18 all-reduces on this rank, and the second step is the one that is validated.
    fault = {"DOUBLE_FAULT": "flip:1:30"}
    outcome = step("--tp 2 --pp 2 --seq-len 16", 4, simulated=True, env=fault, status=1)
    assert outcome.cases[0]["check"] == "failed"


def test_the_name_has_the_layout_and_the_run_has_the_listed_calls(step, collbench):
    options = "--tp 2 --dp 2 --seq-len 16 --micro-batch 3 --microbatches 2 --distributed-optimizer"
    (row,) = step(options, 4).rows
    assert row["name"] == (
        "step/tiny/bfloat16/megatron/ranks:4/tp:2/dp:2/seq_len:16/micro_batch:3/microbatches:2"
        "/distributed_optimizer:on"
    )
    listed = collbench("ops", "--model", "tiny.json", *options.split(), "--format", "json").out
    calls = json.loads(listed)["calls"]["3"]
    assert row["collectives"] == len(calls)
    width = {"bfloat16": 2, "float32": 4}
    assert row["bytes_per_rank"] == sum(each["count"] * width[each["dtype"]] for each in calls)


def test_groups_of_the_job_each_run_the_step(step):
    (case,) = step("--pp 2 --seq-len 16 --groups stride:2", 4).cases
    assert case["check"] == "passed" and len(case["group_median_us"]) == 2


def test_memory_is_that_of_the_largest_calls(step):
    def needed(layers):
        config = TINY_LLAMA | {"num_hidden_layers": layers}
        text = step("--fsdp 2 --tp 2 --seq-len 16 --overlap --dry-run", 4, config).out
        return int(re.search(r"buffer 0: (\d+) bytes", text)[1])

    assert needed(4) == needed(64) < 1 << 20


def test_only_the_calls_that_a_framework_waits_for_hold_up_the_compute(step):
    def script(options):
        text = step(f"{options} --seq-len 16 --overlap --dry-run", 2).out
        return [line.strip() for line in text.split("in this order:\n")[1].splitlines()]

    blocking = script("--tp 2")
    assert blocking[1].startswith("allreduce")
    assert blocking[2] == "compute stream: wait for the communication"
    buckets = script("--dp 2 --overlap-grad-reduce --bucket-size 64K")
    first = next(n for n, line in enumerate(buckets) if line.startswith("stream 1: allreduce"))
    assert buckets[first + 1] == "compute stream: compute"
    assert buckets.count("compute stream: wait for stream 1") == 1


def test_the_copies_of_fsdp_hold_up_the_compute(step):
    text = step("--fsdp 2 --seq-len 16 --overlap --dry-run", 2).out
    lines = [line.strip() for line in text.split("in this order:\n")[1].splitlines()[:-2]]
    around = {
        (lines[n - 1], lines[n + 1]) for n, line in enumerate(lines[:-1]) if line.endswith("unpack")
    }
    assert around == {("stream 1: wait for the compute", "compute stream: wait for stream 1")}


def test_the_breakdown_says_which_groups_cross_hosts(shaped, write):
    options = f"--model {write('tiny.json', TINY_LLAMA)} --tp 2 --pp 2 --seq-len 16 -n 1"
    outcome = shaped("900/900,900/900", program("step"), *options.split())
    hosts = {each["group"]: each["hosts"] for each in outcome.cases[0]["group_kinds"]}
    assert hosts == {"tp": 1, "pp": 2}
    assert "across hosts: pp (2 hosts)\n  within a host: tp\n" in outcome.out


def test_each_batch_of_a_decode_step_has_its_time_a_token(step):
    outcome = step("--framework vllm --tp 2 --batch 1,8", 2)
    assert [row["name"].split("/")[-1] for row in outcome.rows] == ["batch:1", "batch:8"]
    for row, batch in zip(outcome.rows, (1, 8), strict=True):
        assert row["token_us"] == row["real_time"]
        assert row["tokens_per_second"] == pytest.approx(batch * 1e6 / row["real_time"])
    assert outcome.out.count(" a token") == 2 and "own all-reduce" in outcome.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--tp 2 --ranks 8", "is 2, and the job has 8 ranks; use 2 ranks, or --dp 4"),
        ("--tp 4 --ranks 6", "the nearest jobs have 4 and 8 ranks"),
        ("--framework vllm --tp 2 --ranks 3", "use 2 ranks, or other degrees"),
        ("--pp 2 --virtual-stages 3", "4 layers; change --virtual-stages"),
        ("--fsdp 2 --ranks 6", "--fsdp 6"),
        ("--pp 3", "--pp 3 does not divide the 4 layers; use --pp 2 or 4, or --uneven-stages"),
        ("--tp 2 --shard ddp", "a step of megatron, which has no --shard"),
        ("--fsdp 2 --distributed-optimizer", "torchtitan, which has no --distributed-optimizer"),
        ("--framework megatron --batch 4", "which has no --batch"),
        ("--batch 1,2", "give --batch one number"),
        ("--dp 2 --bucket-size 1M", "buckets only with --overlap-grad-reduce"),
        ("--dp 2 --skew 2", "--skew 2 is impossible with --ep 1"),
        ("--dp 100000 --pp 100000", "limit of 1000000 ranks"),
        ("--tp 2 --microbatches 65536", "limit of 1000000 calls"),
        ("--tp 2 --rank 2", "no rank 2 among 2"),
        ("--framework jax", "megatron, torchtitan, vllm"),
    ],
)
def test_refusals(collbench, write, options, message):
    model = write("tiny.json", TINY_LLAMA)
    collbench("ops", "--model", model, *options.split(), status=2).expect_error(message)


def test_a_run_needs_the_ranks_of_its_degrees(step):
    step("--tp 2", 4, status=2).expect_error("use 2 ranks, or --dp 2")
    step("--framework megatron", 1, status=2).expect_error("a job of one rank makes no calls")
