"""What particular releases of NCCL get wrong. The double ends a run that walks into it."""

import pytest
from conftest import program

ORDER = "NCCL_LAUNCH_ORDER_IMPLICIT"


@pytest.fixture
def on_nccl(bench):
    def run_on(version, arguments, env=None, **more):
        environment = {"DOUBLE_NCCL_VERSION": version} | (env or {})
        return bench(*arguments.split(), "-n", "1", simulated=True, env=environment, **more)

    return run_on


@pytest.mark.parametrize(
    "launch", ["4@64 --streams 2", "4@64 --streams 3 --graph", "4@64 --tune", "64 --streams 2"]
)
def test_several_streams_are_launched_in_one_order(on_nccl, launch):
    outcome = on_nccl(22602, f"--sizes {launch}")
    assert outcome.file["context"][ORDER] == "1"
    assert outcome.err.count(f"{ORDER}=1 keeps") == 1


def test_one_stream_or_one_rank_does_not_pay_for_that_order(on_nccl):
    assert ORDER not in on_nccl(22809, "--sizes 4@64").file["context"]
    assert ORDER not in on_nccl(22809, "--sizes 4@64 --streams 2", ranks=1).file["context"]


@pytest.mark.parametrize(
    ("version", "launch", "environment", "warning"),
    [
        (22501, "", {}, "can deadlock"),
        (22809, "", {ORDER: 0}, "can deadlock"),
        (
            22809,
            "",
            {"DOUBLE_DRIVER": 12020},
            "one after another, unless the driver is for CUDA 12.3",
        ),
        (22809, "--graph", {"DOUBLE_DRIVER": 12080}, "of a graph one after another"),
    ],
)
def test_streams_that_may_hang_or_take_turns(on_nccl, version, launch, environment, warning):
    assert warning in on_nccl(version, f"--sizes 4@64 --streams 2 {launch}", environment).err


@pytest.mark.parametrize("collective", ["allgather", "allreduce", "reducescatter"])
def test_symmetric_kernels_that_corrupt_data_are_refused(on_nccl, collective):
    for sizes in ("64,64", "63"):
        outcome = on_nccl(22803, f"--sizes {sizes} -R 2", collective=collective, status=2)
        outcome.expect_error("needs NCCL 2.28.7")
    assert on_nccl(22803, "--sizes 64,64 -R 2 --strategy each", collective=collective).rows
    assert on_nccl(22807, "--sizes 64,63 -R 2", collective=collective).rows


@pytest.mark.parametrize(("version", "warns"), [(22809, True), (23007, False)])
def test_symmetric_kernels_that_do_not_wait_for_packing(on_nccl, version, warns):
    outcome = on_nccl(version, "--sizes 64,64 -R 2 --strategy flat")
    assert ("does not wait" in outcome.err) == warns


@pytest.mark.parametrize("collective", ["gather", "scatter"])
@pytest.mark.parametrize("launch", ["", "--graph"])
def test_a_root_copies_its_own_blocks_where_nccl_would_mix_them_up(on_nccl, collective, launch):
    arguments = f"--sizes 8,4K,24 -r 1 --placement both {launch}"
    outcome = on_nccl(21903, arguments, collective=collective)
    assert [row["wrong"] for row in outcome.rows] == [0, 0]


def test_an_empty_average_on_one_rank(on_nccl):
    assert on_nccl(21903, "--sizes 0,8 -o avg", collective="allreduce", ranks=1).rows


@pytest.mark.parametrize(
    ("version", "line"), [(22105, "2.21.5 from "), (21701, "2.17.1 is too old")]
)
def test_the_version_names_the_release_that_would_be_loaded(run, version, line):
    environment = {"DOUBLE_NCCL_VERSION": str(version), "DOUBLE_DRIVER": "12040"}
    text = run([program(simulated=True), "--version"], environment).out
    assert line in text and "driver for CUDA 12.4" in text
