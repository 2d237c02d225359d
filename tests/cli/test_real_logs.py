"""Published logs of nccl-tests and OSU. A file's name gives its ranks."""

import itertools
import os
import random
import re
import statistics
import tarfile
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


def slowed(log, factor, jitter):
    """The log with each time multiplied by about `factor`, and with bandwidths to match."""
    draw = random.Random(1)
    lines = []
    # Small rows print bandwidths of 0.00, so the bus factor comes from the large rows below them.
    for line in reversed(log.read_text().splitlines()):
        prefix, colon, row = line.rpartition(":")
        cells = row.split()
        if len(cells) > 10 and cells[0].isdigit() and cells[2] in ("float", "double"):
            if float(cells[-3]) > 20:
                share = 1 - 1 / ranks_of(log)
                printed = float(cells[-2]) / float(cells[-3])
                bus = min((1, share, 2 * share), key=lambda each: abs(each - printed))
            for at in (-8, -4):
                time = round(float(cells[at]) * factor * draw.lognormvariate(0, jitter), 2)
                rate = int(cells[0]) / time / 1e3
                cells[at : at + 3] = (f"{value:.2f}" for value in (time, rate, rate * bus))
            line = f"{prefix}{colon} {' '.join(cells)}"
        lines.insert(0, line)
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("log", NCCL, ids=lambda log: log.stem)
@pytest.mark.parametrize("factor, jitter", [(1, 0.03), (1.1, 0), (1.1, 0.03), (1.8, 0)])
def test_one_launch_a_side_shows_a_uniform_slowdown(collbench, write, log, factor, jitter):
    collbench("import", log, "-o", "old.json")
    collbench("import", write("new.log", slowed(log, factor, jitter)), "-o", "new.json")
    table = collbench("compare", "old.json", "new.json", status=int(factor > 1)).out
    assert ("the whole run is slower" in table) == (factor > 1)


def test_healthy_pairs_of_nodes_pass_the_gate(collbench, write):
    with tarfile.open(LOGS.parent / "scans/h100_17_nodes.tar.gz") as scan:
        logs = {Path(each.name).name: each for each in scan}
        for node in "5678":
            log = scan.extractfile(logs[f"nccl_N2_G1_cnode2-001_cnode2-00{node}.log"])
            collbench("import", write("a.log", log.read().decode()), "-o", f"{node}.json")
    for old, new in itertools.permutations("5678", 2):
        collbench("compare", f"{old}.json", f"{new}.json")


def test_the_report_names_the_cliffs_and_the_largest_scale(collbench, write, tmp_path):
    for log in NCCL:
        write(f"{log.name.split('_')[1]}/{log.stem}.json", collbench("import", log).out)
    pages = {}
    for site in {log.name.split("_")[1] for log in NCCL}:
        collbench("report", site, "-o", "page.html")
        pages[site] = (tmp_path / "page.html").read_text()
    alps = pages.pop("alps")
    assert re.findall(r"on (\d+) ranks takes", alps) == ["8", "16", "32"]
    assert "1.481 ms at 1 MiB, which is 7.0 times the 210.5 µs at 2 MiB" in alps
    assert (
        "128 ranks, allreduce reaches a bus bandwidth of 92.62 GB/s at 4 GiB. That is 27%" in alps
    )
    assert not any("Cliff" in page for page in pages.values())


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


@pytest.mark.parametrize("placement", ["in_place", "out_of_place"])
@pytest.mark.parametrize("known, ranks", [(8, 16), (8, 32), (8, 128), (16, 128), (32, 128)])
def test_the_range_from_one_rank_count_holds_alps(collbench, known, ranks, placement):
    logs = {ranks_of(log): log for log in LOGS.glob("nccl_alps*")}
    rows = strict_json(collbench("import", logs[ranks]).out)["benchmarks"]
    rows = [row for row in rows if f"/{placement}/" in row["name"]]
    pairs = zip(rows, predicted(collbench, [logs[known]], ranks, rows), strict=True)
    held = [our["ci_low_us"] <= row["real_time"] <= our["ci_high_us"] for row, our in pairs]
    assert statistics.mean(held) >= 0.8


def test_the_scan_of_17_nodes(collbench, tmp_path):
    with tarfile.open(LOGS.parent / "scans/h100_17_nodes.tar.gz") as archive:
        archive.extractall(tmp_path)
    check = strict_json(collbench("check", "h100_17_nodes", "--format=json", status=1).out)
    assert check["exclude"] == ["cnode2-003"] and len(check["hosts"]) == 17
    dead = [each["hosts"] for each in check["findings"] if each["kind"] == "died"]
    assert ["cnode2-005", "cnode2-016"] in dead and ["cnode2-008", "cnode2-009"] in dead


def test_a_healthy_h100_node_meets_the_published_figure(collbench):
    log = LOGS / "nccl_2.17.8_h100_five_collectives_0008r.log"
    assert "speed is as expected" in collbench("check", log, "--hardware=h100").out
