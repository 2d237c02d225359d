"""`collbench plan`, and `predict` of a parallel step, on made-up sweeps with known times."""

import json
import math
import shlex

import pytest
from made_up import TINY_LLAMA, TINY_MIXTRAL, result

KINDS = ("tp", "pp", "dp", "cp", "ep", "fsdp")
ALL = ("allgather", "reducescatter", "allreduce", "alltoall", "sendrecv")
LLAMA_8B = "--model llama3-8b --gpus 16 --seq-len 4096 --global-batch 32 --tflops 400"


def sweeps(write, nodes=2, for_node=8, collectives=ALL, inside=300e3, across=40e3, start_up=10):
    """A call takes its start-up time, and then its bytes at a rate in bytes a microsecond."""
    ranks = nodes * for_node
    places = [{"rank": rank, "host": f"n{rank // for_node}"} for rank in range(ranks)]
    shapes = {"": ([range(ranks)], across if nodes > 1 else inside)}
    if nodes > 1 and for_node > 1:
        shapes["node"] = [range(n * for_node, (n + 1) * for_node) for n in range(nodes)], inside
        shapes["rail"] = [range(r, ranks, for_node) for r in range(for_node)], across / for_node
    for groups, (members, rate) in shapes.items():
        size = len(members[0])
        setting = f"/groups:{groups}/job_ranks:{ranks}" if groups else ""
        for collective in collectives:
            file = result({}, ranks=places, groups=[list(each) for each in members])
            for count in (1 << power for power in range(10, 38, 3)):
                name = f"{collective}/{count}/uint8/grouped/out_of_place/ranks:{size}{setting}"
                one = result({f"{name}/timing:pipelined": start_up + count / rate}, size=count)
                file["benchmarks"] += one["benchmarks"]
                file["collbench"]["cases"] += one["collbench"]["cases"]
            write(f"sweeps/{collective}-{groups}.json", file)
    return "sweeps"


@pytest.fixture
def plan(collbench):
    def run_plan(options, memory="80G"):
        arguments = ["plan", "sweeps", *options.split(), "--gpu-memory", memory, "--format", "json"]
        return json.loads(collbench(*arguments).out)

    return run_plan


def degrees(layout):
    return {kind: layout[kind] for kind in KINDS if layout[kind] > 1}


def test_layouts_are_ranked_and_their_parts_add_up(write, plan):
    sweeps(write)
    layouts = plan(LLAMA_8B)["layouts"]
    assert {each["framework"] for each in layouts} == {"megatron", "torchtitan"}
    assert [each["step_us"] for each in layouts] == sorted(each["step_us"] for each in layouts)
    for each in layouts:
        assert math.prod(degrees(each).values()) == 16
        assert each["dp"] * each["fsdp"] * each["micro_batch"] * each["microbatches"] == 32
        assert each["memory_bytes"] <= 0.9 * (80 << 30)
        parts = each["compute_us"] + each["bubble_us"] + each["exposed_us"]
        assert each["step_low_us"] <= each["step_us"] == pytest.approx(parts)
        assert sum(each["exposed_by_kind_us"].values()) == pytest.approx(each["exposed_us"])
        assert (each["bubble_us"] > 0) == (each["pp"] > 1)


def test_compute_is_six_operations_for_a_weight_and_a_token(write, plan):
    sweeps(write)
    layouts = plan(LLAMA_8B)["layouts"]
    plain = next(each for each in layouts if each["pp"] == 1 and each["recompute"] == "none")
    weights = 8_030_261_248 - 128_256 * 4096 - 65 * 4096  # Without the embedding and the norms.
    attention = 32 * 4096 * 4096  # For a token: half the sequence, for keys and for values.
    assert plain["compute_us"] == pytest.approx(6 * (weights + attention) * 4096 * 32 / 16 / 400e6)


def test_the_bubble_of_even_stages_is_the_textbook_one(write, plan):
    sweeps(write, nodes=1, for_node=4)
    model = write("m.json", TINY_LLAMA | {"vocab_size": 1, "num_hidden_layers": 8})
    job = f"--model {model} --gpus 4 --seq-len 64 --global-batch 6 --tflops 1e-4"
    deep = next(each for each in plan(f"{job} --framework megatron")["layouts"] if each["pp"] == 4)
    stages = deep["microbatches"] * deep["virtual_stages"]
    assert deep["bubble_us"] == pytest.approx(deep["compute_us"] * 3 / stages, rel=2e-3)


