"""bench_step's --strategy and --tune, which fuse the calls of a trace or a step file."""

import random
import re

import pytest
from conftest import COLLECTIVES, INTERPOSER, needs_double, needs_two_cores

BACK_ENDS = [False, pytest.param(True, marks=needs_double)]
CAVEAT = "so a gain is an upper bound"


def call(collective, count=8, **more):
    return {"collective": collective, "dtype": "float32", "count": count} | more


def log(*calls):
    """An NCCL log of these (name, count, NCCL's number of the type)."""
    return "".join(
        f"h:1:1 [0] NCCL INFO {name}: opCount 0 sendbuff 0x1 recvbuff 0x2 count {count} "
        f"datatype {dtype} op 0 root 0 comm 0x3 [nranks=2] stream 0x4\n"
        for name, count, dtype in calls
    )


GRADIENTS = log(
    *[("AllReduce", count, 7) for count in (100, 200, 5000, 300, 6000)],
    ("AllGather", 64, 7),
    ("AllReduce", 10, 7),
    ("AllReduce", 20, 7),
)


@pytest.fixture
def replay(bench, write):
    """Runs a log, or a step file that is given as a list of calls for each rank."""

    def run_trace(trace, options="", **how):
        if not isinstance(trace, str):
            how["ranks"] = len(trace)
            trace = {"ranks": len(trace), "calls": dict(enumerate(trace))}
        return bench("--trace", write("job", trace), *options.split(), collective="step", **how)

    return run_trace


def sizes(outcome):
    assert {case["check"] for case in outcome.cases} == {"passed"}
    return {case["strategy"]: case["layout"]["sizes"] for case in outcome.cases}


@pytest.mark.parametrize("simulated", BACK_ENDS)
def test_each_strategy_is_a_case_that_moves_the_same_bytes(replay, simulated):
    options = "--strategy all --bucket-size 1K --pack-below 4K -n 6"
    outcome = replay(GRADIENTS, options, simulated=simulated)
    assert sizes(outcome) == {
        "trace": [100, 200, 5000, 300, 6000, 64, 10, 20],
        "grouped": [11600, 64, 30],
        "flat": [11600, 64, 30],
        "bucketed": [300, 5000, 300, 6000, 64, 30],
        "hybrid": [600, 11000, 64, 30],
    }
    assert [row["name"].removeprefix("step/job/float32/") for row in outcome.rows] == [
        "trace/ranks:2",
        "grouped/ranks:2",
        "flat/ranks:2",
        "bucketed/ranks:2/bucket:1K",
        "hybrid/ranks:2/pack_below:4K",
    ]
    assert len({row["bytes"] for row in outcome.rows}) == 1
    assert sorted(row["place"] for row in outcome.rows) == [1, 2, 3, 4, 5]
    copied = {
        case["strategy"]: {each["size"] for each in case["breakdown"] if each["copy_us"] > 0}
        for case in outcome.cases
    }
    assert copied["trace"] == copied["grouped"] == set()
    assert (copied["flat"], copied["hybrid"]) == ({11600, 30}, {600, 30})
    assert "gain over each" in outcome.out and CAVEAT in outcome.out
    assert re.search(r"\d  each +\S+ +\S+x +1\.00x ", outcome.out)
    assert "can be fused are allreduce float32 (7 calls in 2 runs)" in outcome.err


def test_each_is_the_trace_as_recorded(replay):
    for options in ("", "--strategy each"):
        outcome = replay(GRADIENTS, f"-n 1 {options}")
        assert [row["name"] for row in outcome.rows] == ["step/job/float32/trace/ranks:2"]
        assert "fused" not in outcome.err and "op" not in outcome.cases[0]


@pytest.mark.parametrize(
    "change",
    [
        {"collective": "broadcast"},
        {"dtype": "int32"},
        {"op": "max"},
        {"root": 1},
        {"group": [1, 0], "root": 0},
        {"kind": "other"},
    ],
)
def test_calls_that_differ_in_more_than_size_stay_apart(replay, change):
    calls = [call("reduce", 1), call("reduce", 2), call("reduce", 4) | change]
    assert sizes(replay([calls, calls], "--strategy flat -n 1")) == {"flat": [3, 4]}


def test_a_run_ends_where_any_member_does_something_else(replay):
    one, two, four, eight = (call("allreduce", 100 * n, group=[0, 1]) for n in (1, 2, 4, 8))
    ranks = [
        [one, two, four, eight, call("allreduce", 7, group=[0])],
        [one, two, call("recv", 1, peer=2), four, eight],
        [call("send", 1, peer=1)],
    ]
    assert sizes(replay(ranks, "--strategy flat -n 1")) == {"flat": [300, 1200, 7]}


def test_every_strategy_is_named_after_the_same_rank(replay):
    whole = [call("allreduce", 8, group=[0])] * 3
    split = [call(name, 12, group=[1], dtype="int32") for name in ("allreduce", "reduce")]
    outcome = replay([whole, split], "--strategy each,flat -n 1")
    assert [case["dtype"] for case in outcome.cases] == ["float32", "float32"]


def random_step(seed):
    """Any calls can run if all three ranks take their parts of them in one order."""
    draw = random.Random(seed)
    ranks = [[], [], []]
    for collective in draw.sample([*COLLECTIVES, "alltoallv"] * 2, 20):
        group = draw.sample(range(3), draw.randint(1, 3))
        more = {"group": group, "root": draw.choice(group), "op": draw.choice(["sum", "max"])}
        for _ in range(draw.randint(1, 5)):
            count = draw.choice([0, 1, 33, 700, 2001])
            for rank in group:
                counts = [count + rank] * len(group) if collective == "alltoallv" else count
                ranks[rank].append(call(collective, counts, **more))
            if draw.random() < 0.2:
                sender, receiver = draw.sample(range(3), 2)
                ranks[sender].append(call("send", peer=receiver, with_previous=False))
                ranks[receiver].append(call("recv", peer=sender, with_previous=False))
    return ranks


