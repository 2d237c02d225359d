"""What all the subcommands make of old, damaged, foreign and newer result files, and of logs."""

import gzip
import json
import os
import re
import threading

import pytest
from conftest import SOURCE, needs_double, strict_json
from made_up import OSU, nccl_log, result
from nccl_tests_json import nccl_json

FORMAT_1 = SOURCE / "tests/fixtures/format-1"
GOOD = result({"a": 9})
TEXT = json.dumps(GOOD, indent=1)
LOG = nccl_log()
DEAD = LOG[: LOG.index("#   (B)")] + "n1: Test NCCL failure common.cu:1 'network error'\n"
READERS = {
    "compare": lambda path: ["compare", path, path],
    "predict": lambda path: ["predict", path, "--sizes", "1K", "--ranks", "2"],
    "report": lambda path: ["report", path, "-o", "page.html"],
}


@pytest.mark.parametrize("path", sorted(FORMAT_1.glob("*.json")), ids=lambda path: path.stem)
def test_format_1_opens_whole(collbench, tmp_path, path):
    file = strict_json(path.read_text())
    names = {case["name"] for case in file["collbench"]["cases"]}
    changes = strict_json(collbench("compare", path, path, "--format", "json").out)
    assert {case["name"] for case in changes["cases"] + changes["apart"]} == names
    rows = {row["name"]: row["real_time"] for row in file["benchmarks"]}
    for case in changes["cases"]:
        assert case["old_us"] == rows.get(case["name"] + "_median", rows[case["name"]])
    collbench("report", path, "-o", "page.html")
    assert all(name in (tmp_path / "page.html").read_text() for name in names)
    assert strict_json(collbench("import", path).out) == file
    if path.stem != "predicted" and file["context"]["backend"] == "mpi":
        flags = ["--collective", "allreduce", "--sizes", "2K", "--ranks", "2"]
        assert "a measured size" in collbench("predict", FORMAT_1 / "sweep.json", path, *flags).out


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "content, message",
    [
        ("", "it is empty"),
        (TEXT[:200], "it is truncated"),
        (TEXT.replace(": 9,", ": NaN,"), "damaged: its 'real_time' is NaN"),
        (TEXT.replace(": 9,", ': "9",'), "its 'real_time' is .9., and must be a number"),
        (TEXT.replace(": 9,", ": -9,"), "its 'real_time' is -9, and must be a number"),
        (TEXT.replace('"us"', '"ns"'), "damaged: its 'time_unit' is .ns., and must be us"),
        (GOOD | {"benchmarks": []}, "damaged: .* has no row"),
        (GOOD | {"benchmarks": 3}, "damaged: its 'benchmarks' is 3, and must be a list"),
        (result({"a": 9}, links={"names": ["a"]}), "damaged: its 'bandwidth_GBps'"),
        (result({"a": 9}, format=2) | {"benchmarks": 3}, "format 2.*use a newer collbench"),
        (result({"a": 9}, {"backend": "nccl-simulated"}), "simulated"),
        ({"context": {}, "benchmarks": []}, "another program's Google Benchmark output"),
        ([1], "some other JSON"),
        ("[" * 100_000, "limit of 64 deep"),
        (OSU, "run `collbench import bad.json --ranks N"),
        (nccl_log("all_gather", root=0), "run `collbench import bad.json --collective"),
        (DEAD, "failed before its first row.*network error"),
        ("hello", "no table of nccl-tests or OSU"),
        (b"\x1f\x8b\x08\x00", "gzip data is truncated"),
    ],
    ids=range(19),
)
def test_a_file_that_cannot_be_used_says_why(collbench, write, tmp_path, reader, content, message):
    outcome = collbench(*READERS[reader](write("bad.json", content)), status=2)
    outcome.expect_error(f"cannot read 'bad.json': .*{message}")
    assert not (tmp_path / "page.html").exists()


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.encode("utf-16"),
        json.dumps(GOOD | {"more": [{}]}, sort_keys=True),
    ],
    ids=range(3),
)
def test_a_file_that_was_saved_again_reads_the_same(collbench, write, content):
    outcome = collbench("compare", write("a.json", GOOD), write("b.json", content))
    assert "very same launches" in outcome.out
    assert strict_json(collbench("import", "b.json").out)["benchmarks"] == GOOD["benchmarks"]


