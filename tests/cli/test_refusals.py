"""Bad input, and results that cannot be saved."""

import pytest
from conftest import LAUNCHER, program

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
    (["--compat", "nccl-tests", "-z", "1"], "--timing isolated"),
    (["--compat", "nccl-tests", "-J", "x.json"], "--benchmark_out"),
    (["--compat", "nccl-tests", "-o", "mulsum"], "use avg"),
    (["--compat", "nccl-tests", "--sizes", "8"], "does not go with --compat"),
    (["--layout", "."], "Is a directory"),
    (["--layout", "nope"], "use gpt-layer"),
    (["-d", "fp17"], "float16, bfloat16, float32"),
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


@pytest.mark.parametrize("other", [["--sizes=x=2"], ["--sizes=x=1", "-w", "1"], ["--sizes=y"]])
def test_ranks_with_different_arguments_are_refused(run, other):
    first = ["-np", "1", program(), "--sizes=x=1"]
    outcome = run([LAUNCHER, *first, ":", "-np", "1", program(), *other])
    assert outcome.status == 2
    assert outcome.err.count("collbench: error: rank 1 (") == 1


def test_a_foreign_launcher_is_refused(bench):
    outcome = bench(ranks=1, env={"OMPI_COMM_WORLD_SIZE": "2"}, status=2)
    assert "started 2 tasks" in outcome.err and outcome.out == ""


def test_help_and_version_print_once(bench):
    assert bench("--help").out.count("Usage:") == 1
    assert bench("--version").out.count("collbench 0.") == 1


def test_a_case_that_does_not_fit_fails_alone(bench):
    outcome = bench("--sizes", "huge=100000@1G", "--sizes", "small=8", status=1)
    assert "does not fit in memory" in outcome.err
    assert [case["status"] for case in outcome.cases] == ["failed", "ok"]
    assert [row["name"].split("/")[1] for row in outcome.rows] == ["small"]


def test_a_full_disk_is_an_error_and_the_table_survives(bench):
    outcome = bench("--sizes", "8", "--benchmark_out=/dev/full", status=1)
    assert "No space left on device" in outcome.err
    assert outcome.out.split()[-1] == "ok"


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
