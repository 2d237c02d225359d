"""Jobs that hang, die or are interrupted: what they say, their status, and what they keep."""

import os
import re
import signal
import subprocess

import pytest
from conftest import INTERPOSER, LAUNCHER, needs_double, program, strict_json

# Each case is three collectives: two validated launches and one repeat.
TWO_CASES = ["--sizes=done=8", "--sizes=lost=8", "-w", "0", "-n", "1", "-T", "1"]
IN_THE_SECOND_REPEAT = 5


def fault(rank, what, place=IN_THE_SECOND_REPEAT):
    return {"LD_PRELOAD": INTERPOSER, "SPY_RANK": rank, "SPY_AT": f"{place}:{what}"}


def errors_of(outcome):
    return re.findall(r"collbench: error: (.*)", outcome.err)


def assert_kept(outcome, statuses):
    assert [row["name"].split("/")[1] for row in outcome.rows] == ["done"]
    assert [case["status"] for case in outcome.cases] == statuses
    assert not outcome.file["collbench"]["complete"]


def assert_empty(outcome, error):
    assert outcome.rows == outcome.cases == [] and not outcome.file["collbench"]["complete"]
    assert outcome.file["collbench"]["ended_by"] == error


def assert_timed_out(outcome, pattern):
    (error,) = errors_of(outcome)
    assert re.match(r"allgather/lost/\S+: timed out: the job made no progress for 1 s in ", error)
    assert re.search(pattern, error)
    assert_kept(outcome, ["ok", "failed"])
    assert error.endswith(outcome.cases[1]["reason"])


def test_a_stopped_rank_is_named(bench):
    outcome = bench(*TWO_CASES, ranks=3, env=fault(2, "stop"), status=1)
    assert_timed_out(outcome, r"the timed repeats, \w+ [^:]+: rank 2 \(\S+\) does not answer")
    assert outcome.err.count("rank 1 (") == 0


def test_another_rank_speaks_for_a_stopped_rank_0(bench):
    outcome = bench(*TWO_CASES, ranks=3, env=fault(0, "stop"), status=1)
    (error,) = errors_of(outcome)
    assert re.match(r"allgather/lost/.*: rank 0 \(\S+\) does not answer", error)
    assert_kept(outcome, ["ok"])


@pytest.mark.parametrize("rank", [0, 1])
def test_a_rank_that_is_blocked_inside_the_call_is_named(bench, rank):
    outcome = bench(*TWO_CASES, env=fault(rank, "sleep"), status=1)
    assert_timed_out(outcome, rf"batch: rank {rank} \(\S+\) fell behind, blocked")


def test_a_busy_rank_that_the_others_have_passed_is_named(bench):
    # With nothing to move, the other rank does not wait inside the call.
    arguments = ["--sizes=done=8", "--sizes=lost=0", *TWO_CASES[2:]]
    outcome = bench(*arguments, env=fault(1, "spin"), status=1)
    assert_timed_out(outcome, r"batch: rank 1 \(\S+\) fell behind, and the other ranks are further")


def test_a_job_that_is_slow_but_moves_is_left_alone(bench):
    slow = {"LD_PRELOAD": INTERPOSER, "SPY_RANK": 1, "SPY_DELAY_MS": 300}
    assert bench("--sizes=8", "-w0", "-n8", "-T2", env=slow).file["collbench"]["complete"]


def test_a_rank_that_never_starts_mpi(bench):
    outcome = bench(*TWO_CASES, env=fault(1, "stop", "init"), status=1)
    error = errors_of(outcome)[0]
    assert re.match(r"timed out: rank 0 \(\S+\) made no progress for 1 s in MPI_Init", error)
    assert_empty(outcome, error)


@pytest.mark.parametrize("rank", [1, "all"])
def test_a_finalise_that_hangs_is_only_a_warning(bench, rank):
    outcome = bench(*TWO_CASES, env=fault(rank, "sleep", "finalize"))
    assert len(re.findall(r"warning: .* for 1 s in MPI_Finalize: .*rank 1 \(", outcome.err)) == 1
    assert errors_of(outcome) == [] and " ok\n" in outcome.out
    assert len(outcome.rows) == 2 and outcome.file["collbench"]["complete"]


def test_a_finalise_that_hangs_does_not_hide_a_failure(bench):
    outcome = bench("--sizes=100000@1G", "-T1", env=fault("all", "sleep", "finalize"), status=1)
    assert "does not fit" in outcome.err and "MPI_Finalize" in outcome.err


@pytest.mark.parametrize("rank", [0, 1])
def test_a_killed_rank_leaves_the_finished_cases(bench, rank):
    outcome = bench(*TWO_CASES, env=fault(rank, "kill"), status=None)
    assert outcome.status != 0 and re.search("Killed|signal 9", outcome.out + outcome.err)
    assert_kept(outcome, ["ok"])


