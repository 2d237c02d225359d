"""NVTX, as a profiler receives it."""

import re

import pytest
from conftest import BUILD, LAUNCHER, needs_double, strict_json

RECORDER = BUILD / "tests/libnvtx_recorder.so"


@pytest.fixture
def record(bench, tmp_path):
    """Each rank's calls, in rank order."""

    def run_recorded(*arguments, simulated=False):
        environment = {"NVTX_INJECTION64_PATH": RECORDER, "NVTX_RECORD": "nvtx"}
        bench(*arguments, simulated=simulated, env=environment)
        texts = sorted(path.read_text() for path in tmp_path.glob("nvtx.*"))
        return [[line.split("\t") for line in text.splitlines()] for text in texts]

    return run_recorded


def outline(calls):
    """Ranges as nested text, such as `repeat=0(launch()wait())`."""
    text = ""
    for kind, *fields in calls:
        if kind == "push":
            domain, name, payload = fields
            assert domain == "collbench"
            text += f"{name}={payload}(" if payload else f"{name}("
        elif kind == "pop":
            text += ")"
    return text


@pytest.mark.parametrize("simulated", [False, pytest.param(True, marks=needs_double)])
def test_ranges_of_overlap(record, simulated):
    text = outline(record("--sizes", "8", "--overlap", "9", "-n", "1", simulated=simulated)[0])
    *_, communication, compute, both = text.split("case ")
    assert "(communication alone)" in communication
    assert "compute()" not in communication
    assert "(compute alone)" in compute
    assert "repeat=0(launch(compute())wait())" in both


@pytest.mark.parametrize("simulated", [False, pytest.param(True, marks=needs_double)])
def test_ranges_of_a_case(record, simulated):
    ranks = record("--sizes", "tiny=3,5", "-w", "1", "-n", "2", simulated=simulated)
    name = "allgather/tiny/float16/grouped/in_place/ranks:2"
    batch = "launch()wait()"
    probe = "library-choice()" if simulated else ""
    assert len(ranks) == 2
    for rank, calls in enumerate(ranks):
        assert calls[0] == ["thread", f"rank {rank}"]
        assert outline(calls) == (
            f"case {name} bytes:32=32(construct()allocate()construct()validate({batch})"
            f"{probe}warmup({batch})measure(repeat=0({batch})repeat=1({batch}))"
            f"validate()validate({batch}))"
        )
        (configuration,) = [strict_json(call[2]) for call in calls if call[0] == "mark"]
        assert (configuration["cases"], configuration["ranks"]) == ([name], 2)
        assert "--sizes tiny=3,5" in configuration["command_line"]


def test_per_repeat_allocation_is_inside_the_timed_launch(record):
    calls = record("--sizes", "8", "--alloc", "per-repeat", "-n", "1")[0]
    assert "repeat=0(launch(allocate())wait())" in outline(calls)


@needs_double
def test_streams_are_named_by_rank(record):
    calls = record("--sizes", "3,5", "--streams", "2", simulated=True)[1]
    assert [call[1] for call in calls if call[0] == "stream"] == [
        "rank 1 stream 0",
        "rank 1 stream 1",
    ]


@pytest.mark.parametrize("simulated", [False, pytest.param(True, marks=needs_double)])
def test_copies_have_ranges_of_their_own(record, simulated):
    calls = record("--sizes", "3,5", "--strategy", "flat", "-n", "1", simulated=simulated)[0]
    repeat = outline(calls).split("repeat=0(")[1].split("validate")[0]
    assert re.findall(r"\w*pack", repeat) == ["pack", "unpack"]


@pytest.mark.skipif("openmpi" in LAUNCHER, reason="needs MPICH")
def test_a_race_times_the_algorithms_of_one_size_together(record):
    search = ["--tune-library", "--algo", "ring,brucks", "-n", "6"]
    calls = record("-b", "1K", "-e", "4K", "-f", "2", *search)[0]
    turn_bytes = [int(each) for each in re.findall(r"case [^=]*=(\d+)", outline(calls))]
    assert turn_bytes[:9] == [1024] * 3 + [2048] * 3 + [4096] * 3
