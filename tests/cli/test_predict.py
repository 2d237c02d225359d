"""collbench predict, on a made-up cluster whose true times are known."""

import json
import math

import pytest
from conftest import strict_json
from made_up import nccl_log, result
from test_traces import logged

SIZES = [1 << power for power in range(10, 31, 2)]


def true_time(size, ranks, test="all_reduce"):
    """Four ranks a node. Start-up grows with a tree's depth, and the network is the slower."""
    rate = 3e5 if ranks <= 4 else 5e4
    return (
        10 * math.log2(ranks) + size * (2 if test == "all_reduce" else 1) * (1 - 1 / ranks) / rate
    )


@pytest.fixture
def sweeps(collbench, write):
    def make(*counts, test="all_reduce", **changes):
        for ranks in counts:
            settings = {"time": lambda size, n=ranks: true_time(size, n, test), "sizes": SIZES}
            log = write("a.log", nccl_log(test, ranks, **(settings | changes)))
            name = f"sweeps/{test}-{changes.get('redop')}-{ranks}.json"
            write(name, collbench("import", log).out)
        return "sweeps"

    return make


@pytest.fixture
def predict(collbench):
    def rows(*arguments):
        file = strict_json(collbench("predict", *arguments, "--benchmark_format=json").out)
        assert file["context"]["backend"] == "predicted"
        for row in file["benchmarks"]:
            assert row["label"] == "predicted" and "wrong" not in row
            assert row["ci_low_us"] < row["real_time"] < row["ci_high_us"]
        return file["benchmarks"]

    return rows


@pytest.mark.parametrize("ranks", [4, 8, 24, 32, 512])
@pytest.mark.parametrize("size", [64, 1 << 20, 3 << 20, 1 << 33])
def test_a_regular_cluster_is_predicted_well(sweeps, predict, ranks, size):
    (row,) = predict(sweeps(4, 8, 16, 32), "--sizes", f"{size}B", "--ranks", str(ranks))
    assert row["real_time"] == pytest.approx(true_time(size, ranks), rel=0.01)
    assert row["ci_high_us"] < 1.3 * row["real_time"]


def test_a_cliff_is_followed_and_widens_the_range(sweeps, predict):
    folder = sweeps(8, time=lambda size: 900 if size == 1 << 20 else true_time(size, 8))
    on, near, far = predict(
        folder, "--ranks", "8", *(f"--sizes={s}" for s in ("1MiB", "2MiB", "512MiB"))
    )
    assert on["real_time"] == 900
    assert near["ci_high_us"] / near["real_time"] > 2 > far["ci_high_us"] / far["real_time"]


def test_the_range_is_the_hold_out_error(sweeps, predict):
    sweeps(8, 16)
    folder = sweeps(32, time=lambda size: 1.5 * true_time(size, 32))
    (row,) = predict(folder, "--sizes", "1GiB", "--ranks", "64")
    assert row["ci_high_us"] / row["real_time"] == pytest.approx(1.5, rel=0.01)


def test_one_rank_count_has_an_assumed_range_and_says_so(sweeps, collbench):
    outcome = collbench("predict", sweeps(4, 8), "--sizes", "1GiB", "--ranks", "64")
    assert "predicted us" in outcome.out and "beyond the only measured rank count" in outcome.out
    assert "the range is assumed" in outcome.err


@pytest.mark.parametrize("ranks, factor", [(12, 2), (16, 2), (128, 3.5), (2048, 5.5)])
def test_an_assumed_range_widens_with_distance(sweeps, predict, ranks, factor):
    (row,) = predict(sweeps(8), "--sizes", "1GiB", "--ranks", str(ranks))
    assert row["ci_high_us"] / row["real_time"] == pytest.approx(factor)


def test_an_assumed_range_allows_for_the_steps_of_a_ring(sweeps, predict):
    (row,) = predict(sweeps(8, test="all_gather"), "--sizes", "1", "--ranks", "1024")
    assert row["ci_high_us"] > true_time(0, 8) * 1024 / 8


def test_a_split_log_speaks_for_the_shape_of_its_groups(collbench, write, predict):
    log = nccl_log(ranks=4, sizes=SIZES)
    others = "".join(
        f"#  Rank {rank:2} Group  1 Pid 7 on n1 device  0 [0x07] Some GPU\n" for rank in range(4, 8)
    )
    write("split.log", log.replace("Some GPU\n#\n", f"Some GPU\n{others}#\n"))
    (row,) = predict("split.log", "--sizes=1GiB", "--ranks=4")
    assert row["real_time"] == pytest.approx(10 + (1 << 30) / 1e5)
    outcome = collbench("predict", "split.log", "--sizes=1GiB", "--ranks=8", status=2)
    outcome.expect_error("ran on one node.*on 2 nodes of 4 ranks")


