"""Bad input, and results that cannot be saved."""

import resource
import subprocess
from pathlib import Path

import pytest
from conftest import LAUNCHER, program, strict_json

BAD_ARGUMENTS = [
    (["--sizes", "1.5M"], "--sizes: bad size '1.5M'"),
    (["--sizes", "-4"], "bad size '-4'"),
    (["--sizes", ""], "is empty"),
    (["--sizes=", "-n", "1"], "is empty"),
    (["--sizes", "1", "2"], "not expected: '2'"),
    (["--sizes", "6B", "-d", "all"], "whole number of float32"),
    (["--sizes", "a=1", "--sizes", "a=2"], "two layouts are called 'a'"),
    (["--sizes", "4194304G"], "2^53"),
    (["--sizes", "a=256@320,b=4K"], "repeat --sizes for each layout"),
    (["--sizes", "256@320,b=4K"], "repeat --sizes for each layout"),
    (["--benchmark_out", "--graph"], "looks like an option"),
    (["--sizes", "5/4/4"], "3 counts, for a group of 2 ranks"),
    (["--sizes", "18446744073709551616"], "bad size"),
    (["-m", "4K:16M"], "whole number from 1"),
    (["-m", "abc"], "whole number from 1"),
    (["-T", "mpi_half"], "whole number from 0"),
    (["-T", "-1"], "whole number from 0"),
    (["-T", "0.5"], "whole number from 0"),
    (["-n", "18446744073709551617"], "limit of 10000000"),
    (["-n", ""], "whole number"),
    (["-n", "0x10"], "whole number"),
    (["-e", "99999999999999999999G"], "limit of 2^53"),
    (["--groups", "rack"], "node, rail"),
    (["--compat", "nccl-tests", "--per-rank"], "does not go with --compat"),
    (["-b", "0"], "whole number of bytes"),
    (["-b", "1.5K"], "whole number of bytes"),
    (["-e", "4T"], "whole number of bytes"),
    (["-b", "8", "-i", "0"], "whole number of bytes"),
    (["-b", "8", "-f", "1"], "from 2 to"),
    (["-b", "8", "-f", "2", "-i", "8"], "drop one of them"),
    (["-b", "2K", "-e", "1K"], "above its maximum"),
    (["-b", "1", "-e", "2", "-f", "2"], "nothing is left to run"),
    (["--sizes", "8", "-m", "4"], "N@SIZE"),
    (["--depth", "4"], "add --timing pipelined"),
    (["--timing", "pipelined", "--alloc", "per-repeat"], "drop one of them"),
    (["--groups", "size:3"], "does not divide"),
    (["--devices", "0,1"], "drop it, or --backend mpi"),
    (["--register", "1"], "drop it, or --backend mpi"),
    (["-R", "3"], "0, 1, 2"),
    (["-g", "4"], "mpirun -np 8 "),
    (["-a", "1"], "needs --compat nccl-tests"),
    (["--compat", "osu"], "use nccl-tests"),
    (["-z", "1"], "--timing isolated"),
    (["-N", "2"], "--benchmark_repetitions"),
    (["-J", "x.json"], "--benchmark_out"),
    (["--compat", "nccl-tests", "-J", "x.csv"], "must end in .json"),
    (["--compat", "nccl-tests", "-z", "1", "-G", "1"], "one graph"),
    (["--compat", "nccl-tests", "-y", "1"], "streams of their own"),
    (["--compat", "nccl-tests", "-o", "mulsum"], "use avg"),
    (["--compat", "nccl-tests", "--sizes", "8"], "does not go with --compat"),
    (["--layout", "."], "Is a directory"),
    (["--layout", "nope"], "use gpt-layer"),
    (["-d", "fp17"], "float16, bfloat16, float32"),
    (["-d", "fp17"], "int64, uint64, all"),
    (["-o", "xor"], "sum, prod, min, max, avg, all"),
    (["--strategy", "fast"], "each, grouped"),
    (["--placement", "up"], "in, out, both"),
    (["--backend", "gloo"], "auto, nccl, mpi"),
    (["--graph", "--alloc", "per-repeat"], "drop one of them"),
    (["-n", "0"], "from 1 to"),
    (["-n", "10000001"], "limit of 10000000"),
    (["-n", "1.5"], "whole number"),
    (["-n", "3", "--benchmark_min_time=4x"], "drop one of them"),
    (["-w", "-1"], "whole number"),
    (["--streams", "0"], "from 1 to"),
    (["--benchmark_min_time=nan"], "not a time"),
    (["--benchmark_format=xml"], "console, json, csv"),
    (["--benchmark_filter=nothing"], "selects no case"),
    (["--benchmark_filter=("], "regular expression"),
    (["--benchmark_context=novalue"], "KEY=VALUE"),
    (["--benchmark_repetitions=100000", "-d", "all"], "limit of 100000"),
    (["--benchmark_out=missing/run.json"], "No such file or directory"),
    (["--benchmark_out=."], "Is a directory"),
    (["--benchmark_out=", "-n", "1"], "file name is empty"),
    (["--frobnicate"], "--help"),
]


