"""collbench import, on small logs of each form that nccl-tests and OSU print."""

import gzip
import json
import re

import pytest
from conftest import needs_double, strict_json
from made_up import OSU, nccl_log
from nccl_tests_json import nccl_json

LOG = nccl_log()
OLD_LOG = """\
# nThread 1 nGpus 2 minBytes 1 maxBytes 8192 step: 2(factor) warmup iters: 5 iters: 50 validation: 1
#   Rank  0 Pid 7 on n0 device  0 [0x00] Some GPU
#   Rank  1 Pid 7 on n0 device  1 [0x00] Some GPU
#  size  count   type   redop   time  algbw  busbw  error   time  algbw  busbw  error
      0      0  float     sum   1.50   0.00   0.00  0e+00   1.40   0.00   0.00  0e+00
      0      0  float     sum   1.60   0.00   0.00  0e+00   1.30   0.00   0.00  0e+00
   8192   2048  float     sum   8.19   1.00   1.00  2e-07   8.19   1.00   1.00  5e-01
# Out of bounds values : 1 FAILED
"""


@pytest.fixture
def imported(collbench, write):
    return lambda log, *flags: strict_json(collbench("import", write("a.log", log), *flags).out)


def times(file):
    return [(row["name"], row["real_time"]) for row in file["benchmarks"]]


def each_line(log, prefix):
    return "".join(prefix + line for line in log.splitlines(keepends=True))


def test_rows_keep_their_printed_values_and_say_how_they_were_timed(imported):
    file = imported(
        "+ export NCCL_ALGO=Ring\n+ export TOKEN=secret\nNCCL version 2.9.9+cuda\n" + LOG
    )
    row, case = file["benchmarks"][2], file["collbench"]["cases"][2]
    assert row["name"] == "allreduce/262144/float32/grouped/out_of_place/ranks:4/timing:nccl-tests"
    assert (row["real_time"], row["algbw_GBps"], row["busbw_GBps"]) == (20.49, 51.19, 76.78)
    assert (row["bytes"], row["iterations"], row["wrong"]) == (1 << 20, 20, 0)
    assert "ci_low_us" not in row and "samples_us" not in case
    assert (case["timing"], case["nodes"], case["check"]) == ("nccl-tests", 1, "passed")
    assert (file["context"]["NCCL_ALGO"], file["context"]["nccl_version"]) == ("Ring", "2.9.9")
    assert not {"TOKEN", "host_name", "date"} & set(file["context"])
    assert file["collbench"]["complete"]


@pytest.mark.parametrize(
    "log",
    [
        each_line(LOG, " 0: "),
        each_line(LOG, "[1,0]<stdout>:"),
        each_line(LOG, "2026-01-02T03:04:05.6Z [0] "),
        each_line(LOG, "[default0]:"),
        each_line(LOG, "host 0: "),
        each_line(LOG, "2026-01-02T03:04:05.6Z stdout F "),
        each_line(LOG, "Jan  2 03:04:05 n0 job[12]: "),
        each_line(LOG, "worker-1  | "),
        "\ufeffMy run\n\n" + LOG.replace("\n", "\r\n\r\n"),
        LOG.upper(),
        LOG.replace(" ", "\u00a0"),
        each_line(LOG, "\033[0m\033[1;32m"),
        re.sub(" +", "\t", LOG),
        LOG.encode("utf-16"),
        gzip.compress(LOG.encode()),
        LOG.replace(
            "    -1 ", "    -1n0:7:7 [0] NCCL INFO Launch mode\nn0:7:8 [0] NCCL INFO 8 x\n "
        ),
        re.sub(r"(\.\d\d +0) ", r"\1n0:7:7 [0] NCCL INFO comm 1 2 3\n ", LOG),
        re.sub(r"(?m)^( +\d.*)$", r"\1  2026-01-02 03:04:05", LOG).replace(
            "#wrong\n", "#wrong timestamp\n"
        ),
        LOG.replace("#wrong\n", "#wrong <- my note\n"),
    ],
    ids=range(19),
)
def test_logs_as_jobs_and_people_save_them(imported, log):
    file = imported(log)
    assert not file["collbench"]["warnings"]
    assert times(file) == times(imported(LOG))