@pytest.mark.parametrize("simulated", BACK_ENDS)
@pytest.mark.parametrize(("seed", "more"), [(0, ""), (1, ""), (2, "--overlap 200")])
def test_random_steps_stay_matched_and_give_the_right_data(replay, seed, more, simulated):
    options = f"--strategy all --bucket-size 3K --pack-below 3K -n 1 -T 60 {more}"
    outcome = replay(random_step(seed), options, simulated=simulated)
    calls = {strategy: len(each) for strategy, each in sizes(outcome).items()}
    assert calls["trace"] > calls["bucketed"] >= calls["flat"] == calls["grouped"]
    assert len({row["bytes"] for row in outcome.rows}) == 1


@pytest.mark.parametrize("options", ["--strategy all", "--tune"])
def test_sends_and_uneven_calls_leave_nothing_to_fuse(replay, options):
    uneven = [call("alltoallv", [1, 2])] * 2 + [call("allgather", [3, 4])] * 2
    ranks = [uneven + [call("send", peer=1)] * 2, uneven + [call("recv", peer=0)] * 2]
    outcome = replay(ranks, f"{options} -n 6")
    assert list(sizes(outcome)) == ["trace"]
    assert "nothing can be fused" in outcome.err and CAVEAT not in outcome.out


def test_a_search_times_each_distinct_step_once(replay):
    outcome = replay(log(*[("AllReduce", 16, 7)] * 4), "--tune -n 6")
    (tuning,) = outcome.file["collbench"]["tuning"]
    tried = [trial["name"].split("/")[3] for trial in tuning["trials"]]
    assert tried == ["trace", "grouped", "flat"]


def test_a_search_keeps_what_is_given_and_adds_the_recorded_trace(replay):
    options = "--tune-exhaustive --strategy bucketed --bucket-size 1K,1M,2M -n 6"
    outcome = replay(GRADIENTS + log(("AllReduce", 8, 9)), options)
    assert [case.get("bucket_size") for case in outcome.cases] == [None, 1 << 10, 1 << 20]
    (tuning,) = outcome.file["collbench"]["tuning"]
    assert "speedup" in tuning["bucketed"] and "bucket_cap_mb" not in tuning["bucketed"]


def test_the_advice_says_what_to_fuse_and_can_be_run(replay):
    trace = log(*[("AllReduce", 4, 7)] * 200)
    # Without a baseline, the advice does not depend on the times.
    outcome = replay(trace, "--tune --strategy bucketed --benchmark_filter=bucket:1K -n 6")
    assert "use       --strategy bucketed --bucket-size 1K\n" in outcome.out
    assert "pack each run's calls into buckets of 1K" in outcome.out
    assert "leaves 4 of 200 calls" in outcome.out and CAVEAT in outcome.out
    assert "bucket_cap_mb" not in outcome.out
    pick = outcome.file["collbench"]["tuning"][0]["pick"]
    assert replay(trace, pick["flags"] + " -n 1").rows[0]["name"] == pick["name"]


def test_fused_cases_can_be_compared_and_reported(replay, collbench, tmp_path):
    names = [row["name"] for row in replay(GRADIENTS, "--strategy all -n 6").rows]
    (tmp_path / "old.json").write_bytes((tmp_path / "run.json").read_bytes())
    compared = collbench("compare", "old.json", "run.json", "--format", "json").out
    assert all(f'"{name}"' in compared for name in names)
    collbench("report", "run.json", "-o", "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(name in page for name in names) and "For step/job/float32/ranks:2, " in page


def test_a_limit_without_its_strategy_gets_a_note(replay):
    outcome = replay(GRADIENTS, "--bucket-size 1M --pack-below 1K -n 1")
    assert "--bucket-size has no effect without --strategy bucketed" in outcome.err
    assert "--pack-below has no effect without --strategy hybrid" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--trace job --strategy each,contiguous", "contiguous needs the tensors stored flat"),
        ("--model gpt2 --strategy flat", "fuse the calls of a --trace"),
        ("--model gpt2 --pack-below 1K", "fuse the calls of a --trace"),
        ("--model gpt2 --framework megatron --tp 2 --strategy all", "fuse the calls of a --trace"),
    ],
)
def test_a_strategy_without_a_meaning_is_refused(bench, arguments, message):
    bench(*arguments.split(), collective="step", status=2).expect_error(message)


@needs_double
def test_a_search_on_the_doubles_clock_fuses_many_small_calls(replay):
    outcome = replay(log(*[("AllReduce", 16, 7)] * 50), "--tune --strategy flat", simulated=True)
    pick = outcome.file["collbench"]["tuning"][0]["pick"]
    assert pick["flags"] == "--strategy flat" and pick["speedup"] > 10
    assert "x the speed of the trace as recorded" in outcome.out


@needs_two_cores
def test_wrong_data_is_traced_to_its_tensor_in_a_packed_call(replay):
    # The first call is the whole step, and the second is the check of its one batch.
    flip = {"LD_PRELOAD": INTERPOSER, "SPY_RANK": 1, "SPY_FLIP": "2:44"}
    trace = log(("AllGather", 10, 7), ("AllGather", 20, 7))
    outcome = replay(trace, "--strategy flat -n 1", env=flip, status=1)
    assert "tensor 1, index 1 (sent by rank 0)" in outcome.err