@pytest.mark.parametrize(("arguments", "message"), BAD_ARGUMENTS)
def test_bad_input_is_one_message_and_leaves_an_older_file_alone(
    bench, tmp_path, arguments, message
):
    (tmp_path / "run.json").write_text("older")
    outcome = bench(*arguments, status=2)
    assert outcome.err.count("collbench: error:") == 1
    assert message in outcome.err
    assert outcome.out == ""
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]


def test_a_root_or_shards_that_the_collective_cannot_have(bench):
    assert "no rank 2 in a group of 2" in bench("-r", "2", collective="gather", status=2).err
    assert "one count for all ranks" in bench("--sizes=5/4", collective="gather", status=2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--matrix", "m.txt", "--skew", "2"], "drop --skew"),
        (["--matrix", "m.txt", "-m", "2"], "shape a sweep"),
        (["--matrix", "m.txt", "--benchmark_out=m.txt"], "m.txt"),
        (["--matrix", "m.txt", "--compat", "nccl-tests"], "does not go with --compat"),
        (["--matrix", "none.txt"], "--matrix: cannot read 'none.txt'"),
        (["--matrix", "three.txt"], "three.txt:1"),
        (["--matrix="], "name is empty"),
        (["--skew", "lots"], "--skew: 'lots' is not a skew"),
        (["--skew", "0.5"], "from 1 to 2 times"),
        (["--skew", "2.5"], "from 1 to 2 times"),
    ],
)
def test_bad_matrices_and_skews(bench, write, arguments, message):
    write("m.txt", "0 8\n4 0\n")
    write("three.txt", "1 1 1\n" * 3)
    outcome = bench(*arguments, collective="alltoallv", status=2)
    assert outcome.err.count("collbench: error:") == 1 and message in outcome.err


def test_what_mpi_3_lacks_is_named(bench):
    if not bench("--sizes", "1", "-n", "1").file["context"]["mpi_version"].startswith("Open MPI"):
        pytest.skip("this MPI lacks nothing")
    for arguments in (["--graph"], ["--sizes", "2G"]):
        assert "needs MPI 4, which Open MPI" in bench(*arguments, status=2).err


@pytest.mark.parametrize(("collective", "sizes"), [("allgather", "2G/5"), ("broadcast", "1G,1")])
def test_sizes_that_overflow_in_mpich_4_0_are_refused(bench, collective, sizes):
    if not bench("--sizes", "1", "-n", "1").file["context"]["mpi_version"].startswith("MPICH 4.0"):
        pytest.skip("only MPICH 4.0 has both faults")
    assert "overflows" in bench("--sizes", sizes, collective=collective, status=2).err


def test_nccl_without_a_gpu_never_falls_back(bench):
    outcome = bench("--backend", "nccl", env={"CUDA_VISIBLE_DEVICES": ""}, status=2)
    assert "--backend nccl cannot run (no GPU: " in outcome.err
    assert outcome.out == "" and not outcome.path.exists()


def test_auto_without_a_gpu_says_why_it_is_mpi(bench):
    outcome = bench("--backend", "auto", "--sizes", "8", env={"CUDA_VISIBLE_DEVICES": ""})
    assert "mpi (no GPU: " in outcome.out


def on_two_ranks(run, first, second, programs=None):
    one, other = programs or (program(), program())
    command = [LAUNCHER, "-np", "1", *first[:-1], one, *first[-1].split(), ":", "-np", "1"]
    return run([*command, *second[:-1], other, *second[-1].split()], {"BENCHMARK_OUT": "run.json"})


def assert_refused_once(outcome, message):
    assert outcome.status == 2 and outcome.out == ""
    assert outcome.err.count("collbench:") == outcome.err.count("collbench: error: rank 1 (") == 1
    assert message in outcome.err
    assert outcome.path.read_text() == "older"


@pytest.fixture
def older_file(tmp_path):
    (tmp_path / "run.json").write_text("older")


@pytest.mark.usefixtures("older_file")
@pytest.mark.parametrize(
    "other", ["--sizes=x=2", "--sizes=x=1 -w 1", "--sizes=x=1 -T 9", "--sizes=x=1 --per-rank"]
)
def test_ranks_with_different_arguments_are_refused(run, other):
    outcome = on_two_ranks(run, ["--sizes=x=1"], [other])
    assert_refused_once(outcome, f"arguments or layouts: '{other}' against '--sizes=x=1'")


@pytest.mark.usefixtures("older_file")
def test_a_bad_argument_on_one_rank_is_printed_once(run):
    assert_refused_once(on_two_ranks(run, ["--sizes=1"], ["--sizes=y"]), "bad size 'y'")


