"""Jobs on NCCL whose times follow from a program, as their ranks' traces."""

import random
from dataclasses import dataclass, field


@dataclass
class Job:
    """Every call blocks. It starts once its last rank has arrived, and then takes `transfer`."""

    ranks: int
    hosts: int = 2
    clocks: list = field(default_factory=list)
    events: list = field(default_factory=list)
    calls: list = field(default_factory=list)

    def __post_init__(self):
        self.clocks = [0.0] * self.ranks
        self.events = [[] for _ in self.clocks]
        self.calls = [[] for _ in self.clocks]

    def add(self, rank, category, name, start, length, **arguments):
        event = {"ph": "X", "cat": category, "name": name, "pid": 1, "tid": 1}
        self.events[rank].append(event | {"ts": start, "dur": length, "args": arguments})

    def launch(self, rank, name, start, length):
        number = len(self.events[rank])
        self.add(rank, "cuda_runtime", "cudaLaunchKernel", start + 0.25, 0.1, correlation=number)
        self.add(rank, "kernel", name, start, length, correlation=number)

    def compute(self, time, ranks=None):
        for rank in range(self.ranks) if ranks is None else ranks:
            self.launch(rank, "sm90_gemm", self.clocks[rank], time)
            self.clocks[rank] += time

    def stall(self, rank, name, time):
        self.add(rank, "user_annotation", name, self.clocks[rank], time)
        self.clocks[rank] += time

    def call(self, name, count, transfer, group=None, beside=0):
        """`beside` is compute that runs at the end of the call."""
        group = list(range(self.ranks) if group is None else group)
        end = max(self.clocks[rank] for rank in group) + transfer
        for rank in group:
            self.record(rank, name, count, group, end)
            if beside:
                self.launch(rank, "sm90_gemm", end - beside, beside)

    def send(self, source, target, count, transfer):
        everyone = list(range(self.ranks))
        end = max(self.clocks[source], self.clocks[target]) + transfer
        self.record(source, "send", count, everyone, end, Rank=target)
        self.record(target, "recv", count, everyone, end, Rank=source)

    def record(self, rank, name, count, group, end, **more):
        start = self.clocks[rank]
        whole = count * len(group) if name == "_allgather_base" else count
        arguments = {"Collective name": name, "In msg nelems": count, "Out msg nelems": whole}
        arguments |= {"Process Group Name": str(group), "Process Group Ranks": str(group)}
        arguments |= {"Group size": len(group), "dtype": "Float"} | more
        self.add(rank, "cpu_op", "record_param_comms", start, 0.5, **arguments)
        self.launch(rank, "ncclDevKernel_Generic(ncclDevComm*)", start, end - start)
        peer = f" {rank}->{more['Rank']}" if more else ""
        self.calls[rank].append((name + peer, count, group, start, end))
        self.clocks[rank] = end

    def steps(self, count, step):
        for number in range(count):
            starts = list(self.clocks)
            step(number)
            for rank, start in enumerate(starts):
                length = self.clocks[rank] - start
                self.add(rank, "user_annotation", f"ProfilerStep#{number + 10}", start, length)
        return self

    def traces(self):
        """Each clock is off by seconds, and the events are in no order."""
        chance = random.Random(1)
        for rank, events in enumerate(self.events):
            offset = chance.randrange(10**6, 10**8)
            shifted = [event | {"ts": event["ts"] + offset} for event in events]
            yield {
                "distributedInfo": {"rank": rank, "world_size": self.ranks},
                "traceEvents": chance.sample(shifted, len(shifted)),
                "host_name": f"node-{rank * self.hosts // self.ranks}",
            }

    def flight_recorders(self, timed=True):
        for rank, calls in enumerate(self.calls):
            entries = [
                {
                    "record_id": number,
                    "collective_seq_id": [call[2] for call in calls[: number + 1]].count(group),
                    "profiling_name": f"nccl:{name}",
                    "process_group": [str(group), ""],
                    "input_sizes": [[count]],
                    "input_dtypes": ["Float"],
                    "time_created_ns": int(start * 1000) + (rank * 10**9 if timed else 0),
                }
                | ({"duration_ms": (end - start) / 1000} if timed else {})
                for number, (name, count, group, start, end) in enumerate(calls)
            ]
            groups = {str(call[2]): {"ranks": str(call[2])} for call in calls}
            yield {"entries": entries, "pg_config": groups}


def save(write, traces, folder="job"):
    for rank, trace in enumerate(traces):
        write(f"{folder}/rank-{rank}.json", trace)
    return folder