def test_per_iteration_columns_are_not_taken_for_the_in_place_time(imported):
    log = nccl_log(wrong=("0 1.1 1.2 1.3 4.0",) * 2).replace(
        "#wrong", "#wrong i_min i_max i_p99 i_cv%"
    )
    assert times(imported(log)) == times(imported(LOG))


@pytest.mark.parametrize(
    "collective, log",
    [
        ("allgather", nccl_log("all_gather")),
        ("alltoall", nccl_log("all_gather", wrong=("0", "N/A"))),
        ("alltoall", "srun ./alltoall_perf\n" + nccl_log("all_gather", wrong=("N/A", "N/A"))),
        ("reducescatter", nccl_log("all_gather", redop="sum")),
        ("reduce", nccl_log(factor=1, root=0)),
        ("broadcast", nccl_log(factor=1, root=0, redop="none")),
        ("sendrecv", nccl_log(factor=1, wrong=("0", "N/A"))),
        ("sendrecv", nccl_log(ranks=2, wrong=("0", "N/A"))),
        ("allreduce", nccl_log(ranks=2)),
    ],
    ids=range(9),
)
def test_the_columns_settle_the_collective(imported, collective, log):
    assert {case["collective"] for case in imported(log)["collbench"]["cases"]} == {collective}


@pytest.mark.parametrize(
    "log, choices",
    [
        (nccl_log("all_gather", wrong=("N/A", "N/A")), "allgather or alltoall"),
        (nccl_log("all_gather", root=0), "gather or scatter"),
        (nccl_log(ranks=2, wrong=("N/A", "N/A")), "allreduce or sendrecv"),
    ],
    ids=range(3),
)
def test_what_the_log_leaves_open_names_the_flag(collbench, write, imported, log, choices):
    refusal = collbench("import", write("a.log", log), status=2)
    refusal.expect_error(f"could be {choices}; give --collective")
    chosen = choices.split()[-1]
    assert times(imported(log, "--collective", chosen))[0][0].startswith(chosen + "/")


def test_ranks_come_from_the_sizes_or_from_the_flag(collbench, write, imported):
    def without_devices(log):
        return re.sub(r"#  Rank +[1-9].*\n", "", log)

    assert "ranks:4" in times(imported(without_devices(nccl_log("all_gather"))))[0][0]
    cut = without_devices(LOG)
    collbench("import", write("a.log", cut), "--ranks", "8", status=2).expect_error("--ranks")
    assert times(imported(cut, "--ranks", "4")) == times(imported(LOG))


def test_rows_that_failed_validation_have_no_row(imported):
    file = imported(nccl_log(wrong=("0", "1e+06")))
    failed = [case for case in file["collbench"]["cases"] if case["status"] == "failed"]
    assert [(case["placement"], case["wrong"]) for case in failed] == [("in_place", 10**6)] * 3
    assert failed[1]["logged_us"] == 20.49
    assert len(file["benchmarks"]) == 3 and not file["collbench"]["complete"]


def test_old_columns_and_rows_of_size_zero(imported):
    cases = imported(OLD_LOG)["collbench"]["cases"]
    assert [case["layout"]["name"] for case in cases] == ["0", "0", "0#2", "0#2", "2048", "2048"]
    assert [case["status"] for case in cases] == ["ok"] * 5 + ["failed"]
    assert cases[0]["name"].endswith("/timing:nccl-tests/depth:50")


@pytest.mark.parametrize("error", ["inf", "-nan"])
def test_an_error_that_is_no_number_fails(imported, error):
    cases = imported(OLD_LOG.replace("2e-07", error))["collbench"]["cases"]
    assert cases[4]["status"] == "failed"


@pytest.mark.parametrize(
    "mode, words",
    [(1, "and barrier after each inner"), (2, "after it, no barrier"), (3, "after each outer one")],
)
def test_blocking_modes_have_their_own_names(imported, mode, words):
    log = LOG.replace("# Using", f"# Blocking Enabled: wait {words}\n# Using")
    assert times(imported(log))[0][0].endswith(f"/blocking:{mode}")