@needs_double
def test_a_hung_nccl_collective(bench):
    # On GPUs one collective lines them up before each of those, and one more at the start.
    outcome = bench(*TWO_CASES, simulated=True, env={"DOUBLE_FAULT": "hang:1:11"}, status=1)
    assert_timed_out(outcome, r"waiting for the batch: .* rank 0 \(\S+\) and rank 1 \(\S+\) wait")


@needs_double
def test_a_hung_nccl_init(bench):
    outcome = bench(*TWO_CASES, simulated=True, env={"DOUBLE_FAULT": "hang-init:1:1"}, status=1)
    (error,) = errors_of(outcome)
    assert re.search(r"\(ncclCommInitRank\): rank 1 \(\S+\) fell behind", error)
    assert_empty(outcome, error)


@pytest.mark.parametrize(
    ("environment", "place"),
    [
        (fault(1, "sleep", "init"), r"in MPI_Init on rank [01] \("),
        (fault(1, "sleep", 1), r"in a launch on new data.*rank 1 \(\S+\) fell behind"),
        pytest.param(
            {"DOUBLE_FAULT": "hang-init:1:1"}, r"ncclCommInitRank.*rank 1 \(", marks=needs_double
        ),
    ],
)
def test_a_stuck_start_says_where_and_ctrl_c_then_leaves_the_older_file(
    start_job, tmp_path, environment, place
):
    (tmp_path / "run.json").write_text("older")
    simulated = "DOUBLE_FAULT" in environment
    backend = "nccl" if simulated else "mpi"
    job = start_job(environment, program(simulated=simulated), f"--backend={backend}")
    line = next(line for line in job.stderr if "no progress" in line)
    job.send_signal(signal.SIGINT)
    job.communicate(timeout=50)
    assert re.search(f"note: still waiting: .* for 5 s .*{place}", line)
    assert (tmp_path / "run.json").read_text() == "older"


def obey_ctrl_c():
    """A shell's background job, which the tests may be, ignores it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def start_job(tmp_path):
    """Starts two ranks that write run.json, and ends them after the test."""
    jobs = []

    def start(environment, *command):
        settings = [f"{name}={value}" for name, value in environment.items()]
        job = subprocess.Popen(
            [LAUNCHER, "-np", "2", "env", *settings, *command, "--benchmark_out=run.json"],
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=obey_ctrl_c,
        )
        jobs.append(job)
        return job

    yield start
    for job in jobs:
        job.terminate()
        job.communicate()


@pytest.fixture
def stuck_job(start_job):
    """Starts a job whose last rank gets stuck, and returns once it has printed that many rows."""

    def start(arguments, rows):
        command = [program(), "--backend=mpi", *arguments, "-w0", "-n1", "-T60"]
        job = start_job(fault(1, "sleep", 3 * rows + 2), *command)
        while rows > 0:
            line = job.stdout.readline()
            assert line
            rows -= line.endswith(" ok\n")
        return job

    return start


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_job_keeps_its_finished_cases(stuck_job, tmp_path, number):
    job = stuck_job(TWO_CASES[:2], rows=1)
    job.send_signal(number)
    err = job.communicate(timeout=50)[1]
    file = strict_json((tmp_path / "run.json").read_text())
    if file["context"]["mpi_version"].startswith("MPICH"):
        assert job.returncode == 128 + number
        assert err.count("collbench: error:") == err.count(f"interrupted by {number.name}") == 1
        assert number.name in file["collbench"]["ended_by"]
    assert job.returncode != 0 and not file["collbench"]["complete"]
    assert [case["status"] for case in file["collbench"]["cases"]] == ["ok"]
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


def test_ctrl_c_that_also_ends_the_reader_of_the_output(tmp_path):
    settings = {key: str(value) for key, value in fault("all", "sleep").items()}
    with subprocess.Popen(
        [program(), "--backend=mpi", *TWO_CASES[:-2], "--benchmark_out=run.json"],
        cwd=tmp_path,
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=obey_ctrl_c,
    ) as job:
        assert any(line.endswith(b" ok\n") for line in job.stdout)
        job.stdout.close()
        job.send_signal(signal.SIGINT)
    assert job.returncode == 130
    assert "SIGINT" in strict_json((tmp_path / "run.json").read_text())["collbench"]["ended_by"]


def test_every_row_that_was_printed_is_in_the_file(stuck_job, tmp_path):
    # So many that rewrites are spaced out, and the last ones must not wait for the stuck case.
    stuck_job(["-b8", "-e24008", "-i8"], rows=3000)
    file = strict_json((tmp_path / "run.json").read_text())
    assert len(file["benchmarks"]) == 3000 and not file["collbench"]["complete"]
    assert file["collbench"]["ran_to_end"] is False
