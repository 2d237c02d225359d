"""collbench check, on made-up logs."""

import itertools
import json

import pytest
from made_up import OSU, nccl_log, result
from test_check import faults_of


def log_of(hosts, algbw, for_node=8, **changes):
    ranks = for_node * len(hosts)
    text = nccl_log(ranks=ranks, for_node=for_node, time=lambda size: size / algbw / 1e3, **changes)
    for number, host in enumerate(hosts):
        text = text.replace(f" on n{number} ", f" on {host} ")
    return text


def died(log):
    return log[: log.index("#   (B)")] + "a: Test NCCL failure common.cu:1 'remote error'\n"


@pytest.fixture
def verdict(collbench):
    def run_check(*arguments, status=1):
        return json.loads(collbench("check", *arguments, "--format=json", status=status).out)

    return run_check


@pytest.fixture
def scan(write):
    def write_scan(log_of_pair, hosts="abcdef"):
        for pair in itertools.combinations(hosts, 2):
            write(f"scan/{''.join(pair)}.log", log_of_pair(pair))
        return "scan"

    return write_scan


def test_equal_pairs_pass(scan, collbench):
    out = collbench("check", scan(lambda pair: log_of(pair, 200 - ord(pair[0]) % 3))).out
    assert out.startswith("PASS: 6 hosts; nothing stands out, but what the hardware should give")


def test_a_slow_host_and_a_slow_link(scan, verdict):
    check = verdict(
        scan(lambda pair: log_of(pair, 99 if "e" in pair or pair == ("a", "c") else 200))
    )
    assert faults_of(check) == [("slow_host", ["e"]), ("slow_link", ["a", "c"])]
    assert check["exclude"] == ["e"] and check["findings"][0]["ratio"] == pytest.approx(0.495, 0.01)


def test_runs_that_died_are_evidence(scan, verdict, write):
    scan(lambda pair: died(log_of(pair, 200)) if "b" in pair else log_of(pair, 200))
    write("scan/early.log", "srun: error: x: task 3: Segmentation fault\n")
    check = verdict("scan")
    assert faults_of(check) == [("died", ["b"]), ("died", [])] and check["exclude"] == ["b"]
    assert "early.log" in check["findings"][1]["message"]


def test_one_slow_pair_fails_without_a_guess_at_its_host(write, verdict):
    for pair, algbw in (("ab", 200), ("cd", 199), ("ef", 100)):
        write(f"scan/{pair}.log", log_of(pair, algbw))
    check = verdict("scan")
    assert faults_of(check) == [("slow_link", ["e", "f"])] and check["exclude"] == []


def test_hosts_that_always_ran_together_are_not_told_apart(write, verdict):
    for group, algbw in (("abc", 90), ("abd", 90), ("efg", 200), ("efc", 200), ("egd", 200)):
        write(f"scan/{group}.log", log_of(group, algbw))
    check = verdict("scan")
    assert faults_of(check) == [("slow_link", list("abc")), ("slow_link", list("abd"))]


def test_the_tables_of_one_file_may_be_of_different_hosts(write, verdict, collbench):
    rates = {"a": 270, "b": 271, "x;y": 200}
    write("all.log", "".join(log_of([host], rate) for host, rate in rates.items()))
    assert faults_of(verdict("all.log")) == [("slow_host", ["x;y"])]
    assert "\n--exclude='x;y'\n" in collbench("check", "all.log", status=1).out


@pytest.mark.parametrize(
    ("hosts", "algbw", "option", "expected", "kinds"),
    [
        ("a", 270, "--hardware=H100", 460, []),
        ("a", 100, "--hardware=h100", 460, ["slow_inside"]),
        ("abcd", 190, "--expect-link=400Gb", 384, []),
        ("abcd", 48, "--expect-link=400Gb", 384, ["slow_fabric"]),
        ("abcd", 48, "--expect-link=100Gb", 96, []),
        ("abcd", 48, "--hardware=h100", 384, ["slow_fabric"]),
    ],
)
def test_one_log_is_held_against_the_hardware(
    write, verdict, hosts, algbw, option, expected, kinds
):
    check = verdict(write("one.log", log_of(hosts, algbw)), option, status=len(kinds))
    assert [each["kind"] for each in check["findings"]] == kinds and check["exclude"] == []
    assert check["tests"][0]["expected_GBps"] == pytest.approx(expected)


def test_what_cannot_be_judged_is_said(write, collbench):
    write("small.log", log_of("ab", 1, sizes=(1024, 4096)))
    out = collbench("check", "small.log", "--hardware=h100").out
    assert "nothing to judge the speed by" in out.splitlines()[0] and "too small" in out


def test_wrong_data_fails(write, verdict):
    check = verdict(write("wrong.log", log_of("ab", 200, wrong=("0", "7"))))
    assert faults_of(check) == [("wrong_data", ["a", "b"])]


def test_a_log_and_its_result_file_agree(write, verdict, collbench):
    collbench("import", write("one.log", log_of("abcd", 48)), "-o", "one.json")
    found = [verdict(name, "--hardware=h100")["findings"] for name in ("one.log", "one.json")]
    assert found[0] == found[1]


def test_a_result_of_bench_links(bench, verdict):
    bench("--sizes=4KiB", "-n2", collective="links")
    (test,) = verdict("run.json", status=None)["tests"]
    assert [each["local_ranks"] for each in test["measurements"]] == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Dear reader\n", "no table"),
        ("", "empty"),
        (log_of("ab", 200).replace("float", "quad"), "no time to import"),
        (OSU, "collbench import"),
        (
            "# Collective test starting: all_reduce_perf\n" + nccl_log(ranks=1),
            "no bandwidth to judge",
        ),
        (result({"a": 5}, {"backend": "predicted"}), "predicted"),
    ],
    ids=["prose", "empty", "unread", "osu", "one-rank", "predicted"],
)
def test_bad_input(write, collbench, content, message):
    collbench("check", write("input", content), status=2).expect_error(message)