@pytest.mark.usefixtures("older_file")
@pytest.mark.parametrize("other", ["allreduce", "links"])
def test_different_programs_are_refused(run, other):
    outcome = on_two_ranks(run, [""], [""], (program(), program(other)))
    assert_refused_once(outcome, f"programs: bench_{other} against bench_allgather")


def test_a_result_file_that_only_another_rank_asks_for_is_refused(run):
    rank = ["-np", "1", program()]
    outcome = run([LAUNCHER, *rank, ":", *rank, "--benchmark_out=run.json"])
    assert outcome.status == 2 and "only rank 0 writes results" in outcome.err


def test_builds_of_other_sources_are_refused(bench, run, tmp_path):
    sources = bench("--sizes=1").file["context"]["collbench_sources"]
    (tmp_path / "run.json").write_text("older")
    other = tmp_path / "other"
    other.write_bytes(Path(program()).read_bytes().replace(sources.encode(), b"0" * len(sources)))
    other.chmod(0o755)
    outcome = on_two_ranks(run, [""], [""], (program(), other))
    assert_refused_once(outcome, "differ in their builds")
    assert sources in outcome.err and "sources 000000000000" in outcome.err


@pytest.mark.usefixtures("older_file")
def test_a_layout_file_that_differs_between_hosts_is_refused(run, tmp_path):
    (tmp_path / "there").mkdir()
    (tmp_path / "sizes.txt").write_text("8\n")
    (tmp_path / "there/sizes.txt").write_text("9\n")
    outcome = on_two_ranks(
        run, ["--layout=sizes.txt"], ["env", "-C", "there", "--layout=sizes.txt"]
    )
    assert_refused_once(outcome, "its copy of the layout file 'sizes.txt' differs")


@pytest.mark.usefixtures("older_file")
@pytest.mark.parametrize(("ranks", "seen"), [(1, "one rank in each"), (2, "2 ranks")])
def test_a_launcher_with_another_task_count_is_refused(bench, ranks, seen):
    outcome = bench(ranks=ranks, env={"OMPI_COMM_WORLD_SIZE": "3"}, status=2)
    assert outcome.err.count(f"started 3 tasks (OMPI_COMM_WORLD_SIZE), but MPI sees {seen}") == 1
    assert outcome.out == "" and outcome.path.read_text() == "older"


@pytest.mark.usefixtures("older_file")
def test_the_tasks_of_a_foreign_launcher_print_one_message(run):
    outcomes = [
        run([program()], {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": task}) for task in "01"
    ]
    assert [(each.status, each.out) for each in outcomes] == [(2, ""), (2, "")]
    assert "started 2 tasks" in outcomes[0].err and outcomes[1].err == ""


def test_a_launcher_inside_a_scheduler_step_runs(bench):
    assert bench("--sizes=8", env={"SLURM_STEP_NUM_TASKS": 1, "SLURM_NTASKS": 8}).rows


def test_help_and_version_print_once(bench):
    text = bench("--help").out
    assert text.count("Usage:") == text.count("\nExamples:\n  mpirun") == 1
    assert "\nHow to launch it:\n  --strategy LIST " in text
    assert max(map(len, text.splitlines())) <= 100
    assert bench("--version").out.count("collbench 0.") == 1


def test_a_full_disk_is_an_error_and_the_table_survives(bench):
    outcome = bench("--sizes", "8", "--benchmark_out=/dev/full", status=1)
    assert "No space left on device" in outcome.err
    assert " ok\n" in outcome.out


def test_a_file_that_outgrows_its_disk_stays_valid_and_is_an_error(tmp_path):
    arguments = ["--sizes=8", "--sizes=9", "-n", "2000", "--benchmark_out=run.json"]
    with subprocess.Popen(
        [program(), "--backend=mpi", "--layout=/dev/stdin", *arguments],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as job:
        # More than a pipe holds, so that MPI has made its own files before the limit applies.
        job.stdin.write("\n" * (1 << 20))
        resource.prlimit(job.pid, resource.RLIMIT_FSIZE, (8000, 8000))
        out, err = job.communicate("7\n", timeout=60)
    assert job.returncode == 1 and out.count(" ok\n") == 3
    assert err.count("error: cannot write 'run.json': File too large") == 1
    assert not strict_json((tmp_path / "run.json").read_text())["collbench"]["complete"]
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


def test_a_link_is_written_through(bench, tmp_path):
    (tmp_path / "run.json").symlink_to("target.json")
    outcome = bench("--sizes", "8", "--sizes", "9")
    assert outcome.path.is_symlink() and len(outcome.rows) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.json", "target.json"]


def test_a_log_behind_dev_stdout_is_kept(run, tmp_path):
    script = 'exec >job.log; echo before; "$0" --sizes 8 --benchmark_out=/dev/stdout; echo after'
    run(["sh", "-c", script, program()])
    log = (tmp_path / "job.log").read_text()
    assert log.startswith("before\ncollbench") and log.endswith("}\nafter\n")
