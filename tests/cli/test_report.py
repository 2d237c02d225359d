"""What collbench report says. test_browser.py checks how it looks."""

import html
import re

import pytest
from conftest import SOURCE
from made_up import launches, name_of, nccl_log, result

FORMAT_1 = SOURCE / "tests/fixtures/format-1"


@pytest.fixture
def page(collbench, tmp_path):
    def report(*arguments):
        collbench("report", *arguments, "-o", "page.html")
        return (tmp_path / "page.html").read_text()

    return report


def sections(page):
    return re.findall(r'<section id="(\w+)"', page)


def findings(page):
    first = re.search(r"<section.*?</section>", page, re.DOTALL)[0]
    return html.unescape(re.sub(r"<.*?>", "", first))


def slow_links(ratio):
    message = f"slow: n1 sends at {ratio}% of the median"
    return {
        "names": ["n0", "n1"],
        "bandwidth_GBps": [[None, 100], [ratio, None]],
        "latency_us": [[None, 5], [5, None]],
        "slow": [{"kind": "sends", "rank": 1, "message": message}],
    }


@pytest.mark.parametrize(
    "fixture, expected",
    [
        ("sweep", ["sizes", "spread", "ranks"]),
        ("tune", ["strategies", "spread", "ranks"]),
        ("links", ["links", "spread"]),
        ("step", ["steps", "spread", "ranks"]),
        ("imported", ["sizes"]),
    ],
)
def test_findings_come_first_and_then_what_the_data_allows(page, fixture, expected):
    found = sections(page(FORMAT_1 / f"{fixture}.json"))
    assert found == ["findings", *expected, "cases", "environment"]


def test_two_runs_are_compared(page, write):
    old = launches(write, "old", {"a": 100, "b": 100})
    new = launches(write, "new", {"a": 150, "b": "failed"})
    text = findings(page(old, new))
    assert f"new: {name_of('a')} (16.0 MiB) is slower: from 100.0 µs to 150.0 µs, or +50.0%" in text
    assert f"{name_of('b')} newly fails" in text
    other = launches(write, "other", {"c": 9})
    assert "Regression" not in findings(page(old, new, other))
    assert "From old to new" in findings(page(new, other, "--baseline", old))
    assert "changes" not in sections(page(old, other))


def test_a_shift_of_the_whole_run_is_said_once(page, write):
    old = write("old.json", result(dict.fromkeys("abcdefghij", 100)))
    new = write("new.json", result(dict.fromkeys("abcdefghi", 180) | {"j": 900}))
    assert re.findall(r"new: (\S+) .*is slower", findings(page(old, new))) == ["the", name_of("j")]
    assert "the whole run is faster, -44.4%" in findings(page(new, old))


@pytest.fixture
def imported(collbench, write):
    def save(name, **log):
        return write(name, collbench("import", write("a.log", nccl_log(**log))).out)

    return save


@pytest.mark.parametrize("slow, cliffs", [(1400, 1), (500, 1), (260, 0)])
def test_a_cliff_is_named_once_and_a_ripple_is_not(page, imported, slow, cliffs):
    times = {1 << 19: 150, 1 << 20: slow, 1 << 21: 200, 1 << 22: 300}
    text = findings(page(imported("a.json", ranks=8, sizes=times, time=times.get)))
    found = f"at 1 MiB, which is {slow / 200:.1f} times the 200.0 µs at 2 MiB"
    assert text.count(found) == text.count("NCCL_PROTO") == cliffs


def test_a_cliff_on_cpus_takes_several_launches(page, write):
    for launch, factor in enumerate((1, 1.02, 0.98, 1.01, 0.99)):
        file = result({"1": 250 * factor, "2": 100 * factor}, {"backend": "mpi"})
        file["benchmarks"][0]["bytes"], file["benchmarks"][1]["bytes"] = 1024, 2048
        write(f"run/{launch}.json", file)
    assert "Cliff" not in findings(page("run/0.json"))
    assert re.search("2.5 times the 100.0 µs at 2 KiB.*eager limit", findings(page("run")))


def test_the_largest_scale_is_compared_at_a_common_size(page, imported):
    def log(ranks, rate, *sizes):
        def time(size):
            return size * 2 * (ranks - 1) / ranks / rate / 1e3

        return imported(f"all/{ranks}.json", ranks=ranks, sizes=sizes, time=time)

    few, some = log(4, 400, 1 << 29, 1 << 30), log(8, 200, 1 << 28)
    many = log(16, 100, 1 << 29, 1 << 31)
    assert (
        "At the largest scale, 16 ranks, allreduce reaches a bus bandwidth of 100.0 GB/s at "
        "512 MiB. That is 25% of the 400.0 GB/s on 4 ranks of one host."
    ) in findings(page("all"))
    assert "25% of the 400.0 GB/s on 4 ranks of one host (4)" in findings(page(few, some, many))
    assert "No like case ran on 8 ranks (8), which reach 200.0" in findings(page(some, many))
    assert "largest scale" not in findings(page(many))