def test_the_flag_does_not_rename_a_table_that_a_command_names(imported):
    table = nccl_log("all_gather", root=0)
    log = f"srun gather_perf\n{table}srun scatter_perf\n{table}"
    assert times(imported(log, "--collective=scatter")) == times(imported(log))[6:]


def test_tables_of_different_hosts_get_a_warning(imported):
    (warning,) = imported(LOG + LOG.replace(" n0 ", " n1 "))["collbench"]["warnings"]
    assert "ran on different hosts" in warning["message"]


@pytest.mark.parametrize(
    "log, cause",
    [
        (LOG.replace("0 OK", "0 FAILED"), "ends in FAILED"),
        (OSU + "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES\n", "BAD TERMINATION"),
        (OSU + "slurmstepd: error: *** JOB 7 ON n0 CANCELLED AT 12:00 ***\n", "CANCELLED"),
    ],
    ids=range(3),
)
def test_a_job_that_was_ended_is_not_complete(imported, log, cause):
    ours = imported(log, "--ranks=4")["collbench"]
    assert not ours["complete"] and cause in ours["ended_by"]


def test_several_tables(collbench, write, imported):
    log = LOG + nccl_log("all_gather") + LOG
    repetitions = [case["repetition"] for case in imported(log)["collbench"]["cases"]]
    assert repetitions == [0] * 12 + [1] * 6
    picked = collbench("import", write("a.log", log), "--collective", "all_gather")
    assert "leaves out 2 other tables" in picked.err
    assert times(strict_json(picked.out)) == times(imported(nccl_log("all_gather")))


def test_a_run_that_died_keeps_its_finished_rows(imported):
    log = LOG[: LOG.rindex("-1") + 2] + "\nn0: Test NCCL failure common.cu:1 'unhandled error'\n"
    file = imported(log)
    assert times(file) == times(imported(LOG))[:4]
    assert [case["status"] for case in file["collbench"]["cases"][4:]] == ["failed"] * 2
    assert "unhandled error" in file["collbench"]["ended_by"]


@pytest.mark.parametrize("damage", ["2.049", "2O.49", "20,49"])
def test_a_damaged_row_is_left_out_by_its_line(collbench, write, damage):
    outcome = collbench("import", write("a.log", LOG.replace("20.49", damage)))
    assert "warning: line 13 is left out" in outcome.err
    assert len(strict_json(outcome.out)["benchmarks"]) == 4


def test_osu_sizes_are_for_one_rank(imported):
    file = imported(each_line(OSU, "[1,0]<stdout>:"), "--ranks", "8", "--nodes", "2")
    row = file["benchmarks"][1]
    assert row["name"] == "allgather/1024/int8/grouped/out_of_place/ranks:8/timing:osu"
    assert (row["real_time"], row["bytes"], row["label"]) == (15.07, 8192, "mpi unchecked")
    assert row["busbw_GBps"] == pytest.approx(8192 / 15.07e3 * 7 / 8)


def test_osu_reduce_scatter_sizes_are_for_all_ranks(imported):
    log = OSU.replace("Allgather", "Reduce_scatter").replace("CHAR", "INT")
    cases = imported(log, "--ranks", "3")["collbench"]["cases"]
    assert [case["bytes"] for case in cases] == [4, 1024, 1048576]
    assert cases[1]["layout"]["sizes"] == [[86, 85, 85]]


def test_osu_validation_and_a_cut_time(imported):
    log = OSU.replace("(us)", "(us) Validation").replace("5.47", "5.47 Pass")
    file = imported(log.replace("15.07", "15.07 Fail").replace("0.69\n", ""), "--ranks", "2")
    assert [case["status"] for case in file["collbench"]["cases"]] == ["ok", "failed"]
    assert "line 6 is left out" in file["collbench"]["warnings"][0]["message"]


