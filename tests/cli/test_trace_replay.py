"""Every call of a trace is read once, and replayed exactly or mirrored."""

import json
import random

import pytest
from made_up_jobs import Job, save
from test_traces import comms, entry, event, logged

TENSORS = ["TensorList", ""]


def nested(ts, *events):
    """Each event encloses the next."""
    return [each | {"ts": ts + depth, "dur": 9 - 2 * depth} for depth, each in enumerate(events)]


def kernel(launched, number, name="ncclDevKernel_SendRecv"):
    arguments = {"args": {"correlation": number}}
    launch = {"cat": "cuda_runtime", "name": "cudaLaunchKernelExC", "ts": launched}
    return [launch | arguments, {"cat": "kernel", "name": name, "ts": 500, "dur": 3} | arguments]


def of_rank(rank, ranks, events):
    return {"distributedInfo": {"rank": rank, "world_size": ranks}, "traceEvents": events}


def on_group(ranks):
    return {"Process Group Name": str(ranks), "Process Group Ranks": str(ranks)}


@pytest.fixture
def ops(collbench, write):
    def list_operations(content, *arguments, status=0):
        path = content if content == "job" else write("trace", content)
        return collbench("ops", "--trace", path, *arguments, status=status)

    return list_operations


def test_the_events_of_a_call_add_up_to_one_call(ops):
    bare_record = {"name": "record_param_comms", "args": {}}
    events = [
        *nested(
            0,
            event(0, "c10d::allreduce_", [[], []], TENSORS),
            bare_record,
            event(0, "nccl:all_reduce", [[50]], ["float"]),
        ),
        *nested(10, bare_record, event(0, "nccl:all_to_all", [[80]], ["c10::Half"])),
        *nested(
            20,
            event(0, "c10d::reduce_scatter_", [[], []], TENSORS),
            event(0, "nccl:reduce_scatter", [[8, 3]], ["float"]),
        ),
        *nested(30, event(0, "c10d::alltoall_base_", [[70], [80]], ["float", "float"])),
        *nested(
            40,
            event(0, "c10d::barrier", [[1]], ["float"]),
            comms(0, "barrier", 0, 0),
            comms(0, "allreduce", 1, 1),
        ),
        *nested(
            50, comms(0, "all_gather", 3, 8), comms(0, "_broadcast_oop", 3, 3, Rank=0) | {"dur": 1}
        ),
        *nested(60, event(0, "nccl:send 0->3", [[9]], ["short int"])),
    ]
    outcome = ops(of_rank(0, 4, events))
    assert outcome.out.splitlines() == [
        "allreduce float32 50",
        "alltoall float16 20",
        "reducescatter float32 6",
        "alltoallv float32 20/20/20/20",
        "broadcast float32 3",
        "send uint8 18 peer 3",
    ]
    assert "left out 1: barriers, which move no tensor (0% of the bytes)" in outcome.err
    assert "sends each rank an equal part" in outcome.err


def test_kernels_without_a_call_are_counted(ops):
    events = [
        comms(1, "allreduce", 5, 5) | {"dur": 2},
        *kernel(2, 7),
        *kernel(9, 8),
        kernel(0, 3)[1],
    ]
    outcome = ops(events)
    assert outcome.out == "allreduce float32 5\n"
    assert "left out 1: kernels that were launched before the trace" in outcome.err
    assert "left out 1: calls whose sizes are missing" in outcome.err


def test_coalesced_messages_are_one_launch(ops):
    messages = [
        comms(ts, name, 4, 4, Rank=1) for ts, name in enumerate(["recv", "send", "send"], 1)
    ]
    trace = of_rank(0, 2, [*messages, *kernel(2.5, 1), *kernel(3.5, 2)])
    calls = json.loads(ops(trace, "--format", "json").out)["calls"]
    launches = [
        [(call["collective"], call["with_previous"]) for call in calls[rank]] for rank in "01"
    ]
    assert launches[0] == [("recv", False), ("send", True), ("send", False)]
    assert launches[1] == [("send", False), ("recv", True), ("recv", False)]


