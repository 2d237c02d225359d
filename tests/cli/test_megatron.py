"""What the recordings of Megatron do not cover: refusals, skew, context parallelism, any job."""

import json
import random

import pytest

LLAMA = {
    "model_type": "llama",
    "hidden_size": 48,
    "intermediate_size": 120,
    "num_hidden_layers": 12,
    "num_attention_heads": 24,
    "num_key_value_heads": 4,
    "head_dim": 6,
    "vocab_size": 101,
    "torch_dtype": "bfloat16",
}
MIXTRAL = LLAMA | {"model_type": "mixtral", "num_local_experts": 12, "num_experts_per_tok": 2}
GPT_OSS = MIXTRAL | {"model_type": "gpt_oss"}
GPT2 = {
    "model_type": "gpt2",
    "vocab_size": 101,
    "n_embd": 48,
    "n_head": 4,
    "n_layer": 12,
    "n_positions": 48,
}
DEEPSEEK = LLAMA | {
    "model_type": "deepseek_v3",
    "num_key_value_heads": 24,
    "q_lora_rank": 14,
    "kv_lora_rank": 10,
    "qk_rope_head_dim": 2,
    "qk_nope_head_dim": 4,
    "v_head_dim": 5,
    "n_routed_experts": 12,
    "num_experts_per_tok": 3,
    "moe_intermediate_size": 16,
    "n_shared_experts": 1,
    "first_k_dense_replace": 2,
}


@pytest.fixture
def ops(collbench, write):
    def list_step(config, options, status=0):
        length = [] if "--seq-len" in options else ["--seq-len", "48"]
        command = ["ops", "--model", write("config.json", config), "--framework", "megatron"]
        return collbench(*command, *length, *options.split(), "--format", "json", status=status)

    return list_step


def calls_of(outcome, rank, kind):
    calls = json.loads(outcome.out)["calls"][str(rank)]
    return [
        (call["collective"], call["count"], call.get("group", call.get("peer")))
        for call in calls
        if call["kind"] == kind
    ]


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        (LLAMA, "--tp 5", "--tp 5 does not divide the 24 heads; use --tp 4 or 8"),
        (LLAMA, "--tp 3", "the 4 key-value heads; use --tp 2 or 4"),
        (LLAMA | {"head_dim": 2}, "--tp 12", "the 64 outputs of the query.*; use --tp 8$"),
        (LLAMA | {"intermediate_size": 50}, "--tp 4", "50 inner units of an MLP; use --tp 2$"),
        (DEEPSEEK, "--tp 3 --sequence-parallel", "16 inner units of an expert; use --tp 2 or 4"),
        (LLAMA, "--tp 4 --sequence-parallel --seq-len 6", "6 tokens of a sequence; use --tp 2$"),
        (LLAMA, "--tp 4 --cp 8 --sequence-parallel", "6 tokens that --cp leaves.*; use --tp 2$"),
        (LLAMA, "--cp 16", "--cp 16 times 2 does not divide the 48 tokens.*; use --cp 12 or 24"),
        (LLAMA, "--pp 5", "the 12 layers; use --pp 4 or 6, or --uneven-stages"),
        (LLAMA, "--pp 4 --virtual-stages 2", "--pp 4 times 2 does not .*; use --pp 3 or 6"),
        (LLAMA, "--virtual-stages 2", "add --pp"),
        (LLAMA, "--pp 3 --virtual-stages 2 --microbatches 7", "use --microbatches 6 or 9"),
        (LLAMA, "--pp 3 --virtual-stages 2 --microbatches 2", "use --microbatches 3$"),
        (LLAMA, "--dp 2 --ep 2", "no experts; drop --ep"),
        (MIXTRAL, "--dp 60 --ep 5", "the 12 experts; use --ep 4 or 6"),
        (MIXTRAL, "--dp 3 --cp 2 --ep 4", "the 6 ranks of --dp x --cp.*; use --ep 3 or 6"),
        (MIXTRAL, "--tp 2", "needs --sequence-parallel"),
        (GPT_OSS, "--tp 2 --sequence-parallel", "experts that have biases; use --tp 1$"),
        (GPT_OSS, "--cp 2", "no attention sinks; use --cp 1$"),
        (GPT2, "--dp 2 --seq-len 49", "use --seq-len 48 or less"),
        (LLAMA, "--fsdp 2", "use --dp with --distributed-optimizer"),
        (LLAMA, "--dp 2 -d float64", "no activations of float64"),
    ],
)
def test_jobs_that_megatron_refuses(ops, config, options, message):
    ops(config, options, status=2).expect_error(message)