@pytest.mark.parametrize(
    "log, flags, message",
    [
        ("", [], "it is empty"),
        ("hello\n", [], "no table of nccl-tests or OSU"),
        ('{"results": []}', [], "it is JSON"),
        (OSU, [], "give --ranks"),
        (OSU, ["--ranks", "2", "--nodes", "3"], "--nodes 3 is more"),
        (OSU.replace("Allgather Latency", "Bandwidth"), [], "not a latency test"),
        (OSU.replace("(us)", "(us) Transmit Size"), [], "without -D"),
        (OSU + LOG, ["--ranks", "4"], "different tools"),
        (LOG, ["--ranks", "8"], "is of 4 ranks"),
        (LOG, ["--collective", "allgather"], "a log of allreduce"),
        (LOG.replace(" time ", " cputime "), [], "without -C"),
        (nccl_log(sizes=()).split("# Out")[0] + "n1: Test NCCL failure x", [], "failed before"),
        (nccl_log(factor=3), [], "fit none of our collectives"),
        (nccl_json(time_key="cpu_time"), [], "without -C"),
        (nccl_json().split("NCCL_ALGO")[0], [], "before its first row: it is truncated"),
    ],
    ids=range(15),
)
def test_refusals(collbench, write, log, flags, message):
    collbench("import", write("a.log", log), *flags, status=2).expect_error(f"a.log.*{message}")


def test_the_log_is_not_overwritten(collbench, write, tmp_path):
    collbench("import", write("a.log", LOG), "-o", "./a.log", status=2).expect_error("is an input")
    assert (tmp_path / "a.log").read_text() == LOG


def test_our_own_compat_table_imports_under_the_same_names(bench, imported):
    outcome = bench("--compat", "nccl-tests", "-b", "8", "-e", "1K", "-f", "2", "-n", "3")
    file = imported(outcome.out)
    assert [name for name, _ in times(file)] == [row["name"] for row in outcome.rows]
    assert file["context"]["backend"] == "mpi"


@needs_double
def test_the_doubles_table_is_refused(bench, collbench, write):
    table = bench("--compat", "nccl-tests", "-b", "64", "-e", "64", simulated=True).out
    collbench("import", write("a.log", table), status=2).expect_error("simulated")


@pytest.mark.parametrize(
    "log, cause",
    [
        (OSU.replace("3730.69", "1.00e-305"), "line 6 is left out: its time is too short"),
        (OSU.replace("3730.69", "1.53e27"), "line 6 is left out: its time or bandwidth is too"),
        (OLD_LOG.replace("1.50   0.00   0.00", "0.50   2e18   2e18"), "line 5 is left out"),
        (OLD_LOG.replace("1.40   0.00   0.00", "1.40   0.00   2e18"), "line 5 is left out"),
    ],
)
def test_figures_that_no_result_file_may_hold_are_left_out(collbench, write, log, cause):
    outcome = collbench("import", write("a.log", log), "--ranks=2")
    assert cause in outcome.err
    assert max(row["real_time"] for row in strict_json(outcome.out)["benchmarks"]) < 1e4


@pytest.mark.parametrize(
    "first, again",
    [
        ("[1,0]<stdout>:", "[1,0]<stdout>:"),
        ("[prterun-n0-77@1,0]<stdout>: ", "[prterun-n0-77@1,0]<stdout>: "),
        ("Fri Jan  2 03:04:05 2026[1,0]<stdout>:", "Fri Jan  2 03:04:06 2026[1,0]<stdout>:"),
        ("[1,0]<stdout>:", "[1,12]<stdout>:n3:7:7 [0] NCCL INFO x\n[1,0]<stdout>:"),
        ("worker-1  | [1,0]<stdout>:", "[1,0]<stdout>:"),
        ("2026-01-02T03:04:05.6Z [0] ", "[0] "),
        ("[default0]:", "[default0]:"),
        ("0: ", "0: "),
        (" 0: ", " 0: "),
        ("n0: ", "n0: "),
    ],
    ids=range(10),
)
def test_tags_inside_rows(imported, first, again):
    file = imported(re.sub(r"( -1| 0)(?= +\d+\.\d\d )", rf"\g<1>{again}", each_line(LOG, first)))
    assert not file["collbench"]["warnings"]
    assert times(file) == times(imported(LOG))


