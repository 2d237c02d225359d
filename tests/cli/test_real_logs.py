"""Published logs of nccl-tests and OSU. A file's name gives its ranks."""

import os
import re
import statistics
from pathlib import Path

import pytest
from conftest import strict_json

LOGS = Path(os.environ["COLLBENCH_REAL_DATA"], "logs")
NCCL = [log for log in sorted(LOGS.glob("nccl_*")) if "failed" not in log.name]


def ranks_of(log):
    return int(re.search(r"_(\d+)r", log.name)[1])


def half_a_digit(cell):
    return 0.5001 * 10 ** -len(cell.partition(".")[2])


def printed_halves(log):
    """Bytes, count, time, algbw, busbw and #wrong."""
    for line in log.read_text().splitlines():
        cells = line.rpartition(":")[2].split()
        if len(cells) > 10 and cells[0].isdigit() and cells[2] in ("float", "double"):
            yield cells[:2] + cells[-8:-4]
            yield cells[:2] + cells[-4:]


def predicted(collbench, files, ranks, rows):
    collective, _, dtype, _, placement = rows[0]["name"].split("/")[:5]
    flags = ["--collective", collective, "-d", dtype, "--placement", placement.split("_")[0]]
    flags += [f"--sizes={row['name'].split('/')[1]}" for row in rows]
    outcome = collbench("predict", *files, *flags, f"--ranks={ranks}", "--benchmark_format=json")
    return strict_json(outcome.out)["benchmarks"]


@pytest.mark.parametrize("log", NCCL, ids=lambda log: log.stem)
def test_nccl_tests_logs_import_with_their_printed_values(collbench, log):
    file = strict_json(collbench("import", log).out)
    assert not file["collbench"]["warnings"]
    rows = {row["name"]: row for row in file["benchmarks"]}
    for case, cells in zip(file["collbench"]["cases"], printed_halves(log), strict=True):
        assert "five" in log.name or case["collective"] in log.name.replace("_", "")
        assert case["ranks"] == ranks_of(log)
        assert [case["bytes"], *case["layout"]["sizes"]] == [int(cell) for cell in cells[:2]]
        if cells[5].isdigit() and cells[5] != "0":
            assert (case["status"], case["wrong"]) == ("failed", int(cells[5]))
            assert case["name"] not in rows
        else:
            values = [rows[case["name"]][key] for key in ("real_time", "algbw_GBps", "busbw_GBps")]
            assert values == [float(cell) for cell in cells[2:5]]


@pytest.mark.parametrize("log", NCCL, ids=lambda log: log.stem)
def test_our_formulas_give_the_printed_bandwidths(collbench, write, log):
    """A prediction at a measured size has that time, and bandwidths of our own making."""
    text = collbench("import", log).out
    file = strict_json(text)
    slacks = zip(file["collbench"]["cases"], printed_halves(log), strict=True)
    slack = {case["name"]: half_a_digit(cells[2]) / float(cells[2]) for case, cells in slacks}
    curves = {}
    for row in file["benchmarks"]:
        if row["bytes"] > 0:
            curves.setdefault(re.sub("/[^/]+", "", row["name"], count=1), []).append(row)
    for rows in curves.values():
        ours = predicted(collbench, [write("a.json", text)], ranks_of(log), rows)
        for row, our in zip(rows, ours, strict=True):
            for key in ("algbw_GBps", "busbw_GBps"):
                assert abs(our[key] - row[key]) <= 0.00501 + 1.01 * our[key] * slack[row["name"]]


@pytest.mark.parametrize("log", sorted(LOGS.glob("osu_*")), ids=lambda log: log.stem)
def test_osu_logs_need_their_ranks(collbench, log):
    collbench("import", log, status=2).expect_error("give --ranks")
    file = strict_json(collbench("import", log, f"--ranks={ranks_of(log)}").out)
    printed = re.findall(r"(?m)^(\d+) +([\d.]+)$", log.read_text())
    parts = ranks_of(log) if "allgather" in log.name else 1
    expected = [(int(size) * parts, float(time)) for size, time in printed]
    assert [(row["bytes"], row["real_time"]) for row in file["benchmarks"]] == expected


def test_a_run_that_died_says_so(collbench):
    (log,) = LOGS.glob("*failed*")
    collbench("import", log, status=2).expect_error("failed before its first row.*network error")


@pytest.mark.parametrize("ranks", [32, 128])
@pytest.mark.parametrize("placement", ["in_place", "out_of_place"])
def test_alps_is_predicted_from_fewer_ranks(collbench, write, ranks, placement):
    logs = {ranks_of(log): collbench("import", log).out for log in LOGS.glob("nccl_alps*")}
    smaller = [write(f"{count}.json", text) for count, text in logs.items() if count < ranks]
    rows = [
        row for row in strict_json(logs[ranks])["benchmarks"] if f"/{placement}/" in row["name"]
    ]
    pairs = list(zip(rows, predicted(collbench, smaller, ranks, rows), strict=True))
    errors = [
        abs(our["real_time"] / row["real_time"] - 1)
        for row, our in pairs
        if row["bytes"] >= 256 << 20
    ]
    assert len(errors) == 5 and statistics.median(errors) <= 0.10
    assert (
        statistics.mean(
            our["ci_low_us"] <= row["real_time"] <= our["ci_high_us"] for row, our in pairs
        )
        > 0.8
    )
