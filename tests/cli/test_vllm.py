"""One decode step of vLLM, against counts that were worked out from its source."""

import json

import pytest
from test_torchtitan import DEEPSEEK, GPT_OSS, LLAMA, MIXTRAL, calls_of

WIDE = LLAMA | {"num_attention_heads": 24}


@pytest.fixture
def ops(collbench, write):
    def list_calls(config, options, status=0):
        given = ["--model", write("config.json", config), "--framework", "vllm", *options.split()]
        return collbench("ops", *given, "--format", "json", status=status)

    return list_calls


@pytest.mark.parametrize(
    "config", [LLAMA, MIXTRAL, DEEPSEEK, GPT_OSS], ids=lambda c: c["model_type"]
)
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_a_step_has_two_sums_a_layer_and_a_gather(ops, collbench, write, config, dtype):
    step = ops(config, f"--tp 4 --batch 8 --dtype {dtype}")
    group = [0, 1, 2, 3]
    # The vocabulary of 101 is padded to 128.
    expected = [["allreduce", dtype, 8 * 96, group]] * 25 + [["allgather", dtype, 8 * 32, group]]
    assert calls_of(step) == {str(rank): expected for rank in group}
    collbench("ops", "--trace", write("step.json", step.out))


def test_ranks_may_share_a_key_value_head(ops):
    assert len(json.loads(ops(WIDE, "--tp 8").out)["calls"]) == 8


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        (WIDE, "--tp 5", "the 24 heads; use --tp 4 or 8"),
        (WIDE, "--tp 6", "4 key-value heads, and is no multiple of them; use --tp 4 or 8"),
        (DEEPSEEK, "--tp 3", "128 rows of the padded vocabulary; use --tp 2 or 4"),
        (DEEPSEEK | {"moe_intermediate_size": 26}, "--tp 4", "26 columns of an expert; use --tp 2"),
        (LLAMA, "--tp 2 --dtype float8e4m3", "use --dtype bfloat16, float16 or float32"),
        *[(MIXTRAL, f"--{kind} 2", f"drop --{kind}") for kind in ("pp", "dp", "cp", "ep", "fsdp")],
    ],
)
def test_a_job_that_is_not_modelled_or_cannot_run_is_refused(ops, config, options, message):
    ops(config, options, status=2).expect_error(message)


def test_the_notes_say_what_vllm_may_do_otherwise(ops):
    notes = ops(LLAMA, "--tp 2 --batch 8").err
    assert "own all-reduce for small sizes" in notes
    assert "not been compared with a recording" in notes
    assert "pads" not in notes


@pytest.mark.parametrize(("batch", "rows"), [(3, 4), (5, 8), (249, 256), (257, 272)])
def test_a_batch_that_a_graph_would_pad_gets_a_note(ops, batch, rows):
    assert f"pads a batch of {batch} to {rows}" in ops(LLAMA, f"--tp 2 --batch {batch}").err
