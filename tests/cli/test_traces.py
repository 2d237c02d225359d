"""`collbench ops` on each format of trace."""

import gzip
import json
import math
import pickle

import pytest


def logged(name, count, dtype=7, ranks=2, op=0, root=0, who="node-1:70:70 [0]"):
    return (
        f"{who} NCCL INFO {name}: opCount 1f sendbuff 0x7f00 recvbuff 0x7f80 count {count} "
        f"datatype {dtype} op {op} root {root} comm 0x55c1 [nranks={ranks}] stream 0x55c2\n"
    )


def comms(ts, name, given, got, dtype="Float", **more):
    arguments = {"In msg nelems": given, "Out msg nelems": got, "Group size": 2, "dtype": dtype}
    arguments |= {"Collective name": name} | more
    return {"args": arguments, "cat": "cpu_op", "name": "record_param_comms", "ts": ts}


def event(ts, name, dims, types):
    return {"name": name, "ts": ts, "dur": 0.5, "args": {"Input Dims": dims, "Input type": types}}


def entry(number, name, given, got, dtype="Float", group="0"):
    return {
        "record_id": number,
        "profiling_name": name,
        "process_group": [group, "default_pg"],
        "input_sizes": given,
        "output_sizes": got,
        "input_dtypes": [dtype],
    }


PROFILE = json.dumps({"traceEvents": [comms(1, "allreduce", 5, 5)]})


@pytest.fixture
def ops(collbench, write):
    def list_operations(content, *arguments, status=0):
        return collbench("ops", "--trace", write("trace", content), *arguments, status=status)

    return list_operations


def test_an_nccl_log_gives_one_ranks_calls(ops):
    other = "node-2:70:70 [0]"
    log = (
        "[rank0]: loss 2.5\r"
        + "node-1:70:70 [0] NCCL INFO AllGather: 4096 Bytes -> Algo 1 proto 2 time 28.2\n"
        + "[1,0]<stdout>:" + logged("AllGather", 8, dtype=9)
        + "1: " + logged("AllGather", 9, who=other)
        + "0: " + logged("ReduceScatter", 7, who="node-1:70:93 [0]")
        + logged("AllReduce", 3, who=other)[:70] + " " + logged("AllReduce", 6, dtype=4)
        + logged("Send", 5)
        + logged("Broadcast", 12, dtype=10).split("0 op")[0]
    )  # fmt: skip
    outcome = ops(log)
    assert outcome.out.splitlines() == [
        "allgather bfloat16 8",
        "reducescatter float32 7",
        "allreduce int64 6",
        "send float32 5 peer 0",
    ]
    for note in ["1: lines that are cut", "2: calls of ranks other than"]:
        assert f"left out {note}" in outcome.err
    assert ops(log, "--trace-process", "node-2").out == "allgather float32 9\n"
    ops(log, "--trace-process", "node", status=2).expect_error("no process 'node'.*'node-1:70'")


def test_a_progress_bar_does_not_make_another_rank(ops):
    log = "Starting..." + logged("AllReduce", 1) + logged("AllReduce", 2)
    outcome = ops(log + "loss=0.3" + logged("AllReduce", 3))
    assert outcome.out.split()[2::3] == ["1", "2", "3"]
    assert "left out" not in outcome.err


def test_a_merged_profiler_trace_gives_one_process(ops):
    outcome = ops([comms(1, "allreduce", 5, 5) | {"pid": pid} for pid in (70, 71)])
    assert outcome.out == "allreduce float32 5\n"
    assert "left out 1: calls of other processes" in outcome.err
    assert "(50% of the bytes)" in outcome.err


def test_a_profiler_trace_is_sorted_and_counts_each_call_once(ops):
    events = [
        comms(9.5, "_reduce_scatter_base", 8, 4, "BFloat16"),
        comms(2, "allgather_into_tensor_coalesced", 3, 6, "Half"),
        comms(3, "allreduce", 7, 7) | {"cat": "kernel", "name": "ncclDevKernel"},
        comms(2.5, "allreduce", 7, 7),
        comms(4, "wait", 0, 0),
        comms(5, "all_to_allv", 10, 10, "Long", **{"In split size": "[5, 5]"}),
        comms(6, "all_to_allv", 10, 10, **{"In split size": "[3, 7]"}),
        comms(7, "allreduce", 1, 1, "ComplexFloat"),
        event(2.4, "c10d::allreduce_", [[[7]]], ["TensorList"]),
        event(8, "c10d::broadcast_", [[[7]]], ["TensorList"]),
    ]
    outcome = ops({"traceEvents": events})
    assert outcome.out.splitlines() == [
        "allgather float16 3",
        "allreduce float32 7",
        "alltoall int64 5",
        "alltoallv float32 3/7",
        "allreduce float32 2",
        "reducescatter bfloat16 4",
    ]
    for note in ["`wait`", "calls whose data type"]:
        assert f"left out 1: {note}" in outcome.err


