"""bench_check on one host, and on test hosts whose links have a known rate."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from datetime import datetime

import pytest
from conftest import INTERPOSER, LAUNCHER, needs_double, needs_two_cores, program

QUICK = ["--sizes=64KiB", "-n2"]
# The rates are so far apart that no verdict depends on how busy this machine is.
OVER_TCP = [program("check"), "--backend=mpi", "--sizes=512KiB", "-n3"]


def check_of(outcome):
    return outcome.file["collbench"]["check"]


def faults_of(check):
    found = [each for each in check["findings"] if each["severity"] != "warning"]
    return [(each["kind"], each["hosts"]) for each in found]


def test_a_sound_host_passes(bench, collbench, tmp_path):
    (tmp_path / "bad.txt").write_text("from-last-week\n")
    outcome = bench(*QUICK, "--exclude-file=bad.txt", collective="check")
    assert outcome.out.startswith("PASS: 1 host, without GPUs") and "--exclude" not in outcome.out
    check = check_of(outcome)
    assert (check["verdict"], check["exclude"], faults_of(check)) == ("pass", [], [])
    assert [test["scope"] for test in check["tests"]] == ["gpus", "host"]
    assert all(test["reasoning"].startswith("unknown, because") for test in check["tests"])
    assert (tmp_path / "bad.txt").read_text() == ""
    again = json.loads(collbench("check", "run.json", "--format=json").out)
    assert again["verdict"] == "pass" and len(again["tests"]) == 2
    collbench("report", "run.json", "-o", "run.html")
    page = (tmp_path / "run.html").read_text()
    assert page.index("PASS: 1 host") < page.index('id="findings"') and "no case" not in page


@pytest.mark.parametrize(
    ("ranks", "arguments", "message"),
    [
        (1, [], "at least two ranks"),
        (2, ["--expect-link=50GB"], "with a small b"),
        (2, ["--hardware=h1000"], "a100, h100, h200"),
        (2, ["--duration=soon"], "90s, 10m or 1h"),
        (2, ["--exclude-file=none/bad.txt"], "rank 0 can write to"),
        (2, ["--prometheus=./run.json"], "a file of its own"),
        (2, ["--benchmark_format=csv"], "no CSV form"),
        (2, ["--model=none"], "none"),
        (2, ["--sizes=0"], "no bandwidth"),
    ],
)
def test_bad_input(bench, ranks, arguments, message):
    outcome = bench(*arguments, collective="check", ranks=ranks, status=2)
    outcome.expect_error(message)
    assert outcome.out == "" and not outcome.path.exists()


@needs_two_cores
def test_wrong_data_is_a_finding_and_the_check_goes_on(bench):
    flip = {"LD_PRELOAD": INTERPOSER, "SPY_RANK": 1, "SPY_FLIP": "1:0"}
    outcome = bench(*QUICK, collective="check", env=flip, status=1)
    assert re.match(r"FAIL: local rank 0 of \S+ to local rank 1 of \S+: wrong data", outcome.out)
    assert check_of(outcome)["tests"][-1]["typical_GBps"] > 0


def test_a_slow_host_is_excluded(shaped, collbench, run, tmp_path):
    files = ["--exclude-file=bad.txt", "--prometheus=check.prom"]
    outcome = shaped("100,100,100,10", *OVER_TCP, *files, "--model=gpt2")
    assert outcome.status == 1, outcome.err
    assert outcome.out.startswith("FAIL: exclude 1 of 4 hosts: host-4\n--exclude=host-4\n")
    assert re.search(r"host-4: sends at .* with 3 of 3 partners", outcome.out)
    assert re.search(r"cost: .* gpt2 .* without the excluded hosts: [\d.]+ s more", outcome.out)
    assert faults_of(check_of(outcome)) == [("slow_host", ["host-4"])]
    assert (tmp_path / "bad.txt").read_text() == "host-4\n"
    metrics = (tmp_path / "check.prom").read_text()
    assert 'host_excluded{host="host-4"} 1\n' in metrics and "check_passed 0\n" in metrics
    if shutil.which("promtool"):
        assert run(["sh", "-c", "promtool check metrics <check.prom"]).status == 0
    again = collbench("check", "run.json", "--expect-link=400Mb", "--format=json", status=1)
    assert faults_of(json.loads(again.out)) == [("slow_host", ["host-4"]), ("slow_fabric", [])]


def test_a_rail_that_receives_slowly_is_named(shaped):
    outcome = shaped("100/100,100/100:10,100/100", *OVER_TCP)
    assert faults_of(check_of(outcome)) == [("slow_rail", ["host-2"])]
    assert "rail 1 of host-2: receives at" in outcome.out


def test_a_fabric_that_is_slow_everywhere(shaped):
    outcome = shaped("50,50", *OVER_TCP, "--expect-link=400Mb")
    assert outcome.out.startswith("FAIL: the whole fabric is slow") and outcome.status == 1
    assert check_of(outcome)["exclude"] == [] and "--expect-link says 0.4 Gbit/s" in outcome.out


@needs_double
def test_a_pair_that_hangs_is_named_and_the_findings_are_kept(shaped, tmp_path):
    # Rank 2 hangs in its second round of transfers.
    hang = [
        "env",
        "DOUBLE_GPUS=0;1;2;3",
        "DOUBLE_FAULT=hang:2:14",
        program("check", simulated=True),
    ]
    outcome = shaped("400,400,400,400", *hang, *QUICK, "-T1", "--prometheus=check.prom")
    assert outcome.status == 1 and outcome.out.startswith("FAIL: host-3, host-4: "), outcome.out
    check = check_of(outcome)
    assert faults_of(check) == [("hang", ["host-3", "host-4"])]
    assert len(check["tests"][0]["measurements"]) >= 2
    assert 'findings{kind="hang"} 1' in (tmp_path / "check.prom").read_text()


def test_a_stopped_host_is_excluded(shaped):
    spy = ["env", f"LD_PRELOAD={INTERPOSER}", "SPY_RANK=2", "SPY_AT=1:stop"]
    outcome = shaped("400,400,400,400", *spy, *OVER_TCP, "-T1")
    assert faults_of(check_of(outcome)) == [("hang", ["host-3"])]
    assert "\n--exclude=host-3\n" in outcome.out


class BurnIn:
    """Two ranks that run until the test ends them, and whose processes it can signal."""

    def __init__(self, folder, *wrapper):
        self.folder = folder
        note_pid = 'echo $$ >pid$PMI_RANK$OMPI_COMM_WORLD_RANK; exec "$@"'
        command = [LAUNCHER, "-np", "2", "sh", "-c", note_pid, "rank", *wrapper, program("check")]
        command += [*QUICK, "--backend=mpi", "--duration=10m", "--benchmark_out=run.json"]
        self.job = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.signal(0, signal.SIGKILL)
        self.job.wait(60)

    def signal(self, rank, number):
        os.kill(int((self.folder / f"pid{rank}").read_text()), number)

    def check(self):
        path = self.folder / "run.json"
        return json.loads(path.read_text())["collbench"].get("check") if path.exists() else None

    def wait_for(self, find):
        for _ in range(1200):
            if found := (check := self.check()) and find(check):
                return found
            time.sleep(0.1)
        raise AssertionError(self.check())


@pytest.mark.parametrize("rank", [0, 1])
def test_a_freeze_has_its_time_and_rank_and_survives_a_kill(tmp_path, rank):
    def freezes(check):
        return [each for each in check["findings"] if each.get("seconds", 0) > 1.5]

    with BurnIn(tmp_path) as job:
        job.wait_for(lambda check: check["series"])
        time.sleep(0.3)
        began = time.time()
        job.signal(rank, signal.SIGSTOP)
        time.sleep(2)
        job.signal(rank, signal.SIGCONT)
        job.wait_for(freezes)
    check = job.check()
    stall = freezes(check)[0]
    assert (stall["kind"], stall["rank"]) == ("stall", rank)
    assert datetime.fromisoformat(stall["time"]).timestamp() == pytest.approx(began, abs=1.9)
    assert check["verdict"] == "fail" and ("incomplete", []) in faults_of(check)
    assert len(check["series"]) > 1 and check["series"][0]["busbw_GBps"] > 0


@needs_two_cores
def test_drift_has_its_rank(tmp_path):
    def drifts(check):
        return [each for each in check["findings"] if each["kind"] == "drift"]

    spy = [f"LD_PRELOAD={INTERPOSER}", "SPY_RANK=1", "SPY_DELAY_MS=50", "SPY_WHILE=slow"]
    with BurnIn(tmp_path, "env", *spy) as job:
        job.wait_for(lambda check: len(check["series"]) >= 3)
        (tmp_path / "slow").touch()
        (drift,) = job.wait_for(drifts)
    assert drift["ratio"] < 0.25 and drift["rank"] == 1 and drift["time"]