def test_the_best_strategy_and_its_ties(page, write):
    ways = {"grouped": 400, "flat": 100, "hybrid": 100.5, "contiguous": 50}
    text = findings(page(launches(write, "a", {name_of("x", way): t for way, t in ways.items()})))
    assert "contiguous is fastest at 50.00 µs, and grouped takes 8.00 times as long" in text
    assert "otherwise flat is fastest" in text
    del ways["contiguous"]
    text = findings(page(launches(write, "b", {name_of("x", way): t for way, t in ways.items()})))
    assert "Within noise of flat: hybrid." in text
    assert "--tune picks" in findings(page(FORMAT_1 / "tune.json"))


def test_a_strategy_that_failed_once_is_not_the_best(page, write):
    ways = {name_of("x", way): t for way, t in {"grouped": 400, "each": 500, "flat": 100}.items()}
    launches(write, "a", ways)
    write("a/0.json", result(ways | {name_of("x", "flat"): "failed"}))
    assert "grouped is fastest" in findings(page("a"))


def test_times_without_intervals_are_no_tie(page, write):
    text = page(write("a.json", result({name_of("x", "grouped"): 900, name_of("x", "flat"): 100})))
    assert "grouped takes 9.00 times as long. Not all have an interval" in findings(text)


def test_a_run_that_died_at_once_is_a_regression(page, write):
    new = write("new.json", result({}, complete=False, ended_by="a rank stopped"))
    assert "is lost" in findings(page(write("old.json", result({"a": 9})), new))


def test_links_get_no_all_clear_if_they_failed_or_were_noisy(page, write):
    def text(time, **more):
        links = slow_links(100) | {"slow": []} | more
        return findings(page(write("a.json", result({"a": time}, links=links))))

    assert "No host or link stands out as slow" in text(9)
    assert "too noisy" in text(9, noisy=True)
    assert "No host" not in text("failed")


def test_a_predicted_step_has_its_range_and_phases(page, write):
    file = result({"step/gpt2/float16/ddp/ranks:2": 900}, {"backend": "predicted"})
    file["benchmarks"][0] |= {"ci_low_us": 800, "ci_high_us": 990, "gradient_reduction_us": 900}
    text = page(write("a.json", file))
    assert "takes 900.0 µs (800.0 µs to 990.0 µs)" in findings(text)
    assert text.count(", predicted</title>") == 1 and "gradient reduction: 900.0 µs" in text


def test_a_slow_host_is_named_once_for_all_launches(page, write):
    for launch, ratio in enumerate((24, 25, 27)):
        write(f"run/{launch}.json", result({"a": ratio}, links=slow_links(ratio)))
    text = page("run")
    assert re.findall("n1 sends.*", findings(text)) == [
        "n1 sends at 24% of the median, in 3 of 3 launches."
    ]
    assert "Sender: n1\nReceiver: n0\n25 GB/s" in text


def test_late_ranks_slow_groups_and_doubts(page, write):
    warnings = [{"kind": "unbound", "message": "ranks are unbound"}]
    file = result({"a": 9}, groups=[[0, 1], [2, 3]], warnings=warnings, ended_by="SIGTERM")
    file["benchmarks"][0] |= {"slowest_group": 1, "group_spread_pct": 80}
    file["collbench"]["cases"][0]["per_rank"] = {"stragglers": [1], "verdict": "rank 1 is late"}
    text = findings(page(write("a.json", file)))
    for expected in ("rank 1 is late", "ranks 2-3 takes 80% longer", "are unbound", "SIGTERM"):
        assert expected in text


def test_predictions_are_labelled(page):
    text = page(FORMAT_1 / "sweep.json", FORMAT_1 / "predicted.json")
    assert "predicted, and not measured" in findings(text)
    assert "(predicted)</li>" in text and "Predicted (µs)" in text


def test_what_does_not_fit_is_counted(page, write):
    file = result({str(size): 9 for size in range(1, 101)})
    file["collbench"]["cases"][0]["rank_median_us"] = [9] * 4095 + [18]
    text = page(write("a.json", file))
    assert "This shows 24 of 100 cases" in text
    assert text.count('class="cell"') == 64 and "Rank: 4095\n100 %" in text


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["a.json"], "give -o FILE"),
        (["-o", "a.json", "a.json"], "named like a result file"),
        (["a.json", "-o", "none/page.html"], "cannot write"),
    ],
)
def test_refusals(collbench, write, arguments, message):
    write("a.json", result({"a": 9}))
    collbench("report", *arguments, status=2).expect_error(message)
