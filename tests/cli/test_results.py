"""The numbers and the formats that they come in."""

import csv
import io
import os
import pty
import re
import shlex
import statistics
import subprocess
from pathlib import Path

import pytest
from conftest import GPT_LAYER, LAUNCHER, program, strict_json

COMPARE = Path("/usr/share/benchmark/compare.py")


@pytest.mark.parametrize("ranks", [2, 3])
def test_the_main_job_all_gather(bench, ranks):
    outcome = bench("--sizes", ",".join(map(str, GPT_LAYER)), ranks=ranks)
    (row,), (case,) = outcome.rows, outcome.cases
    assert row["name"] == f"allgather/gpt-layer/float16/grouped/in_place/ranks:{ranks}"
    assert (row["time_unit"], row["tensors"], row["ranks"], row["wrong"]) == ("us", 12, ranks, 0)
    assert row["bytes"] == sum(GPT_LAYER) * 2 * ranks
    seconds = row["real_time"] * 1e-6
    assert row["busbw_GBps"] == pytest.approx((ranks - 1) * sum(GPT_LAYER) * 2 / seconds / 1e9)
    assert row["algbw_GBps"] == pytest.approx(row["bytes"] / seconds / 1e9)
    assert row["real_time"] == pytest.approx(statistics.median(case["samples_us"]))
    assert row["iterations"] == len(case["samples_us"]) >= 10
    order = ["min_us", "ci_low_us", "real_time", "ci_high_us", "p99_us", "max_us"]
    assert [row[key] for key in order] == sorted(row[key] for key in order)
    assert row["first_us"] > 0 and row["cpu_time"] > 0
    assert case["layout"]["sizes"] == GPT_LAYER
    assert len(case["rank_median_us"]) == len(outcome.file["collbench"]["ranks"]) == ranks
    assert (outcome.file["collbench"]["format"], outcome.file["collbench"]["complete"]) == (1, True)


def test_all_reduce_defaults_to_the_preset(bench):
    (row,) = bench("-n", "2", collective="allreduce", ranks=3).rows
    assert row["name"] == "allreduce/gpt-layer/float16/grouped/in_place/ranks:3"
    assert row["bytes"] == sum(GPT_LAYER) * 2
    assert row["busbw_GBps"] == pytest.approx(row["algbw_GBps"] * 4 / 3)
    assert "ci_low_us" not in row


def last_row(outcome):
    table, legend = outcome.out.split("\n\nalgbw is ")
    assert "busbw scales" in legend
    return table.splitlines()[-1].split()


def test_the_table_is_printed_once_and_agrees_with_the_file(bench):
    outcome = bench("--sizes", "4K", "-n", "10")
    for topic in ["back end", "devices", "versions", "slowest rank", "busbw GB/s"]:
        assert outcome.out.count(topic) == 1
    name, _, size, latency, low, _, high, p99, algbw, busbw, repeats, check = last_row(outcome)
    assert (name, size, repeats, check) == ("4096", "16384", "10", "ok")
    keys = ["real_time", "ci_low_us", "ci_high_us", "p99_us", "algbw_GBps", "busbw_GBps"]
    shown = [float(cell) for cell in (latency, low, high, p99, algbw, busbw)]
    assert shown == pytest.approx([outcome.rows[0][key] for key in keys], rel=1e-3, abs=1e-6)
    assert all(line.startswith("collbench: warning: ") for line in outcome.err.splitlines())


def test_one_rank_has_no_bus_bandwidth(bench):
    outcome = bench("--sizes", "8", ranks=1)
    assert "nothing was communicated, and busbw is undefined" in outcome.out
    assert "busbw_GBps" not in outcome.rows[0]
    assert "busbw is undefined" in bench("--sizes", "8", "--benchmark_format=csv", ranks=1).err


def test_cases_run_in_order_under_unique_names(bench):
    arguments = [
        "--sizes",
        "1K",
        "--sizes",
        "b=1,2",
        "--sizes",
        "1024",
        "-d",
        "bf16",
        "-d",
        "float",
    ]
    arguments += ["--strategy", "all", "--placement", "both", "--streams", "2", "-n", "1"]
    names = [row["name"] for row in bench(*arguments).rows]
    assert len(set(names)) == len(names) == 72
    assert [name.split("/")[1] for name in names[::24]] == ["1024", "b", "1024#2"]
    assert names[0] == "allgather/1024/bfloat16/each/in_place/ranks:2/streams:2"
    assert bench(*arguments, "--benchmark_list_tests=true").out.splitlines() == names


def test_presets_and_sizes_keep_their_order(bench):
    listed = bench("--sizes=1", "--layout=gpt-layer", "--sizes=2", "--benchmark_list_tests").out
    assert [name.split("/")[1] for name in listed.split()] == ["1", "gpt-layer", "2"]


@pytest.mark.parametrize(("pattern", "kept"), [("/b/", ["b"]), ("-/b/", ["a"]), ("", ["a", "b"])])
def test_filter(bench, pattern, kept):
    outcome = bench(f"--benchmark_filter={pattern}", "--sizes", "a=1", "--sizes", "b=1", "-n", "1")
    assert [case["layout"]["name"] for case in outcome.cases] == kept


@pytest.mark.parametrize(("time", "repeats"), [("0", 10), ("0.0s", 10), ("17x", 17)])
def test_min_time(bench, time, repeats):
    assert bench("--sizes", "8", f"--benchmark_min_time={time}").rows[0]["iterations"] == repeats


