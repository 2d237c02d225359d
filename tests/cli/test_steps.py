"""bench_step on models, and --overlap."""

import pytest
from conftest import INTERPOSER, LAUNCHER, needs_double, needs_two_cores, program

BACKENDS = [False, pytest.param(True, marks=needs_double)]
PHASES = ["forward_gathers", "backward_gathers", "gradient_reduction"]


@pytest.fixture
def model(write):
    """On two ranks: a root of 100,008 and three blocks of 75,002."""
    blocks = "".join(f"h.{number}.w,500x300\nh.{number}.b,4\n" for number in range(3))
    return write("net.csv", f"name,shape\nembed,2000x100\n{blocks}norm,16\n")


@pytest.fixture
def step(bench, model):
    def run_step(*arguments, **settings):
        return bench("--model", model, *arguments, collective="step", **settings)

    return run_step


@pytest.mark.parametrize(
    ("arguments", "calls"),
    [
        ("fsdp2", "g100008 g75002 g75002 g75002 g75002 g75002 s75002 g75002 s75002 s75002 s100008"),
        (
            "zero3 --bucket-size 700000",
            "g100000 g75000 g75000 g75000 g100000 g75000 g75000 g75000 s150014 s175000 g2 g2 g2 g8",
        ),
        ("ddp --bucket-size 300000", "r150020 r150004 r150004 r200000"),
        ("none", "r16 r4 r150000 r4 r150000 r4 r150000 r200000"),
    ],
)
def test_a_step_runs_what_ops_lists(collbench, step, model, arguments, calls):
    letters = {"allgather": "g", "reducescatter": "s", "allreduce": "r"}
    arguments = ["--shard", *arguments.split()]
    listed = collbench("ops", "--model", model, "--ranks", "2", *arguments).out.splitlines()
    assert " ".join(letters[each.split()[0]] + each.split()[2] for each in listed) == calls
    (case,) = step(*arguments, "-n", "1").cases
    assert case["layout"]["sizes"] == [int(each[1:]) for each in calls.split()]
    assert case["check"] == "passed"


@pytest.mark.parametrize("simulated", BACKENDS)
def test_phases_add_up_to_the_step(step, simulated):
    outcome = step("-n", "4", simulated=simulated)
    (row,), (case,) = outcome.rows, outcome.cases
    assert row["name"] == "step/net/float16/fsdp2/ranks:2"
    assert (row["collectives"], row["tensors"]) == (11, 22)
    assert row["bytes"] == 4 * (2 * 100_008 + 9 * 75_002)
    assert row["busbw_GBps"] == pytest.approx(row["bytes"] / 2 / row["real_time"] / 1e3)
    assert [(each["phase"], each["collectives"]) for each in case["phases"]] == list(
        zip(PHASES, [4, 3, 4], strict=True)
    )
    total_us = sum(row[f"{phase}_us"] for phase in PHASES)
    assert total_us == pytest.approx(sum(each["time_us"] for each in case["breakdown"]))
    assert total_us <= row["real_time"] * 1.0001
    assert all(0 < each["copy_us"] < each["time_us"] for each in case["breakdown"])
    assert "gradient reduction" in outcome.out
    assert "reducescatter float16 100008" in outcome.out


@needs_two_cores
def test_mpi_gets_the_steps_calls_and_wrong_data_is_found(step):
    spy = {"LD_PRELOAD": INTERPOSER, "SPY_LOG": "calls", "SPY_RANK": 1}
    arguments = ["--shard", "ddp", "--bucket-size", "600000", "-d", "float32", "-n", "2"]
    outcome = step(*arguments, env=spy)
    whole = [f"blocking {size} 4 in" for size in (150020, 150004, 150004, 200000)]
    checks = list(dict.fromkeys(whole))
    calls = (outcome.path.parent / "calls.0").read_text().splitlines()
    assert calls == whole + checks + whole * 2 + whole + checks

    outcome = step(*arguments, env=spy | {"SPY_FLIP": "6:20"}, status=1)
    assert "in the allreduce of 150004 float32: rank 1" in outcome.err
    assert outcome.rows == []


def test_memory_follows_the_largest_unit(bench):
    text = bench("--model", "llama3-70b", "--shard", "fsdp1", "--dry-run", collective="step").out
    root_bytes = 2 * (2 * 128256 * 8192 + 8192)
    assert f"memory a rank needs: {root_bytes * 3 // 2} bytes" in text


