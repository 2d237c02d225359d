"""`collbench layout`, the ways to name a model, and --model in the collectives' programs."""

import gzip
import json
import math
import struct

import pytest
from conftest import GPT_LAYER

LLAMA = {
    "model_type": "llama",
    "hidden_size": 8,
    "intermediate_size": 10,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "vocab_size": 5,
}
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 123456\n"
TABLE = "root\t15,1\nh.0\t12\nh.1\t12\n"


def safetensors(shapes, with_weights=True):
    header, end = {"__metadata__": {"format": "pt"}}, 0
    for name, shape in sorted(shapes.items()):
        start, size = end, 2
        for dimension in shape:
            size *= dimension
        end += size
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(end if with_weights else 0)


@pytest.fixture
def sizes(collbench, write):
    def whole_sizes(content, name="config.json", status=0):
        path = write(name, content)
        return collbench(
            "layout", "--model", path, "--shard", "none", "--format", "sizes", status=status
        )

    return whole_sizes


@pytest.mark.parametrize(
    ("preset", "parameters"),
    [
        ("gpt2", 124_439_808),
        ("bert-base", 109_482_240),
        ("Llama3-8B", 8_030_261_248),
        ("llama3-70b", 70_553_706_496),
        ("llama3-405b", 405_853_388_800),
        ("mixtral-8x7b", 46_702_792_704),
        ("deepseek-v3", 671_026_404_352),
        ("resnet50", 25_557_032),
        ("vgg19", 143_667_240),
        ("dlrm", 2_368_897),
        ("unet3d", 31_190_243),
    ],
)
def test_presets(collbench, preset, parameters):
    total = collbench("layout", "--model", preset).out.splitlines()[-1].split()
    assert total[:2] == ["total", str(parameters)]


@pytest.mark.parametrize(
    ("settings", "root", "block"),
    [
        ({}, "40,8,40", "64,32,32,64,80,80,80,8,8"),
        ({"tie_word_embeddings": True, "head_dim": 3}, "40,8", "48,24,24,48,80,80,80,8,8"),
        ({"architectures": ["LlamaModel"]}, "40,8", "64,32,32,64,80,80,80,8,8"),
        (
            {"attention_bias": True, "mlp_bias": True, "num_key_value_heads": None},
            "40,8,40",
            "64,8,64,8,64,8,64,8,80,10,80,10,80,8,8,8",
        ),
        ({"model_type": "mistral", "attention_bias": True}, "40,8,40", "64,32,32,64,80,80,80,8,8"),
        ({"model_type": "qwen2"}, "40,8,40", "64,8,32,4,32,4,64,80,80,80,8,8"),
        ({"model_type": "qwen3"}, "40,8,40", "2048,1024,1024,2048,128,128,80,80,80,8,8"),
        (
            {"model_type": "mixtral", "num_local_experts": 2},
            "40,8,40",
            "64,32,32,64,16,80,80,80,80,80,80,8,8",
        ),
        (
            {"model_type": "qwen3_moe", "num_experts": 1, "moe_intermediate_size": 3},
            "40,8,40",
            "64,32,32,64,4,4,8,24,24,24,8,8",
        ),
        (
            {
                "model_type": "qwen3_moe",
                "num_experts": 1,
                "moe_intermediate_size": 3,
                "mlp_only_layers": [0],
            },
            "40,8,40",
            "64,32,32,64,4,4,80,80,80,8,8",
        ),
    ],
)
def test_configs(sizes, settings, root, block):
    lines = sizes(LLAMA | settings).out.splitlines()
    assert [line.split("\t")[1] for line in lines] == [root, block]


def test_a_multimodal_config_says_what_is_counted(sizes):
    outcome = sizes({"model_type": "llava", "text_config": LLAMA, "vision_config": {}})
    assert outcome.out == sizes(LLAMA).out
    assert "only the text model is counted" in outcome.err


def test_the_default_layout_is_a_block_under_zero3(collbench, write):
    config = {"model_type": "gpt2", "n_embd": 2560, "n_layer": 1, "n_positions": 1, "vocab_size": 1}
    arguments = ["--shard", "zero3", "--ranks", "8", "--format", "sizes"]
    lines = collbench("layout", "--model", write("config.json", config), *arguments).out
    block = [int(size) for size in lines.splitlines()[1].split("\t")[1].split(",")]
    assert block[2:] + block[:2] == GPT_LAYER