def test_the_command_line_wins_over_the_environment(bench):
    outcome = bench("--sizes", "8", "-n", "5", env={"BENCHMARK_MIN_TIME": "20x"})
    assert outcome.rows[0]["iterations"] == 5


def test_an_unchecked_result_says_so(bench):
    outcome = bench("--sizes", "8", "-c", "0")
    assert last_row(outcome)[-1] == outcome.cases[0]["check"] == "off"
    assert "wrong" not in outcome.rows[0]
    assert outcome.rows[0]["label"] == "mpi unchecked"


def test_repetitions_add_aggregates_whose_rates_match_their_times(bench):
    outcome = bench("--sizes", "4K", "--benchmark_repetitions=3")
    rows = outcome.rows
    assert [row["repetition_index"] for row in rows[:3]] == [0, 1, 2]
    times = [row["real_time"] for row in rows[:3]]
    mean, median, deviation, variation = rows[3:]
    assert mean["name"] == rows[0]["name"] + "_mean"
    assert mean["real_time"] == pytest.approx(statistics.mean(times))
    assert mean["algbw_GBps"] == pytest.approx(mean["bytes"] / mean["real_time"] / 1e3)
    assert median["real_time"] == statistics.median(times)
    shown = outcome.out.split("over 3 repetitions: mean ")[1].split(",")[0]
    assert float(shown) == pytest.approx(mean["real_time"], rel=1e-3)
    assert deviation["real_time"] == pytest.approx(statistics.stdev(times))
    assert variation["real_time"] == pytest.approx(statistics.stdev(times) / statistics.mean(times))


def test_users_text_stays_text(bench):
    name = "größe \"1\", \\ $(x) 'q'"
    arguments = ["--sizes", f"{name}=1234567", '--benchmark_context=note=a\x01"b\n\udcff,k=v=w']
    environment = {"NCCL_ALGO": "Ring", "NCCL_TOKEN": "secret", "LC_ALL": "de_DE.UTF-8"}
    outcome = bench(*arguments, "-n", "1", "--benchmark_format=csv", env=environment)
    context = outcome.file["context"]
    assert (context["note"], context["k"]) == ('a\x01"b\n\ufffd', "v=w")
    assert context["NCCL_ALGO"] == "Ring" and "secret" not in outcome.path.read_text()
    assert f"{name}=1234567" in shlex.split(context["command_line"])
    (line,) = csv.DictReader(io.StringIO(outcome.out))
    assert line["name"] == outcome.rows[0]["name"]
    assert line["name"].split("/")[1] == name
    assert line["bytes"] == "4938268"
    assert float(line["real_time"]) == pytest.approx(outcome.rows[0]["real_time"])


@pytest.mark.skipif(not Path("/usr/share/i18n/locales/de_DE").exists(), reason="needs locales")
def test_no_output_depends_on_the_locale(bench, run, tmp_path):
    assert run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./de_DE"]).status == 0
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE"}
    assert run(["locale", "decimal_point"], env=german).out == ",\n"
    arguments = ["--sizes=1234567", "--benchmark_min_time=0.01", "--per-rank"]
    outcome = bench(*arguments, env=german)
    assert outcome.rows[0]["bytes"] == 4938268 and " 4938268 " in outcome.out
    assert not re.search(r"\d,\d", outcome.out + outcome.err)
    listed = bench(*arguments, "--benchmark_format=csv", env=german)
    (line,) = csv.DictReader(io.StringIO(listed.out))
    assert float(line["real_time"]) == pytest.approx(listed.rows[0]["real_time"])
    assert "not a time" in bench("--benchmark_min_time=0,5", env=german, status=2).err


def test_every_context_key_is_guarded_against_the_users(bench):
    context = bench("--sizes", "1", "-n", "1").file["context"]
    for key in context:
        assert "already in use" in bench(f"--benchmark_context={key}=x", ranks=1, status=2).err


def test_json_on_standard_output_and_a_table_in_the_file(bench):
    outcome = bench("--sizes", "8", "--benchmark_format=json", "--benchmark_out_format=console")
    assert strict_json(outcome.out)["context"]["caches"] is not None
    assert "latency us" in outcome.path.read_text()


@pytest.mark.skipif(not COMPARE.exists(), reason="libbenchmark-tools is not installed")
def test_compare_py_reads_the_file(bench, run, tmp_path):
    arguments = ["--sizes", "4K", "--benchmark_repetitions=9", "-n", "10"]
    bench(*arguments).path.rename(tmp_path / "old.json")
    name = bench(*arguments).rows[0]["name"]
    compared = run(
        ["/usr/bin/python3", COMPARE, "--no-color", "benchmarks", "old.json", "run.json"]
    )
    assert compared.status == 0, compared.err
    assert f"{name}_pvalue" in compared.out


def test_progress_shows_on_a_terminal_even_through_the_launcher():
    reader, terminal = pty.openpty()
    command = [LAUNCHER, "-np", "2", program(), "--backend=mpi", "--sizes=8", "--sizes=9"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True, timeout=60)
    os.write(terminal, b"\n")
    assert b"[2/2] allgather/9/float16" in os.read(reader, 4096)


def test_a_context_key_may_name_a_tuning_variable_but_not_contradict_it(bench):
    arguments = ["--sizes=8", "--benchmark_context=NCCL_P2P_PXN_LEVEL=1"]
    for environment in ({}, {"NCCL_P2P_PXN_LEVEL": 1}):
        assert bench(*arguments, env=environment).file["context"]["NCCL_P2P_PXN_LEVEL"] == "1"
    bench(*arguments, env={"NCCL_P2P_PXN_LEVEL": 2}, status=2).expect_error("already in use")