def test_only_rank_0_needs_the_model_and_idle_ranks_keep_step(run, model, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    command = [program("step"), "--backend=mpi", f"--model={model}", "--groups=2,1", "-n2"]
    command += ["--overlap", "--benchmark_out=run.json"]
    others = ["-np", "2", "-wdir", str(tmp_path / "elsewhere"), *command]
    outcome = run([LAUNCHER, "-np", "1", *command, ":", *others])
    assert outcome.status == 0, outcome.err
    assert outcome.cases[0]["rank_median_us"][0] is None
    assert outcome.rows[0]["forward_gathers_us"] > 0


@needs_double
def test_tuning_holds_its_pick_against_ddps_default(step):
    """On the double each call takes 1 us, whatever its size, so one bucket is best."""
    outcome = step("--tune", "-d", "float32", simulated=True)
    (tuning,) = outcome.file["collbench"]["tuning"]
    assert tuning["pick"]["flags"] == "--shard ddp --bucket-size 2M"
    assert tuning["pick"]["bucket_cap_mb"] == 2
    assert tuning["pick"]["speedup"] == pytest.approx(2)
    assert "2.00x the speed of DDP's default" in outcome.out
    assert "without --overlap" in outcome.err


@needs_double
@pytest.mark.parametrize(
    ("amount", "compute", "exposed", "hidden"),
    [([], 4, 0, 100), (["1"], 1, 3, 25), (["10"], 10, 0, 100)],
)
def test_overlap_figures(bench, amount, compute, exposed, hidden):
    arguments = ["--sizes", "4@8", "--benchmark_repetitions", "2", "--overlap", *amount]
    outcome = bench(*arguments, simulated=True)
    row, _, mean, *_ = outcome.rows
    assert row["name"].endswith(f"/overlap:{amount[0] if amount else 'auto'}")
    names = ["real_time", "comm_us", "compute_us", "exposed_us", "overlap_pct", "compute_slowdown"]
    assert [row[name] for name in names] == pytest.approx(
        [max(4, compute), 4, compute, exposed, hidden, 1], abs=1e-3
    )
    assert row["algbw_GBps"] == mean["algbw_GBps"] == pytest.approx(row["bytes"] / 4e3)
    assert mean["exposed_us"] == pytest.approx(exposed, abs=1e-3)
    assert f"hidden {hidden}%" in outcome.out


@needs_two_cores
def test_on_the_host_only_the_overlapped_calls_are_non_blocking(bench):
    spy = {"LD_PRELOAD": INTERPOSER, "SPY_LOG": "calls"}
    outcome = bench("--sizes", "64", "--overlap=50", "-w", "0", "-n", "1", "--per-rank", env=spy)
    calls = (outcome.path.parent / "calls.0").read_text().splitlines()
    assert (calls[:2], calls[-3:]) == (["blocking 64 2 in"] * 2, ["nonblocking 64 2 in"] * 3)
    (row,), (case,) = outcome.rows, outcome.cases
    assert [row["comm_us"]] == case["comm_samples_us"]
    assert row["exposed_us"] == pytest.approx(max(0, row["real_time"] - row["compute_us"]))
    assert len(case["per_rank"]["ranks"]) == 2


@needs_double
def test_no_room_for_the_compute_fails_only_that_case(bench):
    small = {"DOUBLE_MEMORY_MIB": 64}
    outcome = bench("--sizes", "8", "--overlap", simulated=True, env=small, status=1)
    assert outcome.cases[0]["bytes_needed"] > 96 << 20


@needs_double
def test_cublas_is_needed_only_for_overlap(bench):
    missing = {"DOUBLE_CUBLAS": "libnothing.so"}
    assert len(bench("--sizes", "8", simulated=True, env=missing).rows) == 1
    outcome = bench("--sizes", "8", "--overlap", simulated=True, env=missing, status=2)
    outcome.expect_error("cannot load cuBLAS.*LD_LIBRARY_PATH")


@pytest.mark.parametrize(
    ("collective", "arguments", "message"),
    [
        ("step", "", "give --model .* or --trace"),
        ("step", "--model gpt2 --shard fsdp2 --tune", "needs --model and --shard ddp"),
        ("step", "--trace t -d bf16", "drop --dtype or --trace"),
        ("step", "--trace missing.json", "cannot read 'missing.json': No such file"),
        ("step", "--model gpt2 --streams 2", "not expected: '--streams 2'"),
        ("allgather", "--shard zero3", "add --model"),
        ("allgather", "--overlap 0", "--overlap: '0' is not a whole number of microseconds"),
        ("allgather", "--overlap --timing pipelined", "drop it, or --timing pipelined"),
        ("allgather", "--model gpt2 --compat nccl-tests", "--model does not go with --compat"),
    ],
)
def test_refusals(bench, collective, arguments, message):
    bench(*arguments.split(), collective=collective, status=2).expect_error(message)
