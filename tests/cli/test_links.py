"""bench_links on one host, and on test hosts whose links have a known rate."""

import itertools
import re

import pytest
from conftest import INTERPOSER, needs_double, program
from test_mpi_calls import needs_two_cores

QUICK = ["--sizes=4KiB", "-n2"]


@pytest.mark.parametrize("simulated", [False, pytest.param(True, marks=needs_double)])
@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_every_pair_in_each_direction(bench, ranks, simulated):
    outcome = bench(*QUICK, collective="links", ranks=ranks, simulated=simulated)
    pairs = list(itertools.permutations(range(ranks), 2))
    names = [f"links/2048/float16/grouped/in_place/ranks:2/from:{a}/to:{b}" for a, b in pairs]
    assert [row["name"] for row in outcome.rows] == names
    links = outcome.file["collbench"]["links"]
    for (sender, receiver), row in zip(pairs, outcome.rows, strict=True):
        assert (row["bytes"], row["wrong"], row["iterations"]) == (4096, 0, 2)
        assert row["busbw_GBps"] == pytest.approx(4096 / row["real_time"] / 1e3)
        assert links["bandwidth_GBps"][sender][receiver] == pytest.approx(row["busbw_GBps"])
        assert links["latency_us"][sender][receiver] == pytest.approx(row["latency_us"])
        # The double's clock counts collectives: one for a transfer, and two for a round trip.
        assert not simulated or [row["real_time"], row["latency_us"]] == pytest.approx([1, 1])
    assert links["bandwidth_GBps"][1][1] is None and outcome.file["collbench"]["complete"]
    shown = re.search(r"^rank 1 +(\S+) +-", outcome.out, re.MULTILINE)[1]
    assert float(shown) == pytest.approx(links["bandwidth_GBps"][1][0], rel=1e-3, abs=1e-6)
    assert not simulated or "no host or link stands out" in outcome.out


def test_only_the_listed_ranks(bench):
    arguments = [*QUICK, "--groups=2,0"]
    names = [row["name"] for row in bench(*arguments, collective="links", ranks=3).rows]
    assert [name.split("/", 6)[-1] for name in names] == ["from:2/to:0", "from:0/to:2"]
    listed = bench(*arguments, "--benchmark_list_tests", collective="links", ranks=3)
    assert listed.out.split() == names


@pytest.mark.parametrize(
    ("ranks", "arguments", "message"),
    [
        (1, [], "at least two ranks"),
        (2, ["--sizes=0"], "no bandwidth"),
        (2, ["--sizes=1", "--sizes=2"], "give --sizes once"),
        (2, ["--groups=node"], "list them"),
        (2, ["--groups=0,2"], "no rank 2"),
        (2, ["--tune"], "see bench_links --help"),
    ],
)
def test_bad_input(bench, ranks, arguments, message):
    outcome = bench(*arguments, collective="links", ranks=ranks, status=2)
    assert outcome.err.count(message) == 1 and not outcome.path.exists()


@needs_two_cores
def test_wrong_data_fails_a_link_and_the_other_direction_still_runs(bench):
    flip = {"LD_PRELOAD": INTERPOSER, "SPY_RANK": 1, "SPY_FLIP": "1:0"}
    outcome = bench(*QUICK, collective="links", env=flip, status=1)
    assert [case["status"] for case in outcome.cases] == ["failed", "ok"]
    assert "from:0/to:1: wrong data" in outcome.err
    assert "1 of the 2 links were not measured" in outcome.out


@needs_double
def test_the_other_pairs_of_a_round_outlive_one_that_fails(bench):
    flip = {"DOUBLE_FAULT": "flip:3:4"}
    outcome = bench(*QUICK, collective="links", ranks=4, simulated=True, env=flip, status=1)
    (failed,) = [case for case in outcome.cases if case["status"] != "ok"]
    assert failed["name"].endswith("from:0/to:3") and len(outcome.rows) == 11
    assert outcome.err.count("collbench: error:") == 1


def test_a_slow_host_is_named_over_tcp(shaped):
    # So far apart that the verdict does not depend on how busy this machine is.
    outcome = shaped(
        "400,400,20", program("links"), "--backend=mpi", "--sizes=512KiB", "-n3", "-w0"
    )
    assert outcome.status == 0, outcome.err
    assert re.search(r"^slow: host-3 sends at \d+% of the median$", outcome.out, re.MULTILINE)
    links = outcome.file["collbench"]["links"]
    assert links["names"] == ["host-1", "host-2", "host-3"]
    assert (links["slow"][0]["kind"], links["slow"][0]["rank"]) == ("sends", 2)


def test_the_watchdog_and_the_clocks_reach_other_hosts(shaped):
    spy = ["env", f"LD_PRELOAD={INTERPOSER}", "SPY_RANK=1", "SPY_DELAY_MS=20", "SPY_AT=85:stop"]
    arguments = ["--backend=mpi", "--sizes=8", "--sizes=9", "-w0", "-n1", "-T1", "--per-rank"]
    outcome = shaped("400,400,400", *spy, program(), *arguments)
    assert outcome.status == 1
    assert outcome.err.count("collbench: error:") == 1 and "firewall" not in outcome.err
    assert ": rank 1 (host-2) does not answer" in outcome.err
    assert "straggler: rank 1 (host-2) arrives" in outcome.out
    assert outcome.cases[0]["per_rank"]["clock_error_us"] > 0