@pytest.mark.parametrize(
    ("cap", "buckets"),
    [
        ([], "2049000,7875584,6563840,6637568,2431040"),
        (["--bucket-size", "25MiB"], "7564264,6563840,7091712,4337216"),
    ],
)
def test_ddp_buckets(collbench, cap, buckets):
    arguments = ["--model", "resnet50", "--shard", "ddp", "-d", "float32", "--format", "sizes"]
    assert collbench("layout", *arguments, *cap).out == f"buckets\t{buckets}\n"


def test_the_table_shows_padding_and_shares(collbench, write):
    model = write("net.csv", "name,shape\nw,10x7\nb,30\n")
    lines = collbench("layout", "--model", model, "--shard", "fsdp2", "--ranks", "4").out
    assert [line.split() for line in lines.splitlines()[2:]] == [
        ["name", "shape", "elements", "shard", "padding", "share"],
        ["root", "100", "29", "16", "100.00%"],
        ["w", "10x7", "70", "21", "14", "70.00%"],
        ["b", "30", "30", "8", "2", "30.00%"],
        ["total", "100", "29", "16", "100.00%"],
    ]


@pytest.mark.parametrize(
    "text",
    [
        "name,shape,elements\ne,5x3,15\ns,,1\nh.0.w,3x4,12\nh.1.w,12,12\n",
        '\ufeffMy net\r\n\r\nName;Shape\r\ne;"[5, 3]"\r\ns;[]\r\nh.0.w;(3, 4)\r\nh.1.w;(12,)\r\n',
        "e torch.Size([5, 3])\ns torch.Size([])\nh.0.w torch.Size([3, 4])\nh.1.w torch.Size([12])",
        ",numel,parameter\n0,15,e\n1,1,s\n2,12,h.0.w\n3,12,h.1.w\n4,40,Total\n",
        "e [5, 3] torch.float16 True\ns [] x\nh.0.w [3, 4]\nh.1.w [12]\nTrainable params: 40\n",
        ",0\ne,15\ns,1\nh.0.w,12\nh.1.w,12\n,40\n",
        "e\t5x3\ns\tscalar\nh.0.w\t3 x 4\nh.1.w\t12\n".encode("utf-16"),
    ],
)
def test_tables_as_people_save_them(sizes, text):
    assert sizes(text, "net.csv").out == TABLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name,shape\n#7,2x5\n#8,20\nhead #1,30\n", "10,20,30"),
        ('name,note,shape\na,"one\ntwo",2x5\nb,,20\n', "10,20"),
        ("name,numel\nmean,4\nstd,4\ntotal,9\nw,70\n", "4,4,9,70"),
        ("# tensor,numel\nq,64\nk,32\n", "64,32"),
        ('Layer,Output Shape,Param #\nc,"[1, 8, 8]",72\nd,"[1, 4]",260\n', "72,260"),
        (gzip.compress(b"q,8x8\n"), "64"),
    ],
    ids=range(6),
)
def test_no_row_of_a_table_is_lost_or_misread(sizes, text, expected):
    assert sizes(text, "net.csv").out == f"root\t{expected}\n"


def test_pythons_infinity_and_nan_are_json(sizes):
    odd = {"limits": [-math.inf, math.inf, math.nan]}
    assert sizes(LLAMA | odd).out == sizes(LLAMA).out
    header = json.dumps({"__metadata__": odd, "w": {"dtype": "F32", "shape": [3]}}).encode()
    assert sizes(struct.pack("<Q", len(header)) + header, "w.safetensors").out == "root\t3\n"


@pytest.mark.parametrize("names", [["e", "h.0.w", "h.1.w"], ["0.w", "1.w"], ["#a=.0.w", "b,.1.w"]])
def test_printed_sizes_read_back_as_the_same_layouts(bench, sizes, write, names):
    text = sizes("".join(f'"{name}",4x{5 + n}\n' for n, name in enumerate(names)), "net.csv").out
    outcome = bench("--layout", write("sizes.txt", text), "-n", "1")
    assert [case["layout"] for case in outcome.cases] == [
        {"name": "root" if name == "e" else name[:-2], "sizes": [4 * (5 + n)]}
        for n, name in enumerate(names)
    ]