def test_sequence_parallelism_changes_nothing_without_tensor_parallelism(ops):
    plain, split = (ops(MIXTRAL, f"--pp 2 --dp 2 {more}") for more in ("", "--sequence-parallel"))
    assert json.loads(plain.out)["calls"] == json.loads(split.out)["calls"]


def test_skew_is_undone_by_the_combine_and_sizes_the_experts_gathers(ops):
    one_layer = MIXTRAL | {"num_hidden_layers": 1}
    step = ops(one_layer, "--tp 2 --sequence-parallel --dp 3 --ep 3 --skew 2")
    # Each rank routes 24 tokens twice, and the first place gets two thirds of them.
    for rank, received in ((1, 32), (3, 8), (5, 8)):
        out, back = [32, 8, 8], [received] * 3
        tokens_out, tokens_back = ([48 * rows for rows in each] for each in (out, back))
        sent = [count for name, count, _ in calls_of(step, rank, "ep") if name == "alltoallv"]
        assert sent == [tokens_out, out, tokens_back, tokens_out, back, tokens_back]
        rows = 3 * received
        around_experts = [call[:2] for call in calls_of(step, rank, "tp")[4:7]]
        assert around_experts == [
            ("allgather", 48 * rows),
            ("allgather", rows),
            ("reducescatter", 48 * rows),
        ]


def test_keys_and_values_go_round_the_ring_and_back_with_their_gradients(ops):
    step = ops(LLAMA | {"num_hidden_layers": 1}, "--tp 2 --cp 4 --dp 2")
    block = 12 * 2 * (6 + 6)  # A rank's tokens, its key-value heads, a key and a value.
    forward = [("send", block, 11), ("recv", block, 15)] * 3
    backward = [
        call
        for count in (block, 2 * block, 2 * block, block)
        for call in (("send", count, 15), ("recv", count, 11))
    ]
    assert calls_of(step, 9, "cp") == forward + backward
    assert calls_of(step, 11, "cp")[:2] == [("recv", block, 9), ("send", block, 13)]
    assert calls_of(step, 9, "tp")[0] == ("allreduce", 12 * 48, [8, 9])
    assert [group for _, _, group in calls_of(step, 9, "dp")] == [list(range(1, 16, 2))]
    assert "was not recorded" in step.err


def test_experts_are_placed_among_the_ranks_of_context_parallelism(ops):
    step = ops(DEEPSEEK, "--cp 2 --dp 2 --ep 2")
    assert calls_of(step, 1, "cp")[0] == ("recv", 24 * 24 * (6 + 5), 0)
    assert ("allreduce", 12, [0, 1]) in calls_of(step, 1, "cp")
    assert calls_of(step, 1, "ep")[0] == ("allgather", 12, [0, 1])
    assert [group for _, _, group in calls_of(step, 1, "dp")] == [[0, 1, 2, 3], [1, 3]]


def random_job(choose):
    config = choose([LLAMA, LLAMA | {"tie_word_embeddings": True}, GPT2, MIXTRAL, DEEPSEEK])
    has_experts = "num_experts_per_tok" in config
    pp, dp, cp = choose([1, 2, 3, 4]), choose([1, 2, 3]), choose([1, 1, 2, 3])
    chunks = choose([1, 12 // pp, 2 if pp < 4 else 3]) if pp > 1 else 1
    microbatches = pp * choose([1, 2]) if chunks > 1 else choose([1, 2, 5])
    ep = choose([dp, cp]) if has_experts else 1
    options = f"--tp {choose([1, 2])} --pp {pp} --dp {dp} --cp {cp} --ep {ep}"
    options += f" --virtual-stages {chunks} --microbatches {microbatches}"
    options += f" --skew {choose([1, (1 + ep) / 2, ep])}"
    options += " --sequence-parallel" * (has_experts or choose([0, 1]))
    options += choose(["", " --distributed-optimizer"]) + choose(["", " --recompute full"])
    return config, options + choose(["", " --overlap-grad-reduce --bucket-size 40K"])


@pytest.mark.parametrize("seed", range(24))
def test_the_ranks_of_any_job_agree_and_do_not_deadlock(ops, collbench, write, seed):
    config, options = random_job(random.Random(seed).choice)
    step = ops(config, options).out
    assert collbench("ops", "--trace", write("step.json", step)).out, options
