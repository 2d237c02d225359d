"""`collbench diagnose` on jobs whose truth is known, and its page in the report."""

import json
import random
import re
import shutil

import pytest
from conftest import strict_json
from made_up import nccl_log
from made_up_jobs import Job, save

MIB = 1 << 18  # In float32 elements.
TENSOR_GROUPS = [range(4), range(4, 8)]
DATA_GROUPS = [[rank, rank + 4] for rank in range(4)]


def ddp(late=lambda job, step: None, transfer=2000, ranks=4, steps=6, beside=0):
    job = Job(ranks)

    def step(number):
        late(job, number)
        job.compute(100_000)
        job.call("allreduce", 16 * MIB, transfer, beside=beside)

    return job.steps(steps, step)


def slow_input(job, _):
    job.stall(2, "enumerate(DataLoader)#next", 30_000)


def two_kinds_of_group(late=lambda job: None, tensor_transfers=(1000, 1000)):
    job = Job(8)

    def step(_):
        for _layer in range(4):
            job.compute(20_000)
            late(job)
            for group, transfer in zip(TENSOR_GROUPS, tensor_transfers, strict=True):
                job.call("allreduce", MIB, transfer, group)
        for group in DATA_GROUPS:
            job.call("allreduce", 8 * MIB, 2000, group)

    return job.steps(4, step)


def pipeline(stage_times):
    job = Job(len(stage_times))

    def step(_):
        for stage, time in enumerate(stage_times):
            job.compute(time, [stage])
            if stage + 1 < job.ranks:
                job.send(stage, stage + 1, MIB, 100)
        for stage in reversed(range(job.ranks)):
            job.compute(2 * stage_times[stage], [stage])
            if stage > 0:
                job.send(stage, stage - 1, MIB, 100)
        job.call("allreduce", 1, 20)

    return job.steps(4, step)


@pytest.fixture
def diagnose(collbench, write, tmp_path):
    def run_diagnose(job, *arguments):
        shutil.rmtree(tmp_path / "job", ignore_errors=True)
        folder = save(write, job.traces() if isinstance(job, Job) else job)
        assert "Where the time goes" in collbench("diagnose", folder, *arguments).out
        return strict_json(collbench("diagnose", folder, *arguments, "--format", "json").out)

    return run_diagnose


@pytest.fixture
def sweep(write):
    """A log in which 16 MiB takes 2 ms."""
    sizes = [1 << power for power in range(20, 28)]

    def make(test="all_reduce", name="sweep.log"):
        return write(name, nccl_log(test, 4, 2, sizes, time=lambda size: size / (16 << 20) * 2000))

    return make


def kinds(found):
    return [finding["kind"] for finding in found["findings"]]


def named(found):
    return [straggler["rank"] for straggler in found["stragglers"]]


def test_a_healthy_job_is_told_so(diagnose):
    found = diagnose(ddp())
    assert (named(found), kinds(found)) == ([], ["none"])
    assert "Communication is not your problem" in found["findings"][0]["summary"]
    assert (found["steps"], found["step_us"]) == (6, 102_000)


def test_a_straggler_is_named_with_its_host_lateness_and_activity(diagnose):
    found = diagnose(ddp(slow_input))
    assert found["stragglers"] == [
        {
            "rank": 2,
            "host": "node-1",
            "late_us": 30_000,
            "cost_us": 30_000,
            "late_calls": 6,
            "calls": 6,
            "late_steps": 6,
            "activity": "enumerate(DataLoader)#next",
            "activity_us": pytest.approx(30_000),
        }
    ]
    assert kinds(found) == ["straggler"]
    assert "num_workers" in found["findings"][0]["remedy"]
    split = [(rank["wait_us"], rank["transfer_us"]) for rank in found["ranks"]]
    assert split == [(30_000, 2000), (30_000, 2000), (0, 2000), (30_000, 2000)]


def test_a_rank_that_passes_a_delay_on_is_not_named(diagnose):
    found = diagnose(two_kinds_of_group(lambda job: job.compute(5000, [5])))
    (straggler,) = found["stragglers"]
    assert (straggler["rank"], straggler["cost_us"]) == (5, 20_000)
    assert straggler["activity"] == "its GPU's compute kernels"
    assert kinds(found)[0] == "straggler"


def test_every_rank_of_a_slow_host_is_named(diagnose):
    found = diagnose(ddp(lambda job, _: job.compute(20_000, range(4, 8)), ranks=8))
    assert sorted(named(found)) == [4, 5, 6, 7]
    assert [(each["kind"], each["cost_us"]) for each in found["findings"]] == [
        ("straggler", 20_000)
    ]


