"""The programs on the NCCL back end, through the double, and the real kernels in the binary."""

import re
import struct
from pathlib import Path

import pytest
from conftest import BUILD, LAUNCHER, program


@pytest.mark.parametrize("collective", ["allgather", "allreduce"])
def test_each_rank_takes_the_gpu_of_its_local_rank(bench, collective):
    environment = {"DOUBLE_GPUS": "5,3,7,1"}
    outcome = bench(
        "--sizes", "9,4K", collective=collective, ranks=3, simulated=True, env=environment
    )
    assert "nccl-simulated (every rank has a GPU)" in outcome.out
    assert "not measurements" in outcome.out
    assert outcome.file["context"]["backend"] == outcome.rows[0]["label"] == "nccl-simulated"
    assert re.fullmatch(r"2\.\d+\.\d+", outcome.file["context"]["nccl_version"])
    assert [rank["device_id"] for rank in outcome.file["collbench"]["ranks"]] == [
        f"GPU-00000000-0000-0000-0000-00000000000{gpu}" for gpu in (5, 3, 7)
    ]


def test_one_visible_gpu_for_each_task(bench):
    outcome = bench("--sizes", "8", simulated=True, env={"DOUBLE_GPUS": "2;6"})
    assert [rank["device_id"][-1] for rank in outcome.file["collbench"]["ranks"]] == ["2", "6"]


@pytest.mark.parametrize(
    ("gpus", "why"),
    [("", "no NVIDIA driver"), ("0", "too few GPUs"), ("0;", "not every rank has a GPU")],
)
def test_without_a_gpu_each_nccl_is_refused_and_auto_says_why(bench, gpus, why):
    environment = {"DOUBLE_GPUS": gpus}
    assert bench("--backend", "nccl", simulated=True, env=environment, status=2).err.count(why) == 1
    outcome = bench("--sizes", "8", simulated=True, env=environment)
    assert outcome.file["context"]["backend"] == "mpi"
    assert why in outcome.file["context"]["backend_reason"]
    assert ("not of the GPUs" in outcome.out) == bool(gpus)


def test_devices_gives_each_local_rank_its_gpu(bench):
    outcome = bench("--sizes", "8", "--devices", "3,1,2", simulated=True)
    assert [rank["device_id"][-1] for rank in outcome.file["collbench"]["ranks"]] == ["3", "1"]
    assert re.search(
        r"rank 1 on \S+ device 2", bench("--devices", "0,2", "--dry-run", simulated=True).out
    )


@pytest.mark.parametrize(
    ("devices", "message"),
    [
        ("1,1", r"ranks 0-1 on \S+ would share GPU-\S+01; give"),
        ("0,8", r"rank 1 on \S+ cannot see"),
        ("0", "lists 1 GPU for the 2 ranks on"),
    ],
)
def test_bad_devices_give_one_message_and_never_fall_back(bench, devices, message):
    outcome = bench("--devices", devices, simulated=True, status=2)
    assert len(re.findall(message, outcome.err)) == outcome.err.count("collbench:") == 1


@pytest.mark.parametrize(
    ("collective", "own_call"),
    [("alltoall", "ncclAlltoAll"), ("gather", "ncclGather"), ("scatter", "ncclScatter")],
)
def test_the_result_says_which_call_the_loaded_version_had(bench, collective, own_call):
    for version, call in [(22803, own_call), (22707, "grouped ncclSend and ncclRecv")]:
        outcome = bench(
            "--sizes",
            "8",
            collective=collective,
            simulated=True,
            env={"DOUBLE_NCCL_VERSION": version},
        )
        assert outcome.cases[0]["calls"] == [call]