def test_gloo_lists_of_tensors_take_their_type_from_the_back_end(ops):
    events = [
        event(4, "gloo:all_reduce", [[3, 4]], ["c10::BFloat16"]),
        event(3, "gloo:all_reduce", [[3, 4]], ["float"]),
        event(1, "c10d::allreduce_", [[[3, 4]], []], ["TensorList", ""]),
        event(2, "c10d::allreduce_coalesced_", [[[3, 4], []], []], ["TensorList", ""]),
        event(5, "c10d::_reduce_scatter_base_", [[4], [8], []], ["long int", "long int", ""]),
        event(6, "gloo:all_reduce", [[8]], ["long int"]),
        event(7, "c10d::allgather_", [[], [[2]]], ["", "TensorList"]),
        event(8, "gloo:all_gather", [[2]], ["double"]),
    ]
    assert ops(events).out.splitlines() == [
        "allreduce float32 12",
        "allreduce bfloat16 13",
        "reducescatter int64 4",
        "allgather float64 2",
    ]


def test_a_flight_recorder_and_groups_of_two_sizes(ops):
    dump = {
        "entries": [
            entry(7, "nccl:_all_gather_base", [[3]], [[24]], "BFloat16"),
            entry(8, "nccl:all_reduce", [[3, 4], []], [[3, 4], []], group="1"),
            entry(9, "nccl:send 0->1", [[3]], [[3]]),
            entry(10, "nccl:all_reduce_barrier", [[1]], [[1]]),
        ],
        "pg_config": {"0": {"ranks": str(list(range(8)))}, "1": {"ranks": "[0, 1]"}},
    }
    outcome = ops(dump)
    assert outcome.out == "allgather bfloat16 3\nallreduce float32 13\nsend float32 3 peer 1\n"
    for note in ["dropped its first 7", "1: barriers"]:
        assert note in outcome.err
    outcome = ops(dump, "--ranks", "4")
    assert outcome.out.splitlines()[:2] == [
        "allgather bfloat16 3",
        "allreduce float32 13 group 0,1",
    ]
    assert "from 8 ranks and this run has 4" in outcome.err


def test_infinity_nan_and_broken_kernel_names_do_not_spoil_a_trace(ops):
    events = [comms(1, "allreduce", 5, 5, rate=math.inf), comms(2, "allreduce", math.nan, 1)]
    text = json.dumps({"lowest": -math.inf, "traceEvents": [*events, {"name": "?"}]})
    outcome = ops(text.encode().replace(b"?", b"\xff\xc3"))
    assert outcome.out == "allreduce float32 5\n"
    assert "left out 1: calls whose sizes are missing or not whole numbers" in outcome.err


@pytest.mark.parametrize("text", [PROFILE, logged("AllReduce", 5)], ids=["json", "log"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(
            ("\ufeff" + "\u00e9\n" * 10**6 * (text[0] != "{") + text).encode("utf-16-be")
        ),
        lambda text: ("\n" + text).replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(" ", " " * 3_000_000, 1)
        if text[0] == "{"
        else "x\n" * 10**6 + text,
    ],
)
def test_traces_as_people_save_them(ops, text, save):
    assert ops(save(text)).out == "allreduce float32 5\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (gzip.compress(b""), "empty"),
        (PROFILE[:-5], "truncated"),
        (gzip.compress(PROFILE.encode())[:-12], "gzip data is truncated"),
        (PROFILE.replace(",", ";", 1), "not valid JSON at byte"),
        ('{"traceEvents": ' + "[" * 100_000, "nested past the limit of 64"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (pickle.dumps({"entries": []}), "pickle.*_dump_nccl_trace_json"),
        (gzip.compress(b'{"a": "' + b"x" * 20_000_000), "limit of 16 MiB"),
        ({"model_type": "llama"}, "neither the traceEvents"),
        ({"traceEvents": []}, "no collective"),
        ([{"name": "c10d::allreduce_"}], "record_shapes=True"),
        ("a:1:1 [0] NCCL INFO Connected all rings\n", "NCCL_DEBUG_SUBSYS=COLL"),
        (logged("AllReduce", 2**60), "limit of 2\\^53"),
        ("loss 2.5\n", "no NCCL debug log"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_bad_traces_are_named_with_the_cause(ops, content, cause):
    ops(content, status=2).expect_error(f"cannot read 'trace': .*{cause}")


def test_a_trace_has_at_most_a_million_operations(ops):
    line = b"a:1:1 [0] NCCL INFO AllGather: opCount 0 count 1 datatype 7 \n"
    ops(gzip.compress(line * 1_000_001, 1), status=2).expect_error("limit of 1000000 operations")


def test_a_replay_says_how_it_differs(bench, write):
    log = logged("Broadcast", 9, 4, ranks=8, root=5) + logged("AllGather", 16, ranks=8) * 2
    outcome = bench("--trace", write("job.log", log + logged("Recv", 1)), collective="step")
    (row,) = outcome.rows
    assert row["name"] == "step/job/mixed/trace/ranks:2"
    assert (row["collectives"], row["bytes"]) == (4, 72 + 2 * 128 + 4)
    assert row["busbw_GBps"] == pytest.approx((72 + 128 + 4) / row["real_time"] / 1e3)
    notes = "\n".join(outcome.file["collbench"]["notes"])
    for note in ["from 8 ranks and this run has 2", "modulo 2", "sends and receives are mirrored"]:
        assert note in notes
        assert note in outcome.err