@pytest.mark.parametrize("is_old", [False, True])
def test_an_execution_trace(ops, is_old):
    def node(number, parent, name, values, shapes, types, **attributes):
        if is_old:
            inputs = {"inputs": values, "input_shapes": shapes, "input_types": types}
            return {"id": number, "parent": parent, "name": name} | inputs
        inputs = {"values": values, "shapes": shapes, "types": types}
        attrs = [{"name": key, "value": value} for key, value in attributes.items()]
        return {"id": number, "ctrl_deps": parent, "name": name, "inputs": inputs, "attrs": attrs}

    groups = json.dumps([{"pg_name": "0", "pg_desc": "default_pg", "ranks": [], "group_size": 2}])
    tensors = ["GenericList[Tensor(c10::BFloat16)]"]
    recorded = {"collective_name": "send", "dtype": "BFloat16", "in_msg_nelems": 12, "pg_name": "0"}
    nodes = [
        node(2, 1, "## process_group:init ##", [groups], [[]], ["String"]),
        node(6, 5, "nccl:send 0->1", [], [[3, 4]], ["Tensor(c10::BFloat16)"]),
        node(5, 4, "record_param_comms", [[], 1, "send"], [], [], **recorded),
        node(4, 3, "c10d::send", [[], "<Object>", 1], [[[3, 4]]], tensors),
        node(3, 1, "ProfilerStep#1", [], [], []),
        node(
            8,
            7,
            "c10d::alltoall_base_",
            [[], [], "", [2, 2], [1, 3]],
            [[4, 5]] * 2,
            ["Tensor(float)"] * 2,
        ),
        node(7, 1, "ProfilerStep#2", [], [], []),
    ]
    trace = {"schema": "1.1.1-chakra.0.0.4", "nodes": nodes}
    assert ops(trace).out == "send bfloat16 12 peer 1\nalltoallv float32 5/15\n"
    assert ops(trace, "--step", "2").out == "alltoallv float32 5/15\n"


def test_gloos_threads_tell_its_groups_apart(ops):
    config = [
        {"pg_name": str(name), "ranks": ranks, "pg_size": len(ranks)}
        for name, ranks in enumerate([[0, 1, 2, 3], [0, 1], [1, 3]])
    ]
    events = []
    for number, thread in enumerate([31, 21, 32, 22]):
        events.append(event(10 * number, "c10d::allreduce_", [[[thread]]], TENSORS))
        events.append(
            event(10 * number + 1, "gloo:all_reduce", [[thread]], ["float"]) | {"tid": thread}
        )
    trace = of_rank(1, 4, events)
    trace["distributedInfo"]["pg_config"] = config
    groups = [
        line.split()[-1] for line in ops(trace, "--ranks", "4", "--rank", "1").out.splitlines()
    ]
    assert groups == ["1,3", "0,1", "1,3", "0,1"]


def test_one_trace_is_mirrored(ops, bench):
    splits = {"In split size": "[1, 2, 3, 4]", "Group size": 4}
    events = [
        comms(1, "allreduce", 8, 8, **on_group([0, 1])),
        comms(2, "broadcast", 9, 9, Rank=1, **on_group([1, 3])),
        comms(3, "send", 7, 7, **{"Dst Rank": 3}, **on_group([1, 3])),
        comms(4, "all_to_allv", 20, 16, **splits),
    ]
    outcome = ops(of_rank(1, 4, events), "--ranks", "4", "--rank", "2")
    assert outcome.out.splitlines() == [
        "allreduce float32 8 group 2,3",
        "broadcast float32 9 group 0,2",
        "recv float32 7 peer 0",
        "alltoallv float32 8/2/4/6",
    ]
    for note in ["groups of 2 run as groups of 2", "the other its opposite", "traced rank's parts"]:
        assert note in outcome.err
    for ranks in (1, 3, 4):
        outcome = bench("--trace", "trace", "-n", "1", collective="step", ranks=ranks)
        assert outcome.rows[0]["collectives"] == (3 if ranks == 1 else 4)
        assert ("left out 1: sends and receives" in outcome.err) == (ranks == 1)


