"""`collbench ops` against the calls that the frameworks really made, on every rank."""

import gzip
import json
import os
from pathlib import Path

import pytest
from conftest import SOURCE

OWN = sorted((SOURCE / "tests/fixtures/steps").glob("*.json.gz"))
# No formula matches random routing.
PUBLISHED = sorted(
    path
    for path in Path(os.environ["COLLBENCH_REAL_DATA"]).glob("steps/*/calls.json")
    if not path.parent.name.endswith("-random")
)


def expect_calls(collbench, write, config, options, recorded):
    """Each recorded call is [collective, dtype, count, group or peer]."""
    text = collbench("ops", "--model", config, *options, "--format", "json").out
    listed = {
        rank: [
            [c["collective"], c["dtype"], c["count"], c.get("group", c.get("peer"))] for c in own
        ]
        for rank, own in json.loads(text)["calls"].items()
    }
    assert listed.keys() == recorded.keys()
    for rank, calls in recorded.items():
        assert listed[rank] == calls, f"rank {rank}"
    # This pairs up the ranks' calls, and refuses an order that would deadlock.
    collbench("ops", "--trace", write("step.json", text))


@pytest.mark.parametrize("path", OWN, ids=lambda path: path.name.removesuffix(".json.gz"))
def test_our_recordings_match(collbench, write, path):
    step = json.loads(gzip.decompress(path.read_bytes()))
    config = write("config.json", json.dumps(step["config"]))
    expect_calls(collbench, write, config, step["options"].split(), step["calls"])


def modelled(calls):
    """Without calls on one rank, and without Megatron's repeat of its parameter gathers."""
    kept = []
    for collective, dtype, count, group, peer, site in calls:
        call = [collective, dtype, count, group if peer is None else peer]
        if len(group) > 1 and not (site == "start_param_sync" and call in kept[-2:]):
            kept.append(call)
    return kept


@pytest.mark.parametrize("path", PUBLISHED, ids=[path.parent.name for path in PUBLISHED])
def test_published_recordings_match(collbench, write, path):
    step = json.loads(path.read_text())
    values = step["parallel"] | {
        "framework": step["framework"].removesuffix("-core"),
        "seq-len": step["sequence_length"],
        "micro-batch": step["micro_batch"],
        "microbatches": step["microbatches"],
    }
    options = [f"--{name}={value}" for name, value in values.items()]
    options += ["--sequence-parallel"] * step["sequence_parallel"]
    options += ["--distributed-optimizer"] * step["settings"].get("distributed_optimizer", False)
    recorded = {rank: modelled(calls) for rank, calls in step["calls"].items()}
    expect_calls(collbench, write, path.with_name("config.json"), options, recorded)
