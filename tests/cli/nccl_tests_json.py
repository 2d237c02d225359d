"""The file that nccl-tests writes with -J, with the same made-up times as `nccl_log`."""

import json


def nccl_json(ranks=4, gpus=1, flags=(), errors=("",), wrong=0.0, time_key="time", **config):
    """As in nccl-tests, there is one device for each process, whatever its number of GPUs."""

    def result(size):
        time = 10 + size / 1e5
        rate = size / time / 1e3
        rates = {"alg_bw": round(rate, 6), "bus_bw": round(rate * 2 * (ranks - 1) / ranks, 6)}
        half = {time_key: round(time, 6)} | rates | {"nwrong": wrong}
        row = {"size": size, "count": size // 4, "type": "float", "redop": "sum", "root": "    -1"}
        return row | {"out_of_place": half, "in_place": half, "actual_iterations": 20}

    devices = [
        {"rank": rank, "group": 0, "hostname": f"n{rank // 4}", "device": rank % 4}
        | {"device_info": "Some GPU"}
        for rank in range(0, ranks, gpus)
    ]
    settings = {"nthreads": 1, "ngpus": gpus, "minimum_bytes": 8, "maximum_bytes": 64}
    settings |= {"iterations": 20, "aggregated_iterations": 1, "blocking_collectives": "false"}
    file = {
        "version": 3,
        "args": ["./build/all_reduce_perf", *flags, "-J", "out.json"],
        "env": ["TOKEN=secret", "NCCL_ALGO=Ring"],
        "nccl_version": 22803,
        "config": settings | config | {"devices": devices},
        "results": [result(size) for size in (1 << 10, 1 << 20, 1 << 30)],
        "out_of_bounds": {"count": int(bool(wrong)), "okay": "false" if wrong else "true"},
        "errors": list(errors),
    }
    return json.dumps(file, separators=(",", ":"))