def test_a_slow_network_puts_the_pipeline_across_the_nodes(write, plan):
    sweeps(write, across=400)
    assert plan(LLAMA_8B)["layouts"][0]["pp"] > 1
    sweeps(write, inside=3e6, across=3e6, start_up=0.1)
    assert plan(LLAMA_8B)["layouts"][0]["pp"] == 1


def test_layouts_that_do_not_fit_are_counted(write, plan, collbench):
    sweeps(write)
    roomy, tight = plan(LLAMA_8B, "1000G"), plan(LLAMA_8B, "24G")
    assert roomy["left_out"] == {"memory": 0, "missing_sweep": 0}
    assert 0 < tight["left_out"]["memory"] == len(roomy["layouts"]) - len(tight["layouts"])
    refused = collbench("plan", "sweeps", *LLAMA_8B.split(), "--gpu-memory", "1G", status=2)
    refused.expect_error("none of the .* fits .* the smallest needs .* GiB")


def test_memory_and_flags_of_plain_sharding(write, plan):
    sweeps(write)
    layouts = plan(LLAMA_8B.replace("4096", "2"), "1000G")["layouts"]
    weights = 8_030_261_248
    by_degrees = {(each["framework"], each["dp"], each["fsdp"]): each for each in layouts}
    megatron, titan = by_degrees["megatron", 16, 1], by_degrees["torchtitan", 1, 16]
    assert megatron["memory_bytes"] == pytest.approx(weights * (2 + 4 + 12 / 16), rel=1e-3)
    assert "--use-distributed-optimizer" in megatron["flags"].split()
    assert "--global-batch-size 32" in megatron["flags"]
    # The largest unit is the output: two gathered copies, its gradients, and those in float32.
    unit = 128_256 * 4096 * (2 * 2 + 2 + 4)
    assert titan["memory_bytes"] == pytest.approx(weights * 16 / 16 + unit, rel=1e-2)
    assert "--parallelism.data_parallel_shard_degree 16" in titan["flags"]


def test_a_missing_sweep_is_named(write, plan, collbench):
    sweeps(write, collectives=ALL[:3])
    answer = plan(LLAMA_8B.replace("llama3-8b", "mixtral-8x7b"), "200G")
    assert answer["left_out"]["missing_sweep"] > 0
    assert any(line.startswith("bench_alltoall") for line in answer["missing_sweeps"])
    # Inside a node, another collective stands in for the all-to-all.
    experts = [x for x in answer["layouts"] if x["framework"] == "megatron" and x["ep"] > 1]
    assert max(each["tp"] * each["ep"] for each in experts) == 8


def test_one_node_says_nothing_of_the_network(write, collbench):
    sweeps(write, nodes=1)
    refused = collbench("plan", "sweeps", *LLAMA_8B.split(), "--gpu-memory", "80G", status=2)
    refused.expect_error("the sweeps can time none.* bench_.* nodes")


def test_uneven_stages_are_offered_and_then_tried(write, plan):
    sweeps(write)
    model = write("m.json", TINY_LLAMA | {"num_hidden_layers": 7})
    job = LLAMA_8B.replace("llama3-8b", model)
    even = plan(job)
    assert {each["pp"] for each in even["layouts"]} == {1}
    assert any("--uneven-stages" in line for line in even["assumptions"])
    assert {each["pp"] for each in plan(f"{job} --uneven-stages")["layouts"]} >= {1, 2, 4}


def test_the_confirming_lines_run_and_predict_agrees(write, plan, bench, collbench):
    sweeps(write, nodes=2, for_node=2)
    write("my model.json", TINY_MIXTRAL)
    job = shlex.split("--model 'my model.json' --gpus 4 --seq-len 32 --global-batch 4 --tflops 0.1")
    table = collbench("plan", "sweeps", *job, "--gpu-memory", "1G", "-o", "plan.json")
    layouts = json.loads((table.path.parent / "plan.json").read_text())["layouts"]
    assert table.out.count("confirm: ") == 3 and "It assumes:" in table.out
    for each in layouts[:3]:
        assert each["confirm"] in table.out and each["flags"] in table.out
        words = shlex.split(each["confirm"])
        assert words[:4] == ["mpirun", "-np", "4", "bench_step"]
        (measured,) = bench(*words[4:], "-n", "1", collective="step", ranks=4).rows
        predicted = collbench("predict", "sweeps", *words[4:-2], "--format", "json")
        (row,) = json.loads(predicted.out)["benchmarks"]
        assert row["real_time"] == pytest.approx(each["comm_us"])
        assert (row["collectives"], row["bytes"]) == (measured["collectives"], measured["bytes"])