def test_a_rare_collective_needs_no_sweep(sweeps, collbench, write):
    def arguments(broadcast):
        calls = logged("AllReduce", 1 << 20, ranks=8) + logged("Broadcast", broadcast, ranks=8)
        return ["predict", sweeps(8), "--ranks=8", "--trace", write("job.log", calls)]

    outcome = collbench(*arguments(1 << 13), "--format=json")
    assert "broadcast on 8 ranks across 2 nodes has no sweep that reaches" in outcome.err
    assert strict_json(outcome.out)["benchmarks"][0]["real_time"] == pytest.approx(
        true_time(4 << 20, 8) + true_time(4 << 13, 8, "all_gather"), rel=0.01
    )
    collbench(*arguments(1 << 14), status=2).expect_error("run bench_broadcast")


def test_a_sweep_of_small_sizes_says_nothing_of_large_ones(sweeps, collbench, predict):
    flags = [sweeps(8, sizes=SIZES[:4]), "--ranks", "8", "-d", "float"]
    collbench("predict", *flags, "--sizes=1GiB", status=2).expect_error("ends at 64.0 KiB.*-e")
    (row,) = predict(*flags, "--sizes=128KiB")
    assert row["ci_low_us"] < true_time(128 << 10, 8) < row["ci_high_us"]


def test_a_sweep_that_has_the_size_beats_one_of_the_same_type(sweeps, collbench, write):
    log = nccl_log(ranks=8, sizes=SIZES[:4], time=lambda size: 7).replace("float", "int32")
    collbench("import", write("b.log", log), "-o", f"{sweeps(8)}/small.json")
    flags = ["predict", "sweeps", "--ranks", "8", "-d", "int32"]
    assert "sweeps allreduce/int32" in collbench(*flags, "--sizes=1KiB").err
    assert "cost what float32" in collbench(*flags, "--sizes=1GiB").err


def test_unlike_sweeps_and_a_useless_range_are_told(sweeps, collbench, write):
    log = "+ export NCCL_ALGO=Tree\n" + nccl_log(ranks=16, sizes=SIZES, time=lambda size: 1e6)
    collbench("import", write("b.log", log), "-o", f"{sweeps(8)}/tree.json")
    notes = collbench("predict", "sweeps", "--ranks", "64", "--sizes=1GiB").err
    assert "not run alike" in notes and "NCCL_ALGO" in notes and "over tenfold" in notes


def test_a_layout_is_its_calls(sweeps, predict, write):
    flags = [sweeps(8), "--ranks", "8", "--layout", write("mine.txt", "512\n512\n1M\n")]
    (each,), (one,) = predict(*flags), predict(*flags, "--strategy", "contiguous")
    assert each["name"] == "allreduce/mine/float16/each/in_place/ranks:8/timing:nccl-tests"
    assert each["real_time"] == pytest.approx(
        2 * true_time(1024, 8) + true_time(2 << 20, 8), rel=1e-3
    )
    assert one["real_time"] == pytest.approx(true_time(2048 + (2 << 20), 8), rel=1e-3)


def test_a_repeated_name_is_numbered(sweeps, predict):
    rows = predict(sweeps(8), "--ranks", "8", "--sizes", "a=1M", "--sizes", "a=2M")
    assert [row["name"].split("/")[1] for row in rows] == ["a", "a#2"]


def test_a_step_is_the_calls_that_ops_lists(sweeps, predict, collbench):
    model = ["--model", "gpt2", "--shard", "fsdp1", "--ranks", "64", "-d", "bf16"]
    folder = sweeps(8, 16, test="all_gather")
    collbench("predict", folder, *model, status=2).expect_error("run bench_reducescatter")
    (row,) = predict(sweeps(8, 16, test="all_gather", redop="sum"), *model)
    calls = [int(line.split()[2]) * 2 * 64 for line in collbench("ops", *model).out.splitlines()]
    assert row["name"].startswith("step/gpt2/bfloat16/fsdp1/ranks:64")
    assert row["real_time"] == pytest.approx(
        sum(true_time(s, 64, "all_gather") for s in calls), rel=0.01
    )
    phases = ("forward_gathers_us", "backward_gathers_us", "gradient_reduction_us")
    assert sum(row[phase] for phase in phases) == pytest.approx(row["real_time"])


@pytest.fixture
def copy_rate(collbench, write):
    """Gives the GB/s at which a step's copies are predicted, and the notes. Calls take 1 us."""

    def rate_of(shard, copied, device="Some GPU", backend="nccl", gather_rate=None, more=()):
        for name in ("allgather", "reducescatter", "allreduce"):
            for size in SIZES:
                time = size / gather_rate / 1e3 if gather_rate and name == "allgather" else 1
                case = f"{name}/{size}/float16/grouped/in_place/ranks:2"
                file = result({case: time}, {"backend": backend}, size)
                write(f"sweeps/{name}-{size}.json", json.dumps(file).replace("Some GPU", device))
        model = [write("one.csv", "name,shape\nweight,10000x10000\n"), "--ranks=2", "--format=json"]
        outcome = collbench("predict", "sweeps", *more, "--shard", shard, "--model", *model)
        (row,) = strict_json(outcome.out)["benchmarks"]
        size = row["bytes"] if shard == "ddp" else row["bytes"] / 2
        calls_us = size / gather_rate / 1e3 + 1 if gather_rate else 1 if shard == "ddp" else 2
        return copied * size / (row["real_time"] - calls_us) / 1e3, outcome.err

    return rate_of


