"""More than 2^31 elements in one tensor. It needs 14 GiB, and COLLBENCH_LARGE=1."""

import os

import pytest

COUNT = 2**31 + 7

pytestmark = pytest.mark.skipif(os.environ.get("COLLBENCH_LARGE") != "1", reason="opt-in")


@pytest.mark.usefixtures("has_mpi4")
@pytest.mark.parametrize(
    ("collective", "size", "blocks"),
    [
        ("allgather", COUNT, 2),
        ("allgather", f"{COUNT}/5", 1),
        ("allreduce", COUNT, 1),
        ("broadcast", COUNT, 1),
        ("sendrecv", COUNT, 1),
    ],
)
def test_a_tensor_past_32_bit_counts(bench, collective, size, blocks):
    arguments = ["--backend", "auto", "--sizes", str(size), "-d", "uint8", "-w", "0", "-n", "1"]
    (row,) = bench(*arguments, collective=collective).rows
    assert row["bytes"] >= COUNT * blocks and row["wrong"] == 0