def test_a_confirming_line_stays_within_the_limit_on_calls(write, plan, collbench):
    sweeps(write, nodes=2, for_node=2)
    model = write("m.json", TINY_LLAMA | {"num_hidden_layers": 64})
    job = f"--model {model} --gpus 4 --seq-len 32 --global-batch 8190 --tflops 400"
    layouts = plan(f"{job} --framework megatron")["layouts"]
    cut = [each for each in layouts if "limited to 1000000 calls" in each["confirm"]]
    assert 0 < len(cut) < len(layouts)
    words = shlex.split(cut[0]["confirm"], comments=True)[4:-2]
    place = words.index("--microbatches") + 1
    assert f"# {words[place]} of the {cut[0]['microbatches']} microbatches" in cut[0]["confirm"]
    predicted = collbench("predict", "sweeps", *words, "--format", "json")
    (row,) = json.loads(predicted.out)["benchmarks"]
    assert row["collectives"] <= 1_000_000
    share = int(words[place]) / cut[0]["microbatches"]
    assert row["real_time"] == pytest.approx(share * cut[0]["comm_us"], rel=0.01)


def test_a_predicted_pipeline_waits_for_its_stages(write, collbench):
    sweeps(write, nodes=4, for_node=1, across=1e12, start_up=100)
    options = f"--model {write('m.json', TINY_LLAMA)} --pp 4 --microbatches 1 --format json"
    (row,) = json.loads(collbench("predict", "sweeps", *options.split()).out)["benchmarks"]
    # One message passes three links each way, and a middle stage takes part in four of them.
    assert (row["real_time"], row["pp_us"]) == pytest.approx((600, 400), rel=1e-3)


def test_a_group_that_straddles_two_nodes_sets_the_time(write, collbench):
    sweeps(write, for_node=6, inside=1e6, across=1e3)

    def tensor_us(tp):
        options = f"--model {write('m.json', TINY_LLAMA)} --tp {tp} --dp {12 // tp} --format json"
        (row,) = json.loads(collbench("predict", "sweeps", *options.split()).out)["benchmarks"]
        return row["tp_us"]

    assert tensor_us(4) > 10 * tensor_us(2)


def test_skew_costs_time_and_memory(write, plan):
    sweeps(write)
    job = LLAMA_8B.replace("llama3-8b", "mixtral-8x7b") + " --framework megatron"
    wanted = {"dp": 16, "ep": 8}
    even, skewed = (
        next(x for x in plan(f"{job} --skew {f}", "999G")["layouts"] if degrees(x) == wanted)
        for f in (1, 2)
    )
    assert skewed["compute_us"] > 1.5 * even["compute_us"]
    assert skewed["memory_bytes"] > even["memory_bytes"] and skewed["comm_us"] > even["comm_us"]


def test_the_report_draws_the_plan(write, collbench):
    sweeps(write)
    outcome = collbench("plan", "sweeps", *LLAMA_8B.split(), "--gpu-memory=80G", "-o", "plan.json")
    collbench("report", "sweeps", "plan.json", "-o", "page.html")
    page = (outcome.path.parent / "page.html").read_text()
    assert "Parallel layouts" in page and "llama3-8b on 16 GPUs" in page
    assert "exposed in tp" in page and "Training steps" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model llama3-8b", "add --gpus, --seq-len, --global-batch, --tflops"),
        (LLAMA_8B.replace("400", "0"), "no rate that a GPU sustains"),
        (LLAMA_8B.replace("16", "37"), "no degrees divide 37 GPUs"),
        (LLAMA_8B.replace("llama3-8b", "resnet50"), "--shard"),
        (f"{LLAMA_8B} --framework vllm", "megatron, torchtitan"),
        (f"{LLAMA_8B} -d int8", "bfloat16"),
        (f"{LLAMA_8B} --skew 0.5", "give 1 or more"),
    ],
)
def test_refusals(write, collbench, options, message):
    arguments = ["plan", sweeps(write), *options.split(), "--gpu-memory", "80G"]
    collbench(*arguments, status=2).expect_error(message)