def listing(ranks, kept, **changes):
    """A log of 8 GPUs a host, with the device lines of only these ranks."""

    def device_line(match):
        rank = int(match[1])
        return match[0].replace("device  0", f"device {rank % 8:2}") if rank in kept else ""

    return re.sub(r"#  Rank +(\d+).*\n", device_line, nccl_log(ranks=ranks, for_node=8, **changes))


def ranks_and_nodes(file):
    (job,) = {(case["ranks"], case.get("nodes")) for case in file["collbench"]["cases"]}
    return job


@pytest.mark.parametrize(
    "ranks, kept, nodes",
    [
        (16, (0, 7, 8, 15), 2),
        (16, (0, 1, 15), None),
        (32, (0, 7, 8, 15), None),
        (16, (0, 1), None),
        *[(ranks, (), None) for ranks in (1, 2, 3, 16, 64)],
    ],
)
def test_ranks_come_from_the_bandwidths(imported, ranks, kept, nodes):
    log = listing(ranks, kept, factor=2 * (ranks - 1) / ranks or 1e-9)
    for text in (log, log[log.index("#  size") :]) if not kept else (log,):
        assert ranks_and_nodes(imported(text, "--collective=allreduce")) == (ranks, nodes)


@pytest.mark.parametrize(
    "log, ranks, cause",
    [
        (listing(1024, ()), 1024, r"fit \d+ to 1\d\d\d"),
        (listing(1024, (0, 1023)), 1024, r"fit 1024 to 1\d\d\d"),
        (listing(16, (), sizes=(1024,)), 16, "does not say"),
        (listing(16, (0, 7), factor=1, root=1), 16, "does not say"),
        (listing(2, (), wrong=("N/A", "N/A")), 2, "does not say"),
    ],
    ids=range(5),
)
def test_ranks_are_asked_for_where_several_counts_fit(collbench, write, log, ranks, cause):
    collbench("import", write("a.log", log), status=2).expect_error(f"{cause}.*give --ranks N")
    collbench("import", "a.log", f"--ranks={ranks}", *["--collective=allreduce"] * (ranks == 2))


def test_ranks_cannot_be_fewer_than_the_log_lists(collbench, write):
    log = write("a.log", listing(16, (0, 15), factor=1, root=0))
    collbench("import", log, "--ranks=8", status=2).expect_error("lists rank 15")


@pytest.mark.parametrize(
    "log",
    [
        "# Collective test starting: gather_perf\n" + nccl_log("all_gather", root=0),
        LOG.replace("# Using", "# Blocking Enabled: wait, no barrier\n# Using"),
        each_line(LOG, "[1,0]<stdout>:"),
        OSU.replace("CHAR", "INT"),
        OSU + OSU.replace("Allgather Latency", "Bandwidth"),
    ],
    ids=range(5),
)
@pytest.mark.parametrize("lost", ["#", "# "])
def test_hash_signs_may_be_lost(imported, log, lost):
    whole, file = imported(log, "--ranks=4"), imported(log.replace(lost, ""), "--ranks=4")
    assert file == whole


def test_json_gives_what_the_text_gives(imported):
    file, text = imported(nccl_json()), imported(LOG)
    assert dict(times(file)) == pytest.approx(dict(times(text)), abs=0.005)
    assert file["collbench"]["ranks"] == text["collbench"]["ranks"]
    assert file["collbench"]["complete"] and not file["collbench"]["warnings"]
    assert (file["context"]["NCCL_ALGO"], file["context"]["nccl_version"]) == ("Ring", "2.28.3")
    assert "secret" not in json.dumps(file)
    assert imported(json.dumps(json.loads(nccl_json()), indent=1, sort_keys=True)) == file


def test_json_lists_one_gpu_of_each_process(imported):
    assert ranks_and_nodes(imported(nccl_json(ranks=8, gpus=4))) == (8, 2)