@pytest.mark.parametrize(
    ("environment", "reason"),
    [({"DOUBLE_ARCH": 80}, "sm_90"), ({"DOUBLE_NCCL_VERSION": 22304}, "needs NCCL 2.24")],
)
def test_what_cannot_run_is_an_error_by_name_and_skipped_under_all(bench, environment, reason):
    def reduce(*arguments, status=0):
        return bench(
            "--sizes=8",
            *arguments,
            collective="reduce",
            simulated=True,
            env=environment,
            status=status,
        )

    assert reason in reduce("-d", "float16,float8e4m3", "-o", "all", status=2).err
    outcome = reduce("-d", "all", "--benchmark_repetitions=2")
    skipped = {
        case["dtype"]
        for case in outcome.cases
        if case["status"] == "skipped" and reason in case["reason"]
    }
    assert skipped == {"float8e4m3", "float8e5m2"}
    assert outcome.out.count(reason) == 4 and outcome.file["collbench"]["complete"]
    assert not any("float8" in row["name"] for row in outcome.rows)


def test_nccl_has_no_all_to_all_in_place(bench):
    arguments = {"collective": "alltoall", "simulated": True}
    assert "--placement out" in bench("--sizes=8", "--placement=in", status=2, **arguments).err
    outcome = bench("--sizes=8", "--placement=both", **arguments)
    assert [case["status"] for case in outcome.cases] == ["skipped", "ok"]


@pytest.mark.parametrize(
    ("mode", "name", "too_old"), [("1", "local", 21805), ("2", "symmetric", 22605)]
)
def test_registration_is_named_and_needs_its_version(bench, mode, name, too_old):
    arguments = ["--sizes", "8", "--register", mode]
    assert bench(*arguments, simulated=True).rows[0]["name"].endswith(f"/register:{name}")
    outcome = bench(*arguments, simulated=True, env={"DOUBLE_NCCL_VERSION": too_old}, status=2)
    assert f"--register {mode} needs NCCL" in outcome.err
    outcome = bench(*arguments, simulated=True, env={"DOUBLE_FAULT": "alloc:1:4"}, status=1)
    assert "does not fit in memory" in outcome.err and "ncclMemAlloc" in outcome.err


def test_fp8_is_moved_even_where_nccl_would_refuse_the_type(bench):
    environment = {"DOUBLE_ARCH": 80, "DOUBLE_NCCL_VERSION": 22707}
    assert bench("--sizes=16", "-d", "e4m3", simulated=True, env=environment).rows[0]["wrong"] == 0


def test_symmetric_windows_on_nccl_2_27_outlast_its_address_space(bench):
    arguments = ["--sizes", "2@128K", "-R", "2", "-n", "1", "--benchmark_repetitions=6"]
    environment = {"DOUBLE_NCCL_VERSION": 22707, "DOUBLE_MEMORY_MIB": 4}
    assert bench(*arguments, simulated=True, env=environment).err.count("ordinary kernels") == 1


@pytest.mark.parametrize(
    ("collective", "arguments", "environment", "message"),
    [
        ("allreduce", "-o avg -R 2", {"DOUBLE_NCCL_VERSION": 23007}, "use --register 1"),
        (
            "allreduce",
            "-o avg --groups 0 --placement out",
            {"DOUBLE_NCCL_VERSION": 22809},
            "2.29.7",
        ),
        ("scatter", "-r 1 -R 2", {"NCCL_CTA_POLICY": 2}, "only from root 0"),
    ],
)
def test_known_faults_of_nccl_are_refused(bench, collective, arguments, environment, message):
    outcome = bench(
        *arguments.split(), collective=collective, simulated=True, env=environment, status=2
    )
    assert message in outcome.err


def test_ranks_with_different_nccl_versions_are_refused(run):
    rank = [program(simulated=True), "--sizes=8"]
    outcome = run(
        [LAUNCHER, "-np", "1", *rank, ":", "-np", "1", "env", "DOUBLE_NCCL_VERSION=21805", *rank]
    )
    assert outcome.status == 2 and re.search(r"rank 1 \(.*NCCL 2.18.5 on \S+ is older", outcome.err)


def test_sharing_a_gpu_is_marked_in_the_name(bench):
    outcome = bench("--sizes", "8", "--share-gpu", simulated=True, env={"DOUBLE_GPUS": "0"})
    assert outcome.rows[0]["name"].endswith("/share_gpu:1")
    assert "the times mean nothing" in outcome.out
    assert "share_gpu" not in bench("--sizes", "8", "--share-gpu", simulated=True).rows[0]["name"]


