"""What a run must not lose, and what must not get into its output."""

import csv
import json

import pytest
from conftest import INTERPOSER, LAUNCHER, needs_double, program

CONFIG = {"model_type": "gpt2", "n_embd": 8, "n_layer": 1, "vocab_size": 8, "n_positions": 8}
CHATTY = {"LD_PRELOAD": INTERPOSER, "SPY_CHAT": 1, "UCX_FOO": 1}


@pytest.mark.parametrize(
    ("collective", "option", "source", "output"),
    [
        ("allgather", "--layout", "in/config.json", "in/config.json"),
        ("allgather", "--layout", "link", "in/../in/config.json"),
        ("allgather", "--model", "in/config.json", "link"),
        ("step", "--model", "in", "in/config.json"),
        ("step", "--trace", "in/config.json", "in/config.json"),
    ],
)
def test_an_input_is_never_overwritten(bench, write, tmp_path, collective, option, source, output):
    (tmp_path / "link").symlink_to(write("in/config.json", CONFIG))
    outcome = bench(option, source, f"--benchmark_out={output}", collective=collective, status=2)
    outcome.expect_error("is an input")
    assert json.loads((tmp_path / "link").read_text()) == CONFIG


def test_an_older_result_in_a_models_folder_is_no_input(bench, write, tmp_path):
    write("in/config.json", CONFIG)
    bench("--model=in", "-n1", f"--benchmark_out={write('in/run.json', 'older')}")
    assert json.loads((tmp_path / "in/run.json").read_text())["benchmarks"]


def test_a_run_that_measures_nothing_leaves_the_older_file(bench, tmp_path):
    assert bench("--sizes=100000@1G", status=1).cases[0]["status"] == "failed"
    older = bench("--sizes=8").file
    outcome = bench("--sizes=100000@1G", status=1)
    assert outcome.file == older and outcome.err.count("is left as it was") == 1
    outcome = bench("--sizes=100000@1G", "--sizes=9", status=1)
    assert [case["status"] for case in outcome.cases] == ["failed", "ok"]


@needs_double
def test_wrong_data_replaces_an_older_file_that_passed(bench):
    bench("--sizes=8", simulated=True)
    outcome = bench("--sizes=8", simulated=True, env={"DOUBLE_FAULT": "flip:1:3"}, status=1)
    assert outcome.cases[0]["check"] == "failed"


def test_a_library_that_prints_cannot_spoil_json_csv_or_a_list(bench):
    outcome = bench("--sizes=8", "--benchmark_format=json", env=CHATTY)
    assert json.loads(outcome.out)["benchmarks"] and outcome.err.count("spy: hello") == 2
    text = bench("--sizes=8", "--benchmark_format=csv", env=CHATTY).out
    assert [row[0][:9] for row in csv.reader(text.splitlines())] == ["name", "allgather"]
    assert len(bench("--sizes=8", "--benchmark_list_tests", env=CHATTY).out.splitlines()) == 1
    assert "spy: hello" in bench("--sizes=8", env=CHATTY).out


def test_nor_the_json_of_the_kernel_benchmarks(run):
    settings = [f"{name}={value}" for name, value in CHATTY.items()]
    arguments = ["--benchmark_filter=^latency/allgather", "--benchmark_format=json"]
    outcome = run([LAUNCHER, "-np", "1", "env", *settings, program("kernels"), *arguments])
    assert json.loads(outcome.out)["benchmarks"]


@pytest.mark.parametrize(
    "arguments", ["-b 2 -e 200000 -i 2 -m 1000000", "--sizes 1000000@1 " * 101]
)
def test_too_many_tensors_are_refused_before_they_take_memory(run, arguments):
    command = [program(), *arguments.split(), "--benchmark_list_tests"]
    outcome = run(["prlimit", f"--data={2 << 30}", *command])
    assert outcome.status == 2
    outcome.expect_error("tensors in all the cases together are past the limit")


def test_a_models_all_to_all_is_not_expert_dispatch(bench):
    outcome = bench("--model=gpt2", "--dry-run", collective="alltoall")
    assert "weights, and not expert dispatch" in outcome.err


def test_random_interleaving_is_alike_on_all_ranks_and_keeps_the_file_in_order(bench):
    arguments = ["-b8", "-e4K", "-f2", "-n1", "--benchmark_repetitions=3"]
    plain = bench(*arguments)
    names = [row["name"] for row in plain.rows]
    shuffled = bench(*arguments, "--benchmark_enable_random_interleaving=true", ranks=2)
    before, after = (
        [line.split()[0] for line in each.out.splitlines() if line.endswith(" ok")]
        for each in (plain, shuffled)
    )
    assert before != after and sorted(before) == sorted(after)
    assert [row["name"] for row in shuffled.rows] == names
    assert shuffled.out.count("latency over 3 repetitions") == 10