def test_all_ranks_traces_are_replayed_exactly(ops, bench, write):
    job = Job(3)

    def step(number):
        job.call("allreduce", 10 + number, 1, [0, 2])
        job.send(2, 1, 20, 1)

    traces = list(job.steps(2, step).traces())
    for rank, trace in enumerate(traces):
        end = max(each["ts"] for each in trace["traceEvents"])
        splits = {"In split size": str([rank, 2, 2]), "Group size": 3}
        trace["traceEvents"].append(comms(end, "all_to_allv", rank + 4, 6, **splits) | {"pid": 1})
    save(write, traces)
    assert ops("job", "--step", "11", "--rank", "2").out.splitlines() == [
        "allreduce float32 11 group 0,2",
        "send float32 20 peer 1",
        "alltoallv float32 2/2/2",
    ]
    assert (
        ops("job", "--step", "11", "--rank", "1").out
        == "recv float32 20 peer 2\nalltoallv float32 1/2/2\n"
    )
    outcome = bench("--trace", "job/", "-n", "1", collective="step", ranks=3)
    assert outcome.rows[0]["name"] == "step/job/float32/trace/ranks:3"
    assert "left out" not in outcome.err
    assert "an exact replay takes 3 ranks" in ops("job", "--ranks", "2").err
    write("job/rank-1.json", json.dumps(traces[1])[:200])
    ops("job", status=2).expect_error("rank-1.json.*truncated")


@pytest.mark.parametrize("seed", range(8))
def test_any_order_of_groups_replays_without_loss(ops, write, seed):
    chance = random.Random(seed)
    channels = [("all_reduce", group) for group in ([0, 1], [1, 2], [0, 2, 3], [0, 1, 2, 3])]
    channels += [("send", chance.sample(range(4), 2)) for _ in range(3)]
    for rank in range(4):
        own = [each for each in channels if rank in each[1]] * 3
        entries = []
        for name, group in chance.sample(own, len(own)):
            title = (
                name
                if name != "send"
                else f"send 0->{group[1]}"
                if rank == group[0]
                else f"recv 0<-{group[0]}"
            )
            members = [0, 1, 2, 3] if name == "send" else group
            entries.append(entry(len(entries), f"nccl:{title}", [[4]], [[4]], group=str(members)))
            entries[-1] |= {"process_group": [str(members), ""], "p2p_seq_id": chance.randrange(3)}
        config = {str(group): {"ranks": group} for name, group in channels if name != "send"}
        write(f"job/trace_{rank}", {"entries": entries, "pg_config": config})
    outcome = ops("job", "--format", "json")
    assert "left out" not in outcome.err
    step = json.loads(outcome.out)
    assert sum(map(len, step["calls"].values())) == 3 * sum(len(group) for _, group in channels)
    ops(step)  # A step file is refused if its order must deadlock.


def test_what_another_rank_lacks_is_counted_with_its_bytes(ops, write):
    calls = [comms(1, "allreduce", 30, 30), comms(2, "allreduce", 20, 20)]
    save(write, [of_rank(0, 2, calls), of_rank(1, 2, calls[:1])])
    outcome = ops("job")
    assert outcome.out == "allreduce float32 30\n"
    assert (
        "left out 1: calls that the trace of rank 1 does not have (25% of the bytes)" in outcome.err
    )


