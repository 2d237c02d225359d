"""DeepSeek-V3, gpt-oss and Llama 4, and the models that a parallel step is derived from.

The names, shapes and totals are those of transformers 5.27 on the meta device.
"""

import pytest
from test_models import LLAMA, safetensors

SMALL = {
    "hidden_size": 16,
    "intermediate_size": 10,
    "num_hidden_layers": 4,
    "num_attention_heads": 8,
    "vocab_size": 7,
}
DEEPSEEK = SMALL | {
    "model_type": "deepseek_v3",
    "num_key_value_heads": 8,
    "q_lora_rank": 11,
    "kv_lora_rank": 13,
    "qk_nope_head_dim": 6,
    "qk_rope_head_dim": 4,
    "v_head_dim": 9,
    "n_routed_experts": 2,
    "moe_intermediate_size": 5,
    "n_shared_experts": 3,
    "first_k_dense_replace": 1,
}
STACKED = SMALL | {"num_key_value_heads": 2, "head_dim": 6, "num_local_experts": 3}
GPT_OSS = STACKED | {"model_type": "gpt_oss"}
LLAMA4 = STACKED | {"model_type": "llama4_text", "intermediate_size_mlp": 14}
GPT_OSS_120B = {
    "hidden_size": 2880,
    "intermediate_size": 2880,
    "num_hidden_layers": 36,
    "num_attention_heads": 64,
    "num_key_value_heads": 8,
    "head_dim": 64,
    "num_local_experts": 128,
    "vocab_size": 201088,
}
LLAMA4_SCOUT = {
    "hidden_size": 5120,
    "intermediate_size": 8192,
    "num_hidden_layers": 48,
    "num_attention_heads": 40,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "num_local_experts": 16,
    "vocab_size": 202048,
}
GPT2 = {"model_type": "gpt2", "n_embd": 8, "n_layer": 1, "n_positions": 3, "vocab_size": 5}


def without(config, *keys):
    return {key: value for key, value in config.items() if key not in keys}


@pytest.fixture
def layout(collbench, write):
    def run_layout(config, status=0):
        return collbench("layout", "--model", write("c.json", config), status=status)

    return run_layout


@pytest.mark.parametrize(
    ("config", "block"),
    [
        (
            DEEPSEEK,
            """self_attn.q_a_proj.weight 11x16  self_attn.q_a_layernorm.weight 11
            self_attn.q_b_proj.weight 80x11  self_attn.kv_a_proj_with_mqa.weight 17x16
            self_attn.kv_a_layernorm.weight 13  self_attn.kv_b_proj.weight 120x13
            self_attn.o_proj.weight 16x72
            mlp.experts.0.gate_proj.weight 5x16  mlp.experts.0.up_proj.weight 5x16
            mlp.experts.0.down_proj.weight 16x5  mlp.experts.1.gate_proj.weight 5x16
            mlp.experts.1.up_proj.weight 5x16  mlp.experts.1.down_proj.weight 16x5
            mlp.gate.weight 2x16  mlp.shared_experts.gate_proj.weight 15x16
            mlp.shared_experts.up_proj.weight 15x16  mlp.shared_experts.down_proj.weight 16x15""",
        ),
        (
            GPT_OSS,
            """self_attn.sinks 8  self_attn.q_proj.weight 48x16  self_attn.q_proj.bias 48
            self_attn.k_proj.weight 12x16  self_attn.k_proj.bias 12
            self_attn.v_proj.weight 12x16  self_attn.v_proj.bias 12
            self_attn.o_proj.weight 16x48  self_attn.o_proj.bias 16
            mlp.router.weight 3x16  mlp.router.bias 3
            mlp.experts.gate_up_proj 3x16x20  mlp.experts.gate_up_proj_bias 3x20
            mlp.experts.down_proj 3x10x16  mlp.experts.down_proj_bias 3x16""",
        ),
        (
            LLAMA4,
            """self_attn.q_proj.weight 48x16  self_attn.k_proj.weight 12x16
            self_attn.v_proj.weight 12x16  self_attn.o_proj.weight 16x48
            feed_forward.experts.gate_up_proj 3x16x20  feed_forward.experts.down_proj 3x10x16
            feed_forward.router.weight 3x16  feed_forward.shared_expert.gate_proj.weight 10x16
            feed_forward.shared_expert.up_proj.weight 10x16
            feed_forward.shared_expert.down_proj.weight 16x10""",
        ),
    ],
    ids=["deepseek_v3", "gpt_oss", "llama4"],
)
def test_the_tensors_of_a_block_with_experts(layout, config, block):
    lines = layout(config).out.split("  model.layers.3.")[1:]
    norms = "input_layernorm.weight 16  post_attention_layernorm.weight 16"
    assert [word for line in lines for word in line.split()[:2]] == f"{block} {norms}".split()


