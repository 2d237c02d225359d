"""--compat nccl-tests, read as that tool's parsers read it."""

import re

import pytest
from conftest import COLLECTIVES, needs_double

COMPAT = ["--compat", "nccl-tests"]
COLUMNS = ["size", "count", "type", "redop", "root", *["time", "algbw", "busbw", "#wrong"] * 2]


def table(outcome):
    text = outcome.out[
        outcome.out.index("out-of-place") : outcome.out.index("Out of bounds values")
    ]
    header, _, *rows = text.splitlines()[1:-1]
    assert header[1:].split() == COLUMNS
    rows = [row for row in rows if not row.startswith("#")]
    for row in rows:
        # As in nccl-tests, N/A under #wrong ends a column short.
        assert len(row) == len(header.rstrip()) - row.split()[8::4].count("N/A")
    return [row.split() for row in rows]


def average(outcome):
    return re.search(r"# Avg bus bandwidth    : (\S+) (\w*)", outcome.out).groups()


@pytest.mark.parametrize("simulated", [False, pytest.param(True, marks=needs_double)])
@pytest.mark.parametrize("collective", COLLECTIVES)
def test_each_program_prints_the_table(bench, collective, simulated):
    arguments = [*COMPAT, "-b", "48K", "-e", "96K", "-f", "2", "-g", "1", "-t", "1", "-n", "2"]
    outcome = bench(*arguments, collective=collective, ranks=3, simulated=simulated)
    blocks, factor = COLLECTIVES[collective]
    rows = table(outcome)
    assert [row[:3] for row in rows] == [
        [str(size), str(size // 4 // blocks), "float"] for size in (49152, 98304)
    ]
    unchecked = collective in ("alltoall", "sendrecv")
    for row in rows:
        assert row[4] == (
            "0" if collective in ("broadcast", "reduce", "gather", "scatter") else "-1"
        )
        assert (row[8], row[12]) == ("0", "N/A" if unchecked else "0")
        algbw = int(row[0]) / float(row[9]) / 1e3
        assert [float(row[10]), float(row[11])] == pytest.approx(
            [algbw, algbw * factor], rel=0.01, abs=0.006
        )
    mean = sum(row["busbw_GBps"] for row in outcome.rows) / 4
    assert float(average(outcome)[0]) == pytest.approx(mean, rel=1e-4)
    assert len(re.findall(r"#  Rank +\d Group  0 Pid +\d+ on +\S+ device", outcome.out)) == 3
    assert "# Out of bounds values : 0 OK" in outcome.out


def test_the_defaults_are_that_tools(bench):
    outcome = bench(*COMPAT, collective="allreduce")
    assert [row[:5] for row in table(outcome)] == [["33554432", "8388608", "float", "sum", "-1"]]
    assert (
        "step: 1048576(bytes) warmup iters: 1 iters: 20 agg iters: 1 validation: 1" in outcome.out
    )
    assert outcome.rows[0]["name"].endswith("/out_of_place/ranks:2/timing:nccl-tests")


def test_parts_are_trimmed_to_16_bytes_and_empty_rows_stay(bench):
    outcome = bench(*COMPAT, "-b", "16", "-e", "0.25K", "-f", "4", "-n", "1", "-c", "0", ranks=3)
    assert [(row[0], row[8]) for row in table(outcome)] == [
        ("0", "N/A"),
        ("48", "N/A"),
        ("240", "N/A"),
    ]


def test_long_names_later_values_and_harmless_flags(bench):
    arguments = ["--minbytes", "8", "--maxbytes=8", "--iters", "9", "-n3", "--datatype", "half"]
    arguments += ["-o", "all", "-r", "-1", "-z", "0", "-R", "0", "-G", "0", "-T", "60", "-f", "1"]
    outcome = bench(*COMPAT, *arguments, collective="reduce")
    assert [row[2:5] for row in table(outcome)][:3] == [
        ["half", "sum", "0"],
        ["half", "sum", "1"],
        ["half", "prod", "0"],
    ]
    assert outcome.cases[0]["depth"] == 3


@pytest.mark.parametrize(
    ("mode", "pick"),
    [("0", lambda times: times[0]), ("1", lambda times: sum(times) / 2), ("2", min), ("3", max)],
)
def test_time_across_ranks_is_for_one_of_the_aggregated_tensors(bench, mode, pick):
    outcome = bench(*COMPAT, "-b", "1M", "-e", "1M", "-m", "4", "-a", mode, collective="broadcast")
    expected = pick(outcome.cases[0]["rank_median_us"])
    assert outcome.rows[0]["real_time"] == pytest.approx(expected)
    assert (table(outcome)[0][0], float(table(outcome)[0][5])) == (
        "1048576",
        pytest.approx(expected / 4, rel=0.01),
    )


@needs_double
def test_a_graph_holds_the_iterations_and_is_replayed(bench):
    arguments = ["-b", "1K", "-e", "1K", "-n", "5", "-G", "3", "-R", "2", "--profile"]
    outcome = bench(*COMPAT, *arguments, simulated=True)
    marks = [int(mark) for mark in re.findall(r"rank 0: profiler \w+ after (\d+)", outcome.err)]
    assert marks[1] - marks[0] == 15


@pytest.mark.parametrize(("least", "verdict", "status"), [("1e-9", "OK", 0), ("1e9", "FAILED", 1)])
def test_the_acceptance_threshold(bench, least, verdict, status):
    outcome = bench(
        *COMPAT, "-b", "1K", "-e", "1K", env={"NCCL_TESTS_MIN_BW": least}, status=status
    )
    assert average(outcome)[1] == verdict


@needs_double
def test_wrong_data_fails_the_footer_and_has_no_time(bench):
    environment = {"DOUBLE_FAULT": "flip:1:1"}
    outcome = bench(*COMPAT, "-b", "1K", "-e", "1K", simulated=True, env=environment, status=1)
    assert table(outcome)[0][5:9] == ["N/A", "N/A", "N/A", "1"]
    assert "# Out of bounds values : 1 FAILED" in outcome.out


@needs_double
def test_the_sweep_ends_where_memory_does(bench):
    arguments = ["-b", "256K", "-e", "16G", "-f", "2", "-n", "1"]
    outcome = bench(*COMPAT, *arguments, simulated=True, env={"DOUBLE_MEMORY_MIB": 4})
    assert "# Reducing maxBytes to " in outcome.out
    assert [row[0] for row in table(outcome)] == ["262144", "524288", "1048576"]


@needs_double
def test_gpus_that_cannot_be_used_are_never_passed_over(bench):
    environment = {"NCCL_TESTS_DEVICE": 0}
    assert "two ranks on one GPU" in bench(*COMPAT, simulated=True, env=environment, status=2).err


def test_several_gpus_in_a_process_get_the_mpirun_line(bench):
    outcome = bench(*COMPAT, "-b", "8", "-g", "8", "-e", "1G", "-t1", ranks=1, status=2)
    assert re.search(
        r"mpirun -np 8 \S*bench_allgather .*--compat nccl-tests -b 8 -e 1G\n", outcome.err
    )


def alltoallv_perf(bench, variables, *arguments, status=0):
    env = {f"NCCL_TESTS_ALLTOALLV_{name}": value for name, value in variables.items()}
    arguments = [*COMPAT, "-b", "3K", "-e", "3K", "-n", "1", *arguments]
    return bench(*arguments, collective="alltoallv", ranks=3, env=env, status=status)


@pytest.mark.parametrize(
    ("variables", "arguments", "counts"),
    [
        ({}, [], [0, 256, 512]),
        ({"SPREAD": 0.5}, [], [128, 256, 384]),
        ({"SPREAD": 0}, [], [256]),
        ({"SPREAD": 1}, ["--skew", "2"], [512, 128, 128]),
    ],
)
def test_alltoallv_sends_more_to_further_ranks(bench, variables, arguments, counts):
    out = alltoallv_perf(bench, variables, *arguments, "--dry-run").out
    sizes = re.search(r"sizes: (\S+)", out)[1]
    assert [int(count) for count in sizes.split("/")[:3]] == counts


def test_a_matrix_from_the_environment_is_scaled_and_replaces_the_sweep(bench, write):
    matrix = write("m.txt", "0 100 8\n50 0 0\n0 0 0\n")
    outcome = alltoallv_perf(bench, {"MATRIX_FILE": matrix, "MATRIX_SCALE": 2, "PRINT_SUMMARY": 1})
    assert [row[0] for row in table(outcome)] == [str(192 + 16)]
    assert "place of the sweep" in outcome.err and "PRINT_SUMMARY is not supported" in outcome.err


@pytest.mark.parametrize(
    ("variables", "arguments", "message"),
    [
        ({"SPREAD": 2}, [], "SPREAD: '2' is not a number from 0 to 1"),
        ({"MATRIX_SCALE": "x"}, [], "SCALE: 'x' is not a factor"),
        ({"MATRIX_FILE": "m.txt"}, ["--skew", "2"], "drop --skew"),
    ],
)
def test_bad_variables_of_alltoallv(bench, variables, arguments, message):
    assert message in alltoallv_perf(bench, variables, *arguments, status=2).err
