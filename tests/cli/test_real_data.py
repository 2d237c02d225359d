"""Published models and traces, against what PyTorch says of them. CTest says where they are."""

import csv
import json
import os
from pathlib import Path

import pytest

MODELS = Path(os.environ["COLLBENCH_REAL_DATA"], "models")
TRACES = MODELS.parent / "traces"
FAULTS = MODELS.parent / "faults"
PRESETS = ["gpt2", "bert-base", "llama3-8b", "llama3-70b", "mixtral-8x7b", "resnet50", "vgg19"]
BUCKETS = [2049000, 7875584, 6563840, 6637568, 2431040]
TINY_STEP = (
    ["allgather float32 42774"]
    + ["allgather float32 15476"] * 4
    + [f"reducescatter float32 {size}" for size in (15476, 15476, 42774)]
)


def sources():
    for table in sorted(MODELS.glob("*/parameters.csv")):
        name = table.parent.name
        for source in [table, *table.parent.glob("config.json"), *{name} & {*PRESETS}]:
            yield pytest.param(table, source, id=f"{name}-{Path(source).name}")


@pytest.mark.parametrize(("table", "source"), list(sources()))
def test_tensors(collbench, table, source):
    with table.open() as file:
        theirs = list(csv.reader(file))[1:]
    # DDP's table has the model's own order, backwards.
    lines = collbench("layout", "--model", source, "--shard", "ddp").out.splitlines()
    ours = [line.split()[:3] for line in reversed(lines) if line.startswith("  ")]
    assert sum(int(row[2]) for row in ours) == sum(int(row[2]) for row in theirs)
    assert [row for row in ours if "experts" not in row[0]] == [
        row for row in theirs if "experts" not in row[0]
    ]


def sizes_of(collbench, model, *arguments):
    text = collbench("layout", "--model", MODELS / model, "--format", "sizes", *arguments).out
    return [[int(size) for size in line.split("\t")[1].split(",")] for line in text.splitlines()]


def test_shards(collbench):
    block = sizes_of(collbench, "gpt2-h2560", "--shard", "zero3", "--ranks", "8")[1]
    assert block == [320, 320, 2457600, 960, 819200, 320, 320, 320, 3276800, 1280, 3276800, 320]
    block = sizes_of(collbench, "llama3-70b", "--shard", "fsdp2", "--ranks", "8")[1]
    assert sum(block) == 106956800


@pytest.mark.parametrize(
    ("cap", "buckets"),
    [
        ([], BUCKETS),
        (["--bucket-size=25MiB"], [7564264, 6563840, 7091712, 4337216]),
        (
            ["--bucket-size=10MiB"],
            [3101672, 3409920, 3412992, 3150848, 3412992, 2759680, 3088896, 2747392, 472640],
        ),
    ],
)
def test_buckets(collbench, cap, buckets):
    arguments = ["--shard", "ddp", "--dtype", "float32", *cap]
    assert sizes_of(collbench, "resnet50/parameters.csv", *arguments) == [buckets]


@pytest.mark.parametrize("file", ["", "config.json", "model.safetensors"])
def test_a_step(collbench, file):
    arguments = ["--model", MODELS / "tiny-llama" / file, "--shard", "fsdp2", "--ranks", "3"]
    assert collbench("ops", *arguments).out.splitlines() == TINY_STEP


def test_published_configs(collbench):
    assert sum(map(sum, sizes_of(collbench, "qwen3-30b-a3b-moe", "--shard=none"))) == 30_532_122_624
    assert "text model" in collbench("layout", "--model", MODELS / "qwen3-vl-8b-nested").err
    deepseek = sizes_of(collbench, "deepseek-v3", "--shard=none")
    assert sum(map(sum, deepseek)) == 671_026_404_352
    arguments = ["--format=sizes", "--ranks=3"]
    published = collbench("layout", "--model", MODELS / "deepseek-v3", *arguments)
    assert collbench("layout", "--model=deepseek-v3", *arguments).out == published.out
    gpt_oss = sizes_of(collbench, FAULTS / "config-gpt-oss.json", "--shard=none")
    assert sum(map(sum, gpt_oss)) == 138_448