def test_a_slow_group_is_a_slow_network_and_its_ranks_are_no_stragglers(diagnose):
    found = diagnose(two_kinds_of_group(tensor_transfers=(1000, 6000)))
    assert named(found) == []
    first = found["findings"][0]
    assert (first["kind"], first["cost_us"]) == ("slow_network", pytest.approx(20_000))
    assert "ranks 4-7 (node-1), where other groups take 1.000 ms" in first["summary"]
    assert "waiting" not in kinds(found)


def test_a_pipelines_bubble_blames_no_stage_unless_one_is_slow(diagnose):
    balanced = diagnose(pipeline([10_000] * 4))
    assert (named(balanced), kinds(balanced)) == ([], ["waiting"])
    assert named(diagnose(pipeline([10_000, 10_000, 20_000, 10_000]))) == [2]


def test_one_stall_makes_no_straggler(diagnose):
    found = diagnose(ddp(lambda job, step: job.stall(1, "save", 300_000 * (step == 3))))
    assert (named(found), kinds(found)) == ([], ["waiting"])
    assert "waits 300.0 ms for rank 1 on node-0, in step 13" in found["findings"][0]["summary"]
    assert named(
        diagnose(ddp(lambda job, step: job.stall(1, "save", 300_000)), "--step", "13")
    ) == [1]


def test_ranks_that_take_turns_at_being_late_are_not_named(diagnose):
    chance = random.Random(3)
    job = ddp(lambda job, _: job.compute(20_000, [chance.randrange(8)]), ranks=8, steps=16)
    found = diagnose(job)
    assert (named(found), kinds(found)) == ([], ["waiting"])


@pytest.mark.parametrize(
    ("transfer", "beside", "kind", "cost"),
    [(40_000, 10_000, "poor_overlap", 30_000), (150_000, 0, "network_bound", 150_000)],
)
def test_exposed_transfers(diagnose, transfer, beside, kind, cost):
    found = diagnose(ddp(transfer=transfer, beside=beside))
    assert [(each["kind"], each["cost_us"]) for each in found["findings"]] == [(kind, cost)]
    assert found["ranks"][0]["overlap_pct"] == pytest.approx(100 * beside / transfer)


def test_a_slow_network_is_told_by_the_benchmark(diagnose, sweep):
    found = diagnose(ddp(transfer=9000), "--against", sweep(), sweep("all_gather", "other.log"))
    assert (named(found), kinds(found)) == ([], ["slow_network"])
    assert found["calls"][0]["expected_us"] == pytest.approx(2000, rel=0.01)
    assert found["findings"][0]["cost_us"] == pytest.approx(7000, rel=0.01)
    assert kinds(diagnose(ddp(slow_input), "--against", sweep())) == ["straggler"]
    (warning,) = diagnose(ddp(), "--against", sweep("all_gather"))["warnings"]
    assert re.search("no sweep for allreduce float32 4194304 on 4 ranks; run bench_allre", warning)


def test_unaligned_sizes_take_the_blame_only_if_aligned_ones_are_fast(diagnose, sweep):
    def gathers(aligned_time):
        job = Job(4)

        def step(_):
            job.compute(20_000)
            job.call("_allgather_base", 4 * MIB, aligned_time)
            job.call("_allgather_base", 4 * MIB + 1, 8000)

        return job.steps(3, step)

    found = diagnose(gathers(2000), "--against", sweep("all_gather"))
    assert kinds(found)[0] == "unaligned_sizes"
    assert found["findings"][0]["cost_us"] == pytest.approx(6000, rel=0.01)
    assert kinds(diagnose(gathers(8000), "--against", sweep("all_gather")))[0] == "slow_network"
    last = diagnose(gathers(2000))["findings"][-1]
    assert (last["kind"], "cost_us" in last) == ("unaligned_sizes", False)


def test_many_small_calls(diagnose):
    job = Job(4)

    def step(_):
        job.compute(10_000)
        for _call in range(200):
            job.call("allreduce", 256, 30)

    (finding,) = diagnose(job.steps(2, step))["findings"]
    assert (finding["kind"], finding["cost_us"]) == ("small_calls", pytest.approx(6000))


def test_one_rank_and_missing_ranks_blame_no_network(collbench, diagnose, sweep, write):
    traces = list(ddp(slow_input).traces())
    found = diagnose(traces[:1], "--against", sweep())
    assert (kinds(found), found["missing_ranks"]) == (["communication"], [1, 2, 3])
    assert "wait_us" not in found["ranks"][0]
    assert "all ranks' traces" in found["notes"][-1]
    save(write, traces)
    write("job/rank-2.json", json.dumps(traces[2])[:900])
    write("job/README", "Traces of Tuesday's run")
    outcome = collbench("diagnose", "job", "--against", sweep())
    assert re.search("warning: cannot read 'job/rank-2.json': .*truncated", outcome.err)
    assert "warning: there is no trace of rank 2" in outcome.err
    assert re.search("passed over.*'job/README'", outcome.err)
    assert "network is slow" not in outcome.out


