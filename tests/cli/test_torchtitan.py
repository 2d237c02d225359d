"""torchtitan's steps, beyond what test_recorded_steps.py compares call for call."""

import gzip
import json
import random

import pytest
from conftest import SOURCE

INTERLEAVED = sorted((SOURCE / "tests/fixtures/steps/early_receives").glob("*.json.gz"))
LLAMA = {
    "model_type": "llama",
    "hidden_size": 96,
    "intermediate_size": 120,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "num_key_value_heads": 4,
    "vocab_size": 101,
}
MIXTRAL = LLAMA | {"model_type": "mixtral", "num_local_experts": 8, "num_experts_per_tok": 2}
QWEN = LLAMA | {"model_type": "qwen3", "head_dim": 8}
GPT_OSS = MIXTRAL | {"model_type": "gpt_oss", "head_dim": 8}
DEEPSEEK = LLAMA | {
    "model_type": "deepseek_v3",
    "num_key_value_heads": 12,
    "n_routed_experts": 8,
    "n_shared_experts": 1,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": 24,
    "first_k_dense_replace": 1,
    "q_lora_rank": 20,
    "kv_lora_rank": 16,
    "qk_nope_head_dim": 8,
    "qk_rope_head_dim": 4,
    "v_head_dim": 8,
}


@pytest.fixture
def ops(collbench, write):
    def list_calls(config, options, status=0):
        given = options.split()
        given += [] if "--framework" in given else ["--framework", "torchtitan"]
        given += [] if "--seq-len" in given else ["--seq-len", "48"]
        model = write("config.json", config)
        return collbench("ops", "--model", model, *given, "--format", "json", status=status)

    return list_calls


def calls_of(outcome):
    return {
        rank: [
            [c["collective"], c["dtype"], c["count"], c.get("group", c.get("peer"))] for c in own
        ]
        for rank, own in json.loads(outcome.out)["calls"].items()
    }


@pytest.mark.parametrize("path", INTERLEAVED, ids=lambda path: path.name.removesuffix(".json.gz"))
def test_interleaving_differs_from_recordings_only_in_where_receives_are_posted(ops, path):
    def receives_apart(calls):
        return [c for c in calls if c[0] != "recv"], sorted(c for c in calls if c[0] == "recv")

    step = json.loads(gzip.decompress(path.read_bytes()))
    outcome = ops(step["config"], step["options"])
    assert "receives earlier than here" in outcome.err
    listed = calls_of(outcome)
    assert listed.keys() == step["calls"].keys()
    for rank, calls in step["calls"].items():
        assert receives_apart(listed[rank]) == receives_apart(calls), f"rank {rank}"


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        (LLAMA, "--tp 5", "the 12 heads; use --tp 4"),
        (LLAMA, "--tp 3", "the 4 key-value heads; use --tp 2 or 4"),
        (LLAMA | {"intermediate_size": 122}, "--tp 4", "122 columns of the MLP; use --tp 2"),
        (LLAMA | {"vocab_size": 5}, "--tp 4", "none of the vocabulary of 5; use --tp 2"),
        (LLAMA, "--cp 5", "times 2 does not divide the 48 tokens .*; use --cp 4 or 6"),
        (LLAMA, "--tp 4 --cp 4", "--tp 4 times 8 does not divide the 48 tokens .*; use --tp 2"),
        (LLAMA, "--fsdp 2 --seq-len 47", "an even --seq-len"),
        (LLAMA, "--pp 5", "the 12 layers; use --pp 4 or 6, or --uneven-stages"),
        (LLAMA, "--pp 4 --microbatches 3", "cannot fill a pipeline .*; use 4 or more"),
        (LLAMA, "--pp 2 --virtual-stages 2 --microbatches 5", "2 rounds.*; use 4 or 6"),
        (LLAMA, "--dp 2 --tp 2", "without sharding, .*; use --fsdp 2"),
        (LLAMA, "--fsdp 2 --ep 2", "no experts; drop --ep"),
        (LLAMA, "--fsdp 2 --dtype float16", "use --dtype bfloat16 or float32"),
        (MIXTRAL, "--fsdp 12 --ep 3", "the 8 experts; use --ep 2 or 4"),
        (MIXTRAL, "--fsdp 2 --dp 2 --ep 4", "the 2 ranks of --fsdp x --cp x --tp; use --ep 2"),
        (MIXTRAL, "--fsdp 10 --ep 2", "5 ranks that share an expert .*; use --fsdp"),
        (MIXTRAL, "--tp 2 --ep 2", "only with sharding; add --fsdp"),
        (QWEN, "--pp 2", "no pipeline for its qwen3 model; .*--framework megatron"),
        (QWEN, "--tp 2 --cp 2", "--tp and --cp together"),
        (GPT_OSS, "--cp 2", "no context parallelism"),
        (GPT_OSS, "--dp 2", "not modelled; add --fsdp"),
    ],
)
def test_a_job_that_torchtitan_cannot_run_is_refused(ops, config, options, message):
    ops(config, options, status=2).expect_error(message)


def test_sequence_parallelism_is_always_on(ops):
    assert calls_of(ops(LLAMA, "--tp 2 --sequence-parallel")) == calls_of(ops(LLAMA, "--tp 2"))


def test_another_family_is_told_which_model_it_follows(ops):
    assert "those of its llama4 model" in ops(MIXTRAL, "--fsdp 2").err
    assert "those of its" not in ops(LLAMA, "--fsdp 2").err
    assert "does not tie" in ops(LLAMA | {"tie_word_embeddings": True}, "--fsdp 2").err


def test_skew_sends_one_rank_more_tokens_and_gets_them_back(ops):
    routed = [
        [call[2] for call in own if call[:2] == ["alltoallv", "bfloat16"]]
        for own in calls_of(ops(MIXTRAL, "--fsdp 4 --ep 4 --skew 2")).values()
    ]
    dispatch, combine = ([own[number] for own in routed] for number in (0, 1))
    mean = 48 * 2 * 96
    assert [sum(row) for row in dispatch] == [mean] * 4
    assert combine == [list(column) for column in zip(*dispatch, strict=True)]
    assert max(sum(row) for row in combine) == 2 * mean


@pytest.mark.parametrize("seed", range(25))
def test_the_ranks_of_a_random_job_agree_and_cannot_deadlock(ops, collbench, write, seed):
    pick = random.Random(seed).choice
    config = pick([LLAMA, MIXTRAL, DEEPSEEK])
    pp, tp = pick([1, 2, 3, 4]), pick([1, 2])
    cp, fsdp, dp = pick([(1, 2, 1), (2, 1, 1), (1, 2, 2), (3, 2, 1)])
    ep = 1 if config is LLAMA else pick([1, 2, 2 * tp])
    options = (
        f"--pp {pp} --tp {tp} --cp {cp} --fsdp {fsdp} --dp {dp} --ep {ep} --skew {pick([1, ep])} "
        f"--virtual-stages {pick([1, 12 // pp]) if pp > 1 else 1} "
        f"--microbatches {pick([pp, 2 * pp - 1, 2 * pp])} --recompute {pick(['none', 'full'])}"
    )
    step = ops(config, options)
    assert len(calls_of(step)) == pp * tp * cp * fsdp * dp
    collbench("ops", "--trace", write("step.json", step.out))