def test_an_old_nccl_is_refused(bench):
    outcome = bench(simulated=True, env={"DOUBLE_NCCL_VERSION": 21701}, status=2)
    assert outcome.err.count("NCCL 2.17.1 is too old") == 1


def test_a_flipped_byte_is_located(bench):
    outcome = bench(
        "--sizes", "5,70000", simulated=True, env={"DOUBLE_FAULT": "flip:1:4"}, status=1
    )
    assert re.search(r"rank 1 \(.*\), tensor 1, index 139999 \(sent by rank 1\)", outcome.err)
    assert outcome.rows == []


def test_a_failed_allocation_on_one_rank_costs_one_case(bench):
    environment = {"DOUBLE_FAULT": "alloc:1:4"}
    outcome = bench("--sizes", "8", "--sizes", "9", simulated=True, env=environment, status=1)
    assert re.search(r"rank 1 \(.*\) could not allocate \d+ bytes of GPU memory", outcome.err)
    failed, fine = outcome.cases
    assert (failed["status"], fine["status"]) == ("failed", "ok")
    assert 0 < failed["bytes_needed"] < failed["bytes_available"]
    assert not outcome.file["collbench"]["complete"]
    assert outcome.file["collbench"]["ran_to_end"]


@pytest.mark.parametrize("extra", [[], ["--graph"], ["--streams", "2"]])
@pytest.mark.parametrize("rank", [0, 1])
def test_an_asynchronous_error_ends_the_job(bench, rank, extra):
    arguments = ["--sizes", "done=8", "--sizes", "lost=20@8", "-w", "0", "-n", "1", *extra]
    environment = {"DOUBLE_FAULT": f"async-error:{rank}:30"}
    outcome = bench(*arguments, simulated=True, env=environment, status=1)
    assert re.search(rf"allgather/lost/.*: rank {rank} \(.*network error", outcome.err)
    assert "violation" not in outcome.err and outcome.err.count("collbench: error:") == 1
    assert [case["status"] for case in outcome.cases] == ["ok", "failed"]
    assert outcome.cases[1]["reason"] == outcome.file["collbench"]["ended_by"]
    assert len(outcome.rows) == 1 and not outcome.file["collbench"]["complete"]


def test_profile_brackets_only_the_timed_repeats(bench):
    arguments = ["--sizes", "8", "-w", "4", "-n", "3", "-U", "0"]
    assert "profiler" not in bench(*arguments, simulated=True).err
    log = bench(*arguments, "--profile", simulated=True).err
    # One collective lines the GPUs up before each launch, and one more tried that at the start.
    assert re.findall(r"rank 0: profiler (\w+) after (\d+)", log) == [
        ("started", "11"),
        ("stopped", "17"),
    ]


def test_the_programs_hold_machine_code_for_each_gpu_that_the_toolkit_knows(run):
    binary = Path(program()).read_bytes()
    images = set()
    for header in re.finditer(re.escape(struct.pack("<IHH", 0xBA55ED50, 1, 16)), binary):
        at = header.end() + 8
        end = at + struct.unpack_from("<Q", binary, header.end())[0]
        while at < end:
            kind, _, header_size, size, architecture = struct.unpack_from("<HHIQ12xI", binary, at)
            images.add(({1: "ptx", 2: "machine code"}[kind], architecture))
            at += header_size + size
    nvcc = re.search(r'"command": "(\S*nvcc) ', (BUILD / "compile_commands.json").read_text())[1]
    known = run([nvcc, "--list-gpu-code"]).out.split()
    wanted = [each for each in (75, 80, 90, 100, 120) if f"sm_{each}" in known]
    assert images >= {("ptx", 90), *(("machine code", each) for each in wanted)}


def test_the_programs_link_no_gpu_library(run):
    linked = run(["ldd", program()]).out
    assert "libc.so" in linked and "nccl" not in linked and "libcuda" not in linked