def renumbered(trace):
    return json.loads(json.dumps(trace).replace("ProfilerStep#1", "ProfilerStep#5"))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda: list(ddp(ranks=8).traces())[3], "is of a job of 8 ranks"),
        (lambda: next(ddp().traces()), "both of rank 0"),
        (
            lambda: list(ddp(slow_input).traces())[2] | {"distributedInfo": {"rank": 3}},
            "cannot have run",
        ),
        (lambda: renumbered(list(ddp().traces())[3]), "does not share a profiler step"),
        (
            lambda: json.loads(json.dumps(list(ddp().traces())[3]).replace("4194304", "64")),
            "has allreduce 64",
        ),
    ],
)
def test_traces_of_different_jobs_are_named(collbench, write, other, cause):
    save(write, [*list(ddp().traces())[:3], other()])
    outcome = collbench("diagnose", "job", status=2)
    outcome.expect_error(cause)
    outcome.expect_error("job/rank-3.json")


def test_clocks_may_drift_and_be_set_once(diagnose):
    traces = list(ddp(slow_input, transfer=20).traces())
    middle = sorted(event["ts"] for event in traces[0]["traceEvents"] if "Step" in event["name"])[3]
    for event in traces[0]["traceEvents"]:
        event["ts"] = (event["ts"] + 50_000 * (event["ts"] >= middle)) * 1.0002
        event["dur"] *= 1.0002
    assert named(diagnose(traces)) == [2]


def test_flight_recorders_with_and_without_durations(diagnose):
    job = two_kinds_of_group(lambda job: job.compute(5000, [5]))
    found = diagnose(job.flight_recorders())
    assert (named(found), found["steps"]) == ([5], 0)
    assert "overlap_pct" not in found["ranks"][0]
    dumps = list(ddp(slow_input).flight_recorders(timed=False))
    dumps[1]["entries"].pop()
    found = diagnose(dumps)
    assert (named(found), kinds(found)) == ([], ["no_times"])
    assert "TORCH_NCCL_ENABLE_TIMING=1" in found["findings"][0]["remedy"]
    assert "rank 2 issues its calls 30.00 ms after" in found["notes"][0]
    assert found["warnings"] == ["could not match 3: calls that the trace of rank 1 does not have"]


def test_the_timeline_is_on_one_clock(diagnose):
    timeline = diagnose(ddp(slow_input))["timeline"]
    assert (timeline["steps"], timeline["length_us"]) == ([11, 12, 13], 3 * 132_000)
    assert [row["transfer_us"][:2] for row in timeline["ranks"]] == [[130_000, 132_000]] * 4
    assert [row["wait_us"][:2] for row in timeline["ranks"][1:3]] == [[100_000, 130_000], []]


def test_the_report_draws_traces_and_a_saved_diagnosis(collbench, diagnose, write, tmp_path):
    traces = [each | {"host_name": "<i>n"} for each in ddp(slow_input).traces()]
    write("job.json", diagnose(traces))
    for source in ["job", "job.json"]:
        collbench("report", source, "-o", "page.html")
        page = (tmp_path / "page.html").read_text()
        assert "wait for rank 2 on &#60;i&#62;n" in page
        assert "<i>" not in page
        assert page.count("transfer: 6.000 ms in this view") == 4
        assert page.count("waiting for another rank: 90.00 ms in this view") == 3
    write("job.json", {"collbench_diagnosis": 1, "findings": 3})
    collbench("report", "job.json", "-o", "page.html", status=2).expect_error("job.json.*findings")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give the traces"),
        (["--against", "a.log", "job"], "before --against"),
        (["job", "--step", "3"], "no ProfilerStep#3; give --step a number from 10 to 15"),
        (["job", "nowhere"], "nowhere"),
    ],
)
def test_bad_requests(collbench, write, arguments, cause):
    save(write, ddp().traces())
    collbench("diagnose", *arguments, status=2).expect_error(cause)


def test_a_rank_that_is_late_by_much_now_and_then_is_named(diagnose):
    found = diagnose(ddp(lambda job, step: job.stall(1, "save", 200_000 * (step % 3 == 2))))
    (straggler,) = found["stragglers"]
    assert (straggler["late_us"], straggler["late_steps"], straggler["activity"]) == (
        200_000,
        2,
        "save",
    )
    assert named(diagnose(ddp(lambda job, step: job.stall(step % 4, "gc", 90_000)))) == []


