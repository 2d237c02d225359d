"""nccl-tests' own names, and the ways in which people launch that tool."""

import json
import os
import re
import signal
import subprocess

import pytest
from conftest import BUILD, INTERPOSER, LAUNCHER, needs_double, program
from test_compat import COMPAT, average, table
from test_endings import obey_ctrl_c

NAMES = ["all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "alltoall"]
NAMES += ["gather", "scatter", "sendrecv"]
SWEEP = ["-b", "1K", "-e", "2K", "-f", "2", "-n", "2"]
# A user's shell has none of the settings that CTest makes for Open MPI.
PLAIN = ["env", *(f"-u{name}" for name in os.environ if name.startswith(("OMPI_", "PRTE_")))]


def perf(name="all_reduce"):
    return str(BUILD / f"bin/nccl-tests/{name}_perf")


def groups(outcome):
    return [int(each) for each in re.findall(r"#  Rank +\d+ Group +(\d+)", outcome.out)]


@pytest.mark.parametrize("name", NAMES)
def test_each_name_starts_its_own_ranks(run, name):
    outcome = run([*PLAIN, perf(name), *SWEEP, "-g", "2", "--backend", "mpi"])
    assert outcome.status == 0, outcome.err
    assert f"# Collective test starting: {name}_perf\n# nThread 1 nGpus 2 " in outcome.out
    assert f"# note: -g started 2 ranks through {LAUNCHER}" in outcome.out
    assert len(groups(outcome)) == len(table(outcome)) == 2


@needs_double
def test_a_name_on_the_path_takes_a_gpu_for_each_thread_and_gpu(run, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/all_reduce_perf_mpi").symlink_to(program("allreduce", simulated=True))
    path = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    outcome = run(["all_reduce_perf_mpi", *SWEEP, "-g2", "-t2"], path)
    assert re.findall(r"device +(\d) ", outcome.out) == ["0", "1", "2", "3"]
    outcome = run(["all_reduce_perf_mpi", *SWEEP, "-g2"], path | {"NCCL_TESTS_DEVICE": "4"})
    assert re.findall(r"device +(\d) ", outcome.out) == ["4", "5"]


def test_standard_input_is_left_to_the_script_unless_it_is_an_input(run):
    start = f"{program()} -g2 -n1 --backend=mpi"
    outcome = run(["sh", "-c", f"echo rest | {{ {start} --sizes=8; cat; }}"])
    assert " ok\n" in outcome.out and outcome.out.endswith("\nrest\n")
    outcome = run(["sh", "-c", f"echo 4096 | {start} --layout=/dev/stdin"])
    assert " 16384 " in outcome.out


@pytest.mark.parametrize(
    ("collective", "arguments"),
    [("allgather", "--sizes 8"), ("links", "--sizes 8"), ("step", "--model resnet50 --shard ddp")],
)
def test_our_own_programs_start_their_ranks_too(run, collective, arguments):
    command = [program(collective), *arguments.split(), "-g2", "-n1", "--backend=mpi"]
    outcome = run([*command, "--benchmark_out=run.json"])
    assert outcome.status == 0 and len(outcome.file["collbench"]["ranks"]) == 2
    assert "-g started 2 ranks" in outcome.out


def test_the_ranks_stay_on_this_host_of_a_slurm_job_and_give_their_status(run):
    job = {"SLURM_JOBID": "1", "SLURM_JOB_ID": "1", "SLURM_NODELIST": "localhost"}
    job |= {"SLURM_NNODES": "1", "SLURM_STEP_NUM_TASKS": "1", "SLURM_PROCID": "0"}
    command = [perf(), *SWEEP, "-g2", "--backend=mpi"]
    outcome = run(command, job | {"NCCL_TESTS_MIN_BW": "1e9"})
    assert outcome.status == 1 and len(table(outcome)) == 2


def test_under_a_launcher_the_line_keeps_compat(run):
    outcome = run([LAUNCHER, "-np", "2", perf(), "-b", "8", "-g", "8"])
    assert outcome.status == 2
    outcome.expect_error(r"mpirun -np 16 \S*all_reduce_perf --compat nccl-tests -b 8\n")


@pytest.mark.parametrize("more", [[], ["-g", "2"]])
@pytest.mark.parametrize("rank", ["0", "3"])
def test_torchrun_is_refused(run, rank, more):
    outcome = run([perf(), *SWEEP, *more], {"RANK": rank, "WORLD_SIZE": "4"})
    assert outcome.status == 2 and outcome.out == ""
    outcome.expect_error("torchrun.*mpirun -np 4")


@pytest.mark.parametrize("ranks", [1, 2])
def test_those_variables_do_no_harm_under_mpi(bench, ranks):
    assert bench("--sizes=8", ranks=ranks, env={"RANK": 0, "WORLD_SIZE": 4}).rows


def test_ubuntus_mpich_is_named(run):
    if "MPICH" not in run([program(), "--version"]).out:
        pytest.skip("needs MPICH")
    outcome = run([program()], {"MPI_LOCALNRANKS": "2", "MPI_LOCALRANKID": "0"})
    assert outcome.status == 2
    outcome.expect_error("Ubuntu 24.04's MPICH package.*Open MPI")


@pytest.mark.parametrize(
    ("variables", "colours"),
    [
        ({"SPLIT_MASK": "0x1"}, [0, 1, 0, 1]),
        ({"SPLIT_MASK": "12", "SPLIT": "MOD 2"}, [0, 0, 2, 2]),
        ({"SPLIT_MASK": "0x7"}, [0, 1, 2, 3]),
        ({"SPLIT": "AND 0x0"}, [0, 0, 0, 0]),
        ({"SPLIT": "or 0b1"}, [1, 1, 3, 3]),
        ({"SPLIT": "%2"}, [0, 1, 0, 1]),
        ({"SPLIT": "DIV 2"}, [0, 0, 1, 1]),
        ({"SPLIT": "/ 8"}, [0, 0, 0, 0]),
    ],
)
def test_a_split_divides_the_ranks(bench, variables, colours):
    environment = {f"NCCL_TESTS_{name}": value for name, value in variables.items()}
    outcome = bench(*COMPAT, *SWEEP, ranks=4, env=environment)
    assert groups(outcome) == colours
    size = colours.count(colours[0])
    assert table(outcome)[0][1] == str(256 // size) and outcome.cases[0]["ranks"] == size
    assert ("/groups:split/" in outcome.rows[0]["name"]) == (size < 4)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("SPLIT", "XOR 1", "is no split"),
        ("SPLIT", "MOD 0", "is no split"),
        ("SPLIT", "AND", "is no split"),
        ("SPLIT_MASK", "seven", "no hexadecimal mask"),
        ("SPLIT", "MOD 2", "groups of different sizes"),
    ],
)
def test_a_bad_split(bench, name, value, message):
    outcome = bench(*COMPAT, ranks=3, env={f"NCCL_TESTS_{name}": value}, status=2)
    outcome.expect_error(f"NCCL_TESTS_{name}.*{message}")


@pytest.mark.parametrize("mode", ["1", "2", "3"])
def test_blocking_has_the_name_that_its_log_is_imported_under(bench, collbench, write, mode):
    outcome = bench(*COMPAT, *SWEEP, "-z", mode, env={"NCCL_TESTS_SPLIT": "MOD 2"}, ranks=4)
    names = [row["name"] for row in outcome.rows]
    assert names[0].endswith(f"/blocking:{mode}") and outcome.cases[0]["blocking"] == int(mode)
    imported = json.loads(collbench("import", write("run.log", outcome.out)).out)
    assert [row["name"].split("/", 2)[2] for row in imported["benchmarks"]] == [
        name.split("/", 2)[2] for name in names
    ]


@pytest.mark.parametrize(("mode", "waits"), [("1", True), ("2", False), ("3", False)])
def test_only_z_1_times_the_barrier(bench, mode, waits):
    # The slow rank is in another group, so rank 0 can meet it only in a barrier.
    slow = {"LD_PRELOAD": INTERPOSER, "SPY_RANK": 1, "SPY_DELAY_MS": 200}
    arguments = ["-b1K", "-e1K", "-n2", "-w0", "-c0", "-a0", "-z", mode]
    outcome = bench(*COMPAT, *arguments, env=slow | {"NCCL_TESTS_SPLIT_MASK": 1})
    assert (outcome.rows[0]["real_time"] > 100_000) == waits


def test_cycles_repeat_each_types_sweep(bench, run):
    arguments = [*COMPAT, *SWEEP, "-N", "2", "-d", "half,float"]
    outcome = bench(*arguments)
    assert [(row[0], row[2]) for row in table(outcome)] == [
        (size, dtype) for dtype in ("half", "float") for size in ("1024", "2048") * 2
    ]
    assert [case["repetition"] for case in outcome.cases] == [0, 1] * 8
    # With no file, the results are not kept, and must still count.
    outcome = run([program("sendrecv"), *arguments, "--backend=mpi"])
    rates = [float(row[column]) for row in table(outcome) for column in (7, 11)]
    assert float(average(outcome)[0]) == pytest.approx(sum(rates) / 16, abs=0.006)


@pytest.mark.parametrize("more", [[], ["--benchmark_out=run.json", "-J", "its.json"]])
def test_no_end_but_an_interruption(tmp_path, collbench, more):
    with subprocess.Popen(
        [perf(), *SWEEP, "-N", "0", "--backend=mpi", *more],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=obey_ctrl_c,
    ) as job:
        rows = (line for line in job.stdout if not line.startswith("#"))
        assert [next(rows).split()[0] for _ in range(20)] == ["1024", "2048"] * 10
        job.send_signal(signal.SIGINT)
        assert "# Out of bounds values : 0 OK" in job.stdout.read()
    assert job.returncode == 130
    if more:
        assert len(json.loads((tmp_path / "its.json").read_text())["results"]) >= 20
        collbench("report", "run.json", "-o", "run.html")


def test_the_json_file_has_the_table_and_replaces_nothing(bench, write, tmp_path):
    environment = {"NCCL_ALGO": "Ring", "MY_TOKEN": "secret"}
    arguments = [*COMPAT, *SWEEP, "-J", write("its.json", "older")]
    outcome = bench(*arguments, collective="alltoall", env=environment)
    assert (tmp_path / "its.json").read_text() == "older" and "its.json.0" in outcome.out
    file = json.loads((tmp_path / "its.json.0").read_text())
    assert file["env"] == ["NCCL_ALGO=Ring"] and file["config"]["step_factor"] == 2
    assert [device["rank"] for device in file["config"]["devices"]] == [0, 1]
    for entry, row in zip(file["results"], table(outcome), strict=True):
        assert [str(entry[key]).strip() for key in ("size", "count", "type", "redop", "root")] == (
            row[:5]
        )
        assert entry["out_of_place"]["time"] == pytest.approx(float(row[5]), rel=0.01, abs=0.006)
        assert (entry["out_of_place"]["nwrong"], entry["in_place"]["nwrong"]) == (0, None)
    assert file["out_of_bounds"] == {"count": 0, "okay": "true"}
    assert file["average_bus_bandwidth"] == {
        "bandwidth": pytest.approx(float(average(outcome)[0]), rel=1e-4),
        "okay": "unchecked",
    }