def test_a_table_says_what_it_takes_and_ignores(sizes):
    rows = "s,scalar,torch.bfloat16,True\nmean,[3],torch.bfloat16,False\nw,[0],torch.bfloat16,True"
    outcome = sizes(f"name,shape,dtype,requires_grad\n{rows}", "net.csv")
    assert outcome.out == "root\t1,3,0\n"
    for note in [
        "own, bfloat16",
        "'requires_grad' is ignored",
        "1 of the tensors have no elements",
    ]:
        assert note in outcome.err
    assert sizes("s,scalar\nw,2x2\n", "net.csv").out == "root\t1,4\n"


@pytest.mark.parametrize("with_weights", [True, False])
def test_safetensors_are_sorted_by_number_and_lose_their_buffers(sizes, with_weights):
    shapes = {"h.10.w": [3, 4], "h.2.w": [2], "s": [], "z": [0, 3], "bn.running_mean": [4]}
    outcome = sizes(safetensors(shapes, with_weights), "weights.bin")
    assert outcome.out == "root\t1,0\nh.2\t2\nh.10\t12\n"
    assert "left out 1 buffer" in outcome.err
    assert "model's own, bfloat16" in outcome.err


def test_a_sharded_checkpoint(collbench, write, tmp_path):
    def layout(path, status=0):
        arguments = ["--shard", "none", "--format", "sizes"]
        return collbench("layout", "--model", path, *arguments, status=status)

    first, second = (f"model-0000{number}-of-00002.safetensors" for number in (1, 2))
    write("m/config.json", {"model_type": "mamba"})
    write(f"m/{first}", safetensors({"e": [5, 3], "h.1.w": [12]}))
    assert "1 of the checkpoint's 2 files" in layout("m", status=2).err
    assert "only one of the checkpoint's 2 files" in layout(f"m/{first}").err
    write(f"m/{second}", safetensors({"s": [], "h.0.w": [3, 4]}))
    write("m/consolidated.safetensors", safetensors({"copy": [9]}))
    assert layout("m").out == TABLE
    assert "2 of its 3 safetensors files" in layout("m").err

    files = {"e": first, "h.1.w": first, "s": second, "h.0.w": second}
    index = write("m/model.safetensors.index.json", {"weight_map": files})
    assert layout("m").out == layout(index).out == TABLE
    write(index, {"weight_map": files | {"more": first}})
    assert "lists 5 tensors, and its files hold 4" in layout(index, status=2).err
    (tmp_path / "m" / second).write_bytes(LFS_POINTER)
    assert f"{second}': it is a Git LFS pointer" in layout(index, status=2).err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.json", {"model_type": "mamba"}, "'mamba' is unknown.*safetensors.*model-table"),
        ("config.json", {"hidden_size": 8}, "no model_type.*safetensors.*CSV"),
        ("config.json", LLAMA | {"vocab_size": None}, "no vocab_size"),
        ("config.json", LLAMA | {"hidden_size": -8}, "hidden_size is -8"),
        ("config.json", LLAMA | {"num_hidden_layers": 2**31 - 1}, "limit of 1000000 tensors"),
        ("config.json", LLAMA | {"vocab_size": 2**30, "hidden_size": 2**30}, "2\\^44 elements"),
        ("config.json", json.dumps(LLAMA)[:-9], "truncated"),
        ("config.json", LLAMA | {"hidden_size": math.inf}, "hidden_size is Infinity"),
        ("w.safetensors", struct.pack("<Q", 21) + b'{"w":{"shape":[NaN]}}', "'w' no shape"),
        ("net.csv", "name,offset\nq,0\nk,64\n", "line 1: no column holds sizes"),
        ("config.json", "", "empty"),
        ("config.json", "[" * 100_000, "nested past the limit of 64"),
        ("config.json", LFS_POINTER, "Git LFS pointer"),
        ("index.json", {"weight_map": {"w": "../w.safetensors"}}, "no file of its folder"),
        ("w.safetensors", b"", "empty"),
        ("w.safetensors", LFS_POINTER, "Git LFS pointer"),
        (
            "w.safetensors",
            struct.pack("<Q", 2**62) + b"{}",
            "claims a length of 4611686018427387904",
        ),
        ("w.safetensors", safetensors({"w": [9]})[:40], "truncated: its header"),
        ("w.safetensors", safetensors({"w": [9]})[:-1], "truncated: it has 17 of its 18"),
        ("w.safetensors", struct.pack("<Q", 20) + b'{"w":{"shape":[-1]}}', "'w' no shape"),
        ("w.safetensors", struct.pack("<Q", 999) + b'{"__metadata__":' + b"[" * 983, "nested"),
        ("w.pt", b"PK\x03\x04\0\0", "pickle, a workbook"),
        ("net.csv", "name,shape\nw,3x4\nw,5\n", "two tensors called 'w'"),
        ("net.csv", "name,shape\nw,3,4\n", "line 2: it has 3 cells"),
        ("net.csv", "name,shape,elements\nw,3x4,13\n", "line 2: .* 12 elements and not 13"),
        ("net.csv", "name,shape\nw,3x-4\n", "line 2: '3x-4' is not a shape"),
        ("net.csv", "name,size (MB)\nw,3\n", "line 1: no column holds shapes"),
        ("net.csv", "name,shape,repeat\nw,3,2\n", "'repeat' would be ignored"),
        ("net.csv", "name,shape,count\nw,3,2\n", "3 elements and not 2"),
        ("net.csv", "name,numel\nh.0,3\nh.0.w,3\n", "'h.0' and its part 'h.0.w'"),
        ("net.txt", "e;589,824\n", "could be a shape or one number"),
        ("net.txt", "e.weight 589,824\n", "may belong to the size"),
        ("net.csv", "name,shape\n", "no parameters"),
        ("notes.txt", "some words\n", "no config.json, safetensors file or table"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_bad_files_are_named_with_the_cause(sizes, name, content, cause):
    outcome = sizes(content, name, status=2)
    outcome.expect_error(f"cannot read '{name}': .*{cause}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no command is given"),
        (["layouts"], "'layouts' is no command"),
        (["layout"], "give --model"),
        (["layout", "--model", "llama3"], "'llama3': No such file.*llama3-8b"),
        (["layout", "--model", "gpt2", "--shard", "tp"], "--shard: 'tp' .* zero3, fsdp1"),
        (["layout", "--model", "gpt2", "--ranks", "0"], "--ranks: '0'"),
        (["ops", "--model", "gpt2", "--trace", "t"], "drop --model or --trace"),
    ],
)
def test_bad_arguments(collbench, arguments, message):
    collbench(*arguments, status=2).expect_error(message)