def test_slower_compute_that_calls_hide_delays_nobody(diagnose):
    traces = list(ddp(transfer=60_000, beside=10_000).traces())
    for event in traces[1]["traceEvents"]:
        if event["dur"] == 10_000:
            event.update(ts=event["ts"] - 30_000, dur=40_000)
    assert named(diagnose(traces)) == []


def test_a_slow_group_is_no_straggler_though_replicas_sizes_differ(diagnose):
    job = Job(8)

    def step(_):
        job.compute(20_000)
        job.call("allreduce", MIB, 1000, TENSOR_GROUPS[0])
        job.call("allreduce", MIB + 64, 9000, TENSOR_GROUPS[1])
        job.call("allreduce", 8 * MIB, 2000)

    assert named(diagnose(job.steps(4, step))) == []


def test_calls_of_other_groups_do_not_share_a_transfers_time(diagnose):
    job = Job(8)

    def step(_):
        job.compute(20_000)
        starts = list(job.clocks)
        job.call("allreduce", 8 * MIB, 1000, [0, 1])
        job.clocks = [start + 1 for start in starts]
        for group in TENSOR_GROUPS:
            job.call("allreduce", MIB, 1000, group)

    found = diagnose(job.steps(3, step))
    assert [call["alone_us"] for call in found["calls"]] == [1000, 1000]
    assert "slow_network" not in kinds(found)


def test_kernels_of_other_libraries_are_no_compute(diagnose):
    text = json.dumps(list(ddp(slow_input).traces()))
    text = text.replace("ncclDevKernel_Generic", "void deep_ep::dispatch<8>")
    assert named(diagnose(json.loads(text.replace("record_param_comms", "other")))) == [2]


def test_recorders_that_have_wrapped_blame_no_stage(diagnose):
    dumps = list(pipeline([10_000] * 4).flight_recorders())
    assert named(diagnose(dumps)) == []
    found = diagnose([dump | {"entries": dump["entries"][-11:]} for dump in dumps])
    assert named(found) == []
    assert "recorders have dropped entries" in found["warnings"][0]


def on_gloo(rank, events_of_step):
    """A step lasts 100 ms. An event is a name, a start and an end in milliseconds."""
    events = []
    for step in range(4):
        for name, start, end in [(f"ProfilerStep#{step}", 0, 100), *events_of_step]:
            shapes = {"Input Dims": [[9]], "Input type": ["float"]}
            shapes["Concrete Inputs"] = ["", "", str(1 - rank)]
            times = {"ts": 1000 * (100 * step + start), "dur": 1000 * (end - start)}
            events.append(
                {"name": name, "tid": 1 + name.startswith("gloo:all"), "args": shapes} | times
            )
    return {"distributedInfo": {"rank": rank, "world_size": 2}, "traceEvents": events}


def all_reduce(start, end):
    return [("c10d::allreduce_", start, start + 0.1), ("gloo:all_reduce", start + 0.2, end)]


def test_on_gloo_a_wait_within_an_operator_is_no_compute(diagnose):
    waiting = [("aten::sum", 11, 99), ("_c10d_functional::wait_tensor", 12, 98)]
    traces = [on_gloo(0, all_reduce(10, 97) + waiting), on_gloo(1, all_reduce(95, 97))]
    assert named(diagnose(traces)) == [1]


def test_on_gloo_other_work_can_hide_a_call(diagnose):
    traces = [on_gloo(0, [*all_reduce(10, 70), ("load", 11, 99)]), on_gloo(1, all_reduce(68, 70))]
    assert kinds(diagnose(traces)) == ["none"]


def test_on_gloo_a_send_counts_only_while_it_is_waited_for(diagnose):
    sender = [("c10d::send", 10, 10.1), ("gloo:send", 10.05, 99), ("aten::mm", 97, 98)]
    receiver = [("c10d::recv_", 10, 10.1), ("gloo:recv", 10.05, 11)]
    found = diagnose([on_gloo(0, sender), on_gloo(1, receiver)])
    assert (kinds(found), found["ranks"][0]["comm_us"]) == (["none"], 1000)


@pytest.mark.parametrize("key", ["ts", "dur"])
@pytest.mark.parametrize("value", [None, "n/a", 1e30])
def test_an_event_without_a_valid_time_is_counted_and_moves_nothing(diagnose, key, value):
    trace = next(ddp(steps=1).traces())
    events = [event for event in trace["traceEvents"] if "Step" not in event["name"]]
    damaged = {"ph": "X", "cat": "kernel", "name": "sm90_gemm", "ts": 5, "dur": 5, key: value}
    found = diagnose([trace | {"traceEvents": [*events, damaged]}])
    assert found["step_us"] == 102_000
    assert "left out 1: events without a valid start or duration" in "".join(found["notes"])