@pytest.mark.parametrize("flags", [["-z", "2", "-u1"], ["--blocking=2", "--unalign", "1"]])
def test_json_settings_name_the_cases(imported, flags):
    log = nccl_json(flags=flags, blocking_collectives="true", aggregated_iterations=3)
    text = LOG.replace("agg iters: 1", "unalign: 1 agg iters: 3")
    text = text.replace("# Using", "# Blocking Enabled: wait, no barrier\n# Using")
    assert dict(times(imported(log))).keys() == dict(times(imported(text))).keys()


@pytest.mark.parametrize("ending, failed", [("", 0), (',"ou', 0), ("}]}", 2)])
def test_json_of_a_run_that_died_keeps_its_finished_rows(imported, ending, failed):
    """A killed job leaves the file cut, and one that meets an error closes it as it stands."""
    log = nccl_json()
    file = imported(log[: log.rindex(',"out_of_place"')] + ending)
    assert times(file) == times(imported(log))[:4]
    assert len(file["collbench"]["cases"]) == 4 + failed
    assert "breaks off" in file["collbench"]["ended_by"]


def test_json_errors(imported):
    ours = imported(nccl_json(wrong=5.0, errors=["Got completion with error 12"]))["collbench"]
    assert {(case["status"], case["wrong"]) for case in ours["cases"]} == {("failed", 5)}
    assert "error 12" in ours["warnings"][0]["message"]
    assert imported(nccl_json(wrong=None))["benchmarks"][0]["label"] == "nccl unchecked"


@pytest.mark.parametrize("ranks, jobs, lag", [(1, 2, 0), (1, 3, 0), (1, 2, 5), (4, 2, 0)])
def test_jobs_that_print_at_once_are_refused(collbench, write, ranks, jobs, lag):
    lines = nccl_log(ranks=ranks, factor=2 * (ranks - 1) / ranks or 1e-9).splitlines(keepends=True)
    timed = sorted((at + job * lag, line) for job in range(jobs) for at, line in enumerate(lines))
    outcome = collbench("import", write("a.log", "".join(line for _, line in timed)), status=2)
    outcome.expect_error(f"{jobs} separate jobs of {ranks} ranks? each.*without MPI=1")


@pytest.mark.parametrize(
    "line, is_death",
    [
        ("Note: with the old driver it ended in a segmentation fault.", False),
        ("Segmentation faults were common, and MPI_Abort was called.", False),
        ("My first job was cancelled at noon, after a bad termination.", False),
        ("Yesterday it exited with exit code 1, a fatal error in my script.", False),
        ("Segmentation fault", True),
        ("run.sh: line 3:  77 Segmentation fault      ./osu_allgather", True),
        ("srun: error: n0: tasks 0-3: Segmentation fault (core dumped)", True),
        ("srun: error: n0: task 1: Exited with exit code 1", True),
        ("srun: error: n0: task 1: Out Of Memory", True),
        ("[n0:77] Signal: Segmentation fault (11)", True),
        ("[n0:77] *** An error occurred in MPI_Allgather", True),
        ("mpirun noticed that process rank 1 with PID 0 on node n0 exited on signal 9", True),
        ("MPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD", True),
        ("Abort(15) on node 1 (rank 1 in comm 0): Fatal error in internal_Allgather: x", True),
        ("Fatal error in PMPI_Allgather: Other MPI error, error stack:", True),
        ("[n0:77:0:77] Caught signal 11 (Segmentation fault: address not mapped)", True),
        ("n0: rank 3 died from signal 11", True),
    ],
)
def test_only_a_programs_own_words_are_a_death(imported, line, is_death):
    file = imported(f"{OSU}\n{line}\n", "--ranks=4")
    assert (len(file["benchmarks"]), file["collbench"]["complete"]) == (3, not is_death)


def test_a_later_test_that_died_before_its_first_row_is_not_complete(imported):
    ours = imported(LOG + LOG[: LOG.index("#   (B)")] + "n1: Test NCCL failure x\n")["collbench"]
    assert not ours["complete"] and "Test NCCL failure" in ours["ended_by"]