@pytest.mark.parametrize(
    ("file", "operations"),
    [
        (
            "kineto_ddp_2rank_nccl.json",
            (
                ["broadcast float32 53120", "broadcast int64 53"]
                + [f"allreduce float32 {size}" for size in BUCKETS]
            )
            * 3,
        ),
        ("kineto_tiny-llama_fsdp2_3rank_gloo.json", TINY_STEP),
        (
            "flight_tiny-llama_fsdp2_3rank_gloo.json",
            (TINY_STEP[:5] + [f"allreduce float32 {size}" for size in (46428, 46428, 128322)]) * 2,
        ),
        ("flight_recorder_tutorial_v2.5.json", ["allreduce float32 12"]),
        (
            "nccl_fsdp_4rank_slurm.log",
            ["allgather float32 2359808"] * 2 + ["broadcast int64 1", "broadcast uint8 3145"],
        ),
        ("rccl_cut_lines.log", ["reducescatter bfloat16 106956800"]),
    ],
)
def test_traces(collbench, file, operations):
    assert collbench("ops", "--trace", TRACES / file).out.splitlines() == operations


@pytest.mark.parametrize(
    ("file", "operations"),
    [
        ("allreduce-size-in-child.trace.json", "allreduce 5000000, alltoall 100, allreduce 1200"),
        ("alltoall-without-c10d.trace.json", "alltoall 1000, alltoall 200, allgather 100"),
        ("uneven-alltoall.trace.json", f"alltoallv {'/'.join(['1000000'] * 8)}, alltoall 100"),
        ("execution-trace.json", "allreduce 4096, allreduce 300000"),
        ("pipeline-send-recv.log", ", ".join(["send 500000 peer 1, recv 500000 peer 1"] * 2)),
    ],
)
def test_traces_whose_calls_are_easily_lost(collbench, file, operations):
    outcome = collbench("ops", "--trace", MODELS.parent / "faults" / file)
    assert ", ".join(outcome.out.replace(" float32", "").splitlines()) == operations
    assert "left out" not in outcome.err


@pytest.mark.parametrize(("job", "late"), [("ddp_slow", [(1, "host-2", "work")]), ("ddp_even", [])])
def test_recorded_stragglers(collbench, job, late):
    outcome = collbench("diagnose", MODELS.parent / "rank-traces" / job, "--format", "json")
    stragglers = json.loads(outcome.out)["stragglers"]
    assert [(each["rank"], each["host"], each["activity"]) for each in stragglers] == late
    assert [each["late_us"] for each in stragglers] == [pytest.approx(60_000, rel=0.1)] * len(late)


@pytest.mark.parametrize(
    ("file", "sizes", "is_a_model"),
    [
        ("hash-rows.csv", [100, 200, 300], True),
        ("hash-in-name.csv", [100, 200], True),
        ("multiline.csv", [100, 200], True),
        ("mean.csv", [3, 3, 20], True),
        ("mean.json", [3, 3, 10, 300], False),
        ("numpy-header.csv", [50, 100], False),
        ("torchinfo.csv", [9408, 513000], True),
        ("size-mb.csv", [2457600, 262144], False),
    ],
)
def test_layout_files_that_were_once_misread(bench, collbench, file, sizes, is_a_model):
    (case,) = bench("--layout", FAULTS / file, "-d", "float16", "-n", "1").cases
    assert case["layout"]["sizes"] == sizes
    if is_a_model:
        assert sizes_of(collbench, FAULTS / file, "--shard=none") == [sizes]


def test_offsets_are_no_sizes(bench, collbench):
    bench("--layout", FAULTS / "offset.csv", status=2).expect_error("no column holds sizes")
    outcome = collbench("layout", "--model", FAULTS / "offset.csv", status=2)
    outcome.expect_error("no column holds sizes")


def test_a_config_with_pythons_infinity(collbench):
    units = sizes_of(collbench, FAULTS / "config-infinity.json", "--shard=none")
    assert sum(map(sum, units)) == 95_040