def test_each_distinct_unit_is_measured_once_and_added_up(bench, write):
    model = write("net.csv", "name,shape\ne,80\nh.0.w,16x4\nh.1.w,16x4\nh.2.w,16x4\n")
    outcome = bench("--model", model, "--shard", "zero3", "--strategy", "each,flat", "-n", "6")
    assert [(case["layout"], case["units"]) for case in outcome.cases[::2]] == [
        ({"name": "net:zero3:root", "sizes": [40]}, 1),
        ({"name": "net:zero3:h.0", "sizes": [32]}, 3),
    ]
    for total, root, block in zip(
        outcome.file["collbench"]["model_totals"], outcome.rows[:2], outcome.rows[2:], strict=True
    ):
        assert total["name"] == root["name"].replace(":root", "")
        assert (total["units"], total["bytes"]) == (4, 2 * (80 + 3 * 64))
        assert total["time_us"] == pytest.approx(root["real_time"] + 3 * block["real_time"])
        assert f"model total of {total['name']}" in outcome.out

    outcome = bench("--model", model, "--benchmark_filter", "root", "-n", "1")
    assert "model_totals" not in outcome.file["collbench"]
    assert "no model total" in outcome.out


def test_all_reduce_takes_ddp_buckets_of_the_models_type(bench, write):
    model = write("m/config.json", LLAMA | {"torch_dtype": "float32"})
    outcome = bench("--model", model, "--bucket-size", "1K", "-n", "1", collective="allreduce")
    (case,) = outcome.cases
    assert case["name"] == "allreduce/m:ddp-1K:buckets/float32/grouped/in_place/ranks:2"
    assert case["layout"]["sizes"] == [304, 232]
    assert "no effect" not in outcome.err


def test_a_timestamp_column_is_no_count_of_repeats(collbench, write):
    table = write("model.csv", "name,shape,timestamp\nw,4x8,12:00\n")
    arguments = ["--shard=none", "--ranks=2", "--format=sizes"]
    assert collbench("layout", "--model", table, *arguments).out == "root\t32\n"
    table = write("model.csv", "name,shape,n_times\nw,4x8,12\n")
    collbench("layout", "--model", table, status=2).expect_error("'n_times' would be ignored")
