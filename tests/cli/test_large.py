"""More than 2^31 elements in one tensor. It needs 8 GiB, and COLLBENCH_LARGE=1."""

import os

import pytest

COUNT = 2**31 + 7

pytestmark = pytest.mark.skipif(os.environ.get("COLLBENCH_LARGE") != "1", reason="opt-in")


@pytest.mark.usefixtures("has_mpi4")
@pytest.mark.parametrize(
    ("collective", "blocks"),
    [("allgather", 2), ("allreduce", 1), ("broadcast", 1), ("sendrecv", 1)],
)
def test_a_tensor_past_32_bit_counts(bench, collective, blocks):
    arguments = ["--backend", "auto", "--sizes", str(COUNT), "-d", "uint8", "-w", "0", "-n", "1"]
    (row,) = bench(*arguments, collective=collective).rows
    assert (row["bytes"], row["wrong"]) == (COUNT * blocks, 0)