# On two ranks, FSDP2 copies half a tensor into a gather, all of it out, and all into a reduction.
@pytest.mark.parametrize(
    "shard, copied, cluster, rate, source",
    [
        ("ddp", 2, {"device": "NVIDIA H100 80GB HBM3"}, 0.4 * 3350, "bandwidth of the H100"),
        ("fsdp2", 2.5, {"device": "A100-SXM4-40GB"}, 0.4 * 1555, "bandwidth of the A100"),
        ("fsdp2", 2.5, {}, 800, "a guess"),
        ("fsdp2", 2.5, {"backend": "mpi", "gather_rate": 6}, 6, "all-gather in one node"),
    ],
)
def test_copies_that_were_not_measured_are_derived(copy_rate, shard, copied, cluster, rate, source):
    found, notes = copy_rate(shard, copied, **cluster)
    assert found == pytest.approx(rate, rel=1e-3)
    assert source in notes and "--strategy flat" in notes


@pytest.mark.parametrize("size, rate", [(200e6, 400), (20e6, 800)])
def test_packing_that_no_cache_holds_measures_the_copies(copy_rate, write, size, rate):
    file = result({"allreduce/a/float16/flat/in_place/ranks:2": 4000}, size=size)
    file["benchmarks"][0]["copy_pct"] = 25
    found, notes = copy_rate("ddp", 2, more=[write("flat.json", file)])
    assert found == pytest.approx(rate, rel=1e-3)
    assert ("as measured" in notes) == (size == 200e6)


def test_a_step_measures_the_copies(copy_rate, write):
    file = result({"step/m/float16/fsdp2/ranks:2": 9000})
    row = {"collective": "allgather", "collectives": 2, "bytes": 200_000_000, "copy_us": 1000}
    file["collbench"]["cases"][0]["breakdown"] = [row]
    found, _ = copy_rate("ddp", 2, more=[write("step.json", file)])
    assert found == pytest.approx(1.5 * 200, rel=1e-3)


def test_a_measured_sweep_gives_its_own_times_back(bench, predict):
    measured = bench("-b", "1K", "-e", "16K", "-f", "4", "-n", "3").rows[1]
    (row,) = predict("run.json", "--sizes", "1024", "--ranks", "2")
    assert (row["name"], row["real_time"]) == (measured["name"], measured["real_time"])


@pytest.mark.parametrize(
    "counts, flags, message",
    [
        ((2, 4), ["--ranks", "8"], "ran on one node"),
        ((4,), ["--ranks", "4", "--nodes", "2"], "ran on one node"),
        ((16, 32), ["--ranks", "8"], "no sweep has 8 ranks or fewer on several nodes"),
        ((8, 16), ["--ranks", "4"], "no sweep has 4 ranks or fewer on one node"),
        ((8, 16), ["--ranks", "64", "--nodes", "8"], "with 8 on each"),
        ((8,), ["--ranks", "8", "--collective", "allgather"], "no sweep of allgather"),
        ((8,), ["--ranks", "8", "--model", "gpt2"], "drop --sizes"),
        ((8,), [], "give --ranks"),
    ],
)
def test_refusals(sweeps, collbench, counts, flags, message):
    collbench("predict", sweeps(*counts), "--sizes", "1M", *flags, status=2).expect_error(message)


def test_inputs_are_measurements_of_one_cluster(sweeps, collbench, write):
    flags = ["--sizes", "1M", "--ranks", "16"]
    collbench("predict", sweeps(8), *flags, "-o", "guess.json")
    collbench("predict", "guess.json", *flags, status=2).expect_error("itself predicted")
    log = write("b.log", nccl_log(ranks=16).replace("Some GPU", "Other GPU"))
    collbench("import", log, "-o", "other.json")
    collbench("predict", "sweeps", "other.json", *flags, status=2).expect_error("different devices")


def test_times_without_launch_gaps_come_first(collbench, write):
    def sweep(name, gap, timing):
        file = result({})
        for size in SIZES:
            case = f"allreduce/{size}/{name}/grouped/in_place/ranks:2{timing}"
            part = result({case: gap + true_time(size, 2)}, size=size)
            file["benchmarks"] += part["benchmarks"]
            file["collbench"]["cases"] += part["collbench"]["cases"]
        write(f"sweeps/{name}.json", file)
        outcome = collbench(
            "predict", "sweeps", "--sizes=1KiB", "--ranks=2", "--benchmark_format=json"
        )
        return strict_json(outcome.out)["benchmarks"][0]["real_time"], "launch gap" in outcome.err

    assert sweep("float16", 30, "") == (pytest.approx(30 + true_time(1024, 2)), True)
    assert sweep("float32", 0, "/timing:pipelined") == (pytest.approx(true_time(1024, 2)), False)


def test_a_layout_file_is_not_overwritten(sweeps, collbench, write):
    layout = write("sizes.txt", "4096\n")
    arguments = [sweeps(4), "--ranks=4", "--layout", layout, "-o", layout]
    collbench("predict", *arguments, status=2).expect_error("is an input")