@pytest.mark.parametrize(
    ("config", "parameters"),
    [
        (DEEPSEEK, 20_800),
        (DEEPSEEK | {"q_lora_rank": None, "attention_bias": True}, 21_784),
        (DEEPSEEK | {"attention_bias": True, "tie_word_embeddings": True}, 20_864),
        (DEEPSEEK | {"first_k_dense_replace": 0, "n_shared_experts": 0}, 18_672),
        (DEEPSEEK | {"first_k_dense_replace": 9, "head_dim": 4}, 18_544),
        (without(DEEPSEEK, "q_lora_rank", "first_k_dense_replace", "n_shared_experts"), 610_516),
        (GPT_OSS | {"attention_bias": False, "tie_word_embeddings": True}, 14_364),
        (without(GPT_OSS, "head_dim", "num_key_value_heads"), 144_076),
        (LLAMA4 | {"interleave_moe_layer_step": 3, "moe_layers": None}, 12_032),
        (LLAMA4 | {"interleave_moe_layer_step": 3, "moe_layers": [0, 3, 17]}, 13_328),
        (LLAMA4 | {"moe_layers": [], "attention_bias": True}, 11_088),
        (without(LLAMA4, "head_dim", "num_key_value_heads"), 270_384),
        (GPT_OSS | GPT_OSS_120B, 116_829_156_672),
        (LLAMA4 | LLAMA4_SCOUT, 107_769_861_120),
    ],
)
def test_totals(layout, config, parameters):
    assert layout(config).out.splitlines()[-1].split()[:2] == ["total", str(parameters)]


@pytest.mark.parametrize(
    ("outer", "text", "plain"),
    [("kimi_k25", DEEPSEEK | {"model_type": "kimi_k2"}, DEEPSEEK), ("llama4", LLAMA4, LLAMA4)],
)
def test_the_text_model_of_a_multimodal_config(layout, outer, text, plain):
    assert layout({"model_type": outer, "text_config": text}).out == layout(plain).out


def test_multi_token_prediction_is_left_out_with_a_note(layout):
    outcome, plain = layout(DEEPSEEK | {"num_nextn_predict_layers": 1}), layout(DEEPSEEK)
    assert outcome.out == plain.out
    assert "multi-token" in outcome.err and "multi-token" not in plain.err


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (without(DEEPSEEK, "kv_lora_rank"), "no kv_lora_rank"),
        (without(DEEPSEEK, "n_routed_experts"), "no n_routed_experts"),
        (DEEPSEEK | {"first_k_dense_replace": -1}, "first_k_dense_replace is -1"),
        (DEEPSEEK | {"moe_layer_freq": 2}, "moe_layer_freq is not 1"),
        (
            without(LLAMA4, "intermediate_size_mlp") | {"moe_layers": [1]},
            "no intermediate_size_mlp",
        ),
        (LLAMA4 | {"interleave_moe_layer_step": 0}, "interleave_moe_layer_step is 0"),
        (GPT_OSS | {"num_hidden_layers": 2**31 - 1}, "limit of 1000000 tensors"),
    ],
)
def test_bad_configs(layout, config, cause):
    layout(config, status=2).expect_error(cause)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("resnet50", "'resnet50': .*known decoder .*llama4.*--shard"),
        ("bert-base", "known decoder"),
        (b"name,shape\nw,3x4\n", "known decoder"),
        (safetensors({"w": [3]}), "known decoder"),
        (GPT2, "no n_head"),
        (GPT2 | {"n_head": 3}, "n_head of 3 does not divide its n_embd of 8"),
        (LLAMA | {"num_hidden_layers": 4097}, "4097 layers are past the limit of 4096"),
        (LLAMA | {"num_key_value_heads": 3}, "3 key-value heads do not divide its 2"),
        (GPT_OSS, "each token to 4 experts, and has only 3; correct num_experts_per_tok"),
        (GPT_OSS | {"num_experts_per_tok": 0}, "num_experts_per_tok is 0"),
    ],
    ids=range(10),
)
def test_a_model_without_a_parallel_step_can_still_be_sharded(collbench, write, model, cause):
    source = model if isinstance(model, str) else write("model", model)
    collbench("ops", "--model", source, "--framework=megatron", status=2).expect_error(cause)
    assert "allgather" in collbench("ops", "--model", source, "--shard=fsdp2").out


def test_a_multimodal_folder_has_its_checkpoints_tensors_and_its_configs_step(collbench, write):
    config = write(
        "m/config.json", {"model_type": "llava", "text_config": LLAMA, "dtype": "float32"}
    )
    write("m/model.safetensors", safetensors({"vision.w": [3]}))
    assert collbench("layout", "--model=m", "--shard=none", "--format=sizes").out == "root\t3\n"
    step = ["ops", "--framework=megatron", "--dp=2", "--model"]
    outcome = collbench(*step, "m")
    assert outcome.out == collbench(*step, config).out
    assert "own, float32" in outcome.err
    assert "--framework only the text model" in outcome.err
    write(config, {"model_type": "llava", "text_config": LLAMA | {"hidden_size": 2**30}})
    collbench(*step, "m", status=2).expect_error("2\\^44 elements")
