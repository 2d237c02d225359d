"""Small logs and result files with known contents. Their times are no measurements."""

FACTORS = {"all_reduce": lambda n: 2 * (n - 1) / n, "all_gather": lambda n: (n - 1) / n}
COLUMNS = """\
#                                              out-of-place                 in-place
#  size   count   type   redop   root   time  algbw  busbw #wrong   time  algbw  busbw #wrong
#   (B)  (elements)                     (us) (GB/s) (GB/s)          (us) (GB/s) (GB/s)
"""
OSU = """\
# OSU MPI Allgather Latency Test v7.4
# Datatype: MPI_CHAR.
# Size       Avg Latency(us)
4                       5.47
1024                   15.07
1048576              3730.69
"""
TINY_LLAMA = {
    "model_type": "llama",
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 4,
    "num_attention_heads": 8,
    "num_key_value_heads": 4,
    "vocab_size": 256,
}
TINY_MIXTRAL = TINY_LLAMA | {"model_type": "mixtral", "num_local_experts": 4}


def nccl_log(test="all_reduce", ranks=4, for_node=4, sizes=(1 << 10, 1 << 20, 1 << 30), **changes):
    """`time` gives microseconds for bytes; `wrong` has the two cells of each row."""
    time = changes.get("time", lambda size: 10 + size / 1e5)
    wrong = changes.get("wrong", ("0", "0"))
    factor = changes.get("factor") or FACTORS[test](ranks)
    redop = changes.get("redop", "sum" if test == "all_reduce" else "none")
    blocks = changes.get("blocks", ranks if test == "all_gather" else 1)
    text = "# nThread 1 nGpus 1 minBytes 8 maxBytes 64 step: 2(factor) warmup iters: 5 iters: 20"
    text += " agg iters: 1 validation: 1 graph: 0\n#\n# Using devices\n"
    for rank in range(ranks):
        text += (
            f"#  Rank {rank:2} Group  0 Pid 7 on n{rank // for_node} device  0 [0x07] Some GPU\n"
        )
    text += "#\n" + COLUMNS
    for size in sizes:
        text += f"{size:12} {size // 4 // blocks:12} float {redop:>6} {changes.get('root', -1):6}"
        rate = size / time(size) / 1e3
        for cell in wrong:
            text += f" {time(size):9.2f} {rate:7.2f} {rate * factor:7.2f} {cell:>6}"
        text += "\n"
    return text + "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 1.5\n"


def name_of(layout, strategy="grouped"):
    return f"allreduce/{layout}/float16/{strategy}/in_place/ranks:2"


def result(times, context=None, size=1 << 24, **ours):
    """`times` has a layout's microseconds, or else `failed` or `skipped`."""
    rows, cases = [], []
    for layout, time in times.items():
        name = layout if "/ranks:" in layout else name_of(layout)
        if isinstance(time, str):
            cases.append({"name": name, "status": time, "reason": f"why it was {time}"})
        else:
            cases.append({"name": name, "status": "ok", "samples_us": [time] * 6})
            rates = {"bytes": size, "tensors": 1, "busbw_GBps": size / max(time, 1) / 1e3}
            rows.append({"name": name, "real_time": time, "time_unit": "us", "wrong": 0} | rates)
    ranks = [{"rank": rank, "host": "n0", "device": "Some GPU"} for rank in range(2)]
    complete = "failed" not in times.values()
    return {
        "context": {"backend": "nccl"} | (context or {}),
        "benchmarks": rows,
        "collbench": {"format": 1, "complete": complete, "ranks": ranks, "cases": cases} | ours,
    }


def launches(write, folder, times, spread=(0.99, 1.0, 1.0103, 1.005, 0.995), **more):
    for number, factor in enumerate(spread):
        scaled = {name: t if isinstance(t, str) else t * factor for name, t in times.items()}
        write(f"{folder}/{number}.json", result(scaled, **more))
    return folder