def test_a_folder_of_nccl_logs(ops, write):
    for rank in range(4):
        who = f"node-{rank}:7{rank}:80 [0]"
        start = f"{who} NCCL INFO ncclCommInitRank comm"
        log = f"{start} 0x1 rank {rank} nranks 4 cudaDev 0 commId 0xaa - Init COMPLETE\n"
        log += f"{start} 0x55c1 rank {rank // 2} nranks 2 commId 0xb{rank % 2} - Init COMPLETE\n"
        write(f"job/node-{rank}.7{rank}", log + logged("AllReduce", 5 + rank % 2, who=who))
    assert ops("job", "--rank", "3").out == "allreduce float32 6 group 1,3\n"


def test_step_needs_a_trace_with_steps(ops, collbench):
    ops(logged("AllReduce", 5), "--step", "1", status=2).expect_error("marks no ProfilerStep")
    collbench("ops", "--model", "gpt2", "--step", "1", status=2).expect_error("is for --trace")


def test_an_uneven_all_gather_is_the_broadcasts_that_run(ops, write):
    for rank in range(2):
        parts = [event(2 + root, "nccl:_broadcast_oop", [[3 + root]], ["float"]) for root in (0, 1)]
        gather = comms(1, "all_gather", 3 + rank, 7) | {"dur": 8}
        end = {"name": "nccl:ALLGATHER_coalesced", "ts": 5, "dur": 2}
        write(f"job/{rank}.json", of_rank(rank, 2, [gather, *parts, end, *kernel(6, 1)]))
    calls = json.loads(ops("job", "--format", "json").out)["calls"]["1"]
    assert [(each["collective"], each["count"], each["root"]) for each in calls] == [
        ("broadcast", 3, 0),
        ("broadcast", 4, 1),
    ]


@pytest.mark.parametrize(("given", "got"), [(10, 20), (20, 10), (0, 10), (10, 0)])
def test_a_scatters_count_is_its_shard_either_way_round(ops, given, got):
    assert ops([comms(1, "scatter", given, got)]).out == "scatter float32 10\n"


def test_gloos_messages_and_collectives_are_found_their_subgroup(ops, write):
    for rank in range(4):
        groups = [[0, 1, 2, 3], [rank & 2, rank & 2 | 1], [rank % 2, rank % 2 + 2]]
        message = event(1, "c10d::send" if rank < 2 else "c10d::recv_", [[6]], ["float"])
        message["args"]["Concrete Inputs"] = ["", "", str(1 - rank // 2)]
        trace = of_rank(
            rank, 4, [message, event(2, "c10d::allreduce_", [[7 + rank // 2]], ["float"])]
        )
        trace["distributedInfo"]["pg_config"] = [
            {"pg_name": str(group), "ranks": group} for group in groups
        ]
        write(f"job/{rank}.json", trace)
    assert ops("job", "--rank", "3").out == "recv float32 6 peer 1\nallreduce float32 8 group 2,3\n"


def test_an_unfinished_call_on_gloo_keeps_its_type(ops):
    calls = [event(ts, "c10d::allreduce_", [[[6]]], TENSORS) for ts in (1, 3)]
    work = [event(2, "gloo:all_reduce", [[6]], ["double"]), {"name": "gloo:all_reduce", "ts": 4}]
    assert ops(calls + work).out == "allreduce float64 6\n" * 2


@pytest.mark.parametrize("key", ["splitCount", "childCount"])
def test_split_communicators_of_one_colour_stay_apart(ops, key):
    start = "node-1:70:70 [0] NCCL INFO ncclCommSplit comm"
    log = f"{start} 0x1 rank 0 nranks 8 commId 0xaa - Init COMPLETE\n"
    for size in (2, 4):
        log += f"{start} 0x{size} rank 0 nranks {size} parent 0x1 {key} {size}"
        log += " color 0 - Init COMPLETE\n"
        log += logged("AllReduce", 5, ranks=size).replace("0x55c1", f"0x{size}")
    assert ops(log, "--ranks", "8").out.split()[4::5] == ["0,1", "0,1,2,3"]