@needs_double
def test_the_doubles_own_file_is_refused(bench, collbench):
    bench("--sizes", "64", "-n", "1", simulated=True)
    collbench("compare", "run.json", "run.json", status=2).expect_error("simulated")


def slower(factor):
    return nccl_log(time=lambda size: factor * (10 + size / 1e5))


def compared(collbench, old, new, status=0):
    return strict_json(collbench("compare", old, new, "--format=json", status=status).out)


@pytest.mark.parametrize("log", [LOG, nccl_json(), gzip.compress(LOG.encode())], ids=range(3))
def test_a_log_gives_what_its_imported_file_gives(collbench, write, tmp_path, log):
    collbench("import", write("logs/a.out", log), "-o", "a.json")
    write("b.log", slower(3))
    flags = ["--sizes=4K", "--ranks=4", "--dtype=float32"]
    for path in ("logs/a.out", "logs"):
        changes = compared(collbench, path, "b.log", status=1)
        assert changes["cases"] == compared(collbench, "a.json", "b.log", status=1)["cases"]
        assert collbench("predict", path, *flags).out == collbench("predict", "a.json", *flags).out
        collbench("report", path, "-o", "page.html")
        assert "allreduce/262144/float32" in (tmp_path / "page.html").read_text()


def test_a_log_can_come_through_a_pipe(collbench, write, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write, args=("pipe", LOG), daemon=True).start()
    assert len(compared(collbench, "pipe", write("a.log", LOG))["cases"]) == 6


def test_a_folder_with_result_files_gives_only_those(collbench, write):
    write("runs/a.json", GOOD)
    before = collbench("compare", "runs", "runs")
    write("runs/a.txt", LOG)
    write("runs/report.html", "<html>")
    after = collbench("compare", "runs", "runs")
    assert (after.out, after.err) == (before.out, before.err)
    write("runs/b.log", LOG)
    write("runs/c.json", nccl_json())
    after = collbench("compare", "runs", "runs")
    assert after.out == before.out
    assert all(f"'runs/{name}': a file is passed over" in after.err for name in ("b.log", "c.json"))
    write("runs/d.json", "")
    collbench("compare", "runs", "runs", status=2).expect_error("d.json.*it is empty")


def test_a_folder_of_logs_tells_of_each_file_that_it_passes_over(collbench, write):
    others = {
        "job.err": "",
        "job.sh": "srun all_reduce_perf\n",
        "meta.json": {"nodes": 1},
        "bw.log": OSU.replace("Allgather Latency", "Bandwidth"),
        "logs.tar": "a.log".ljust(512, "\0") + slower(2),
    }
    for name, content in (others | {"a.log": LOG, "b": "x\n" * 2000 + slower(1.01)}).items():
        write(f"logs/{name}", content)
    outcome = collbench("compare", write("old.log", LOG), "logs")
    assert set(re.findall("'logs/(.*)': a file is passed over", outcome.err)) == set(others)


def test_the_text_and_the_json_of_one_run_count_once(collbench, write):
    write("logs/a.log", LOG)
    write("logs/a.json", nccl_json())
    assert "repeats the launch" in collbench("compare", write("old.log", LOG), "logs").err


def test_a_log_that_died_before_its_first_row_fails_the_gate(collbench, write):
    for name, log in {"a": LOG, "b": DEAD, "c": DEAD}.items():
        write(f"logs/{name}.log", log)
    outcome = collbench("compare", write("old.log", LOG), "logs", status=1)
    assert len(re.findall("did not run to its end.*network error", outcome.err)) == 2
    assert "network error" in collbench("compare", "logs", "old.log").err
    assert "network error" in collbench("predict", "logs", "--sizes=4K", "--ranks=4").err
