"""That bench_kernels and scripts/speed-check work. Nothing here depends on how fast they are."""

import os
import sys
import time

import pytest
from conftest import BUILD, LAUNCHER, SOURCE, needs_double, program, strict_json
from test_mpi_calls import needs_two_cores

sys.path.insert(0, str(SOURCE / "scripts"))
from speed import against, kernels, library_tuning, memory, osu, results, traces  # noqa: E402
from speed.finding import by_turns  # noqa: E402
from speed.launcher import CheckError, launcher_of, run_command  # noqa: E402

pytestmark = needs_two_cores


@pytest.fixture
def speed_check(run):
    return lambda *arguments: run([SOURCE / "scripts/speed-check", "--build", BUILD, *arguments])


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    os.chmod(path, 0o755)


def test_every_kind_of_row_reports_a_ratio_that_has_a_target(run):
    rows = "^(latency/.*/8|half_sum/.*/1024|.*/256@320|.*/summed/65536)/"
    flags = [f"--benchmark_filter={rows}", "--benchmark_format=json"]
    outcome = run([LAUNCHER, "-np", "2", program("kernels"), *flags])
    assert outcome.status == 0, outcome.err
    results = strict_json(outcome.out)["benchmarks"]
    kinds = {row["name"].split("/")[0] for row in results}
    assert kinds >= {"latency", "half_sum", "flat", "pack", "unpack", "fill", "check"}
    for row in results:
        assert 0 < row["ratio_low"] <= row["ratio"] <= row["ratio_high"]
        assert kernels.finding_of(row).target.text


@pytest.mark.parametrize("flag", ["--benchmark_filter=nothing", "--sizes=8"])
def test_bad_input_to_bench_kernels(run, flag):
    outcome = run([LAUNCHER, "-np", "2", program("kernels"), flag])
    assert outcome.status == 2 and flag.split("=")[1] in outcome.err


def test_a_speed_is_the_inverse_of_a_time():
    row = {"real_time": 5, "reference_us": 3, "ratio_low": 1, "ratio": 5 / 3, "ratio_high": 2}
    slow = kernels.finding_of(row | {"name": "pack/x/iterations:9"})
    assert slow.figure == pytest.approx(0.6) and "MISSED" in slow.line()
    assert "interval 0.50 to 1.00" in slow.line()
    assert kernels.finding_of(row | {"name": "fill/x/iterations:9"}).is_met


def test_sides_take_turns_to_go_first():
    clock = iter(range(6))
    assert by_turns(3, lambda: next(clock), lambda: next(clock)) == [(0, 1), (3, 2), (4, 5)]


@pytest.mark.parametrize(
    "ours, limit, verdict",
    [
        ([1.0, 1.01, 1.02], against.NO_WORSE, "unclear"),
        ([1.0, 1.01, 1.02] * 2, against.NO_WORSE, "met"),
        ([1.05, 1.051, 1.052], against.NO_WORSE, "MISSED"),
        ([0.9, 1.1, 1.3], against.NO_WORSE, "unclear"),
        ([0.3, 0.31, 0.32], against.FASTER, "met"),
        ([0.5, 0.51, 0.52], against.FASTER, "MISSED"),
    ],
)
def test_a_verdict_beside_another_build_rests_on_the_whole_interval(ours, limit, verdict):
    assert against.finding_of("row", [(3 * each, 3) for each in ours], limit).verdict == verdict


def test_the_interval_is_students():
    finding = against.finding_of("row", [(1, 2), (2, 2), (4, 2)], 1)
    assert finding.figure == pytest.approx(1)
    assert finding.interval == pytest.approx((2 ** (-4.303 / 3**0.5), 2 ** (4.303 / 3**0.5)))


@pytest.mark.parametrize("seconds", [0, 60])
def test_builds_take_turns_and_only_unclear_rows_get_more(seconds):
    order = []

    def noisy(side):
        order.append(side)
        return {"noisy": 1 if side == "old" else 1 + len(order) % 2 / 50}

    probes = [against.Probe(lambda side: {"steady": {"new": 2, "old": 1}[side]})]
    probes.append(against.Probe(noisy))
    first, second = against.compare_builds(probes, "new", "old", time.monotonic() + seconds)
    assert order[:4] == ["new", "old", "old", "new"]
    assert (first.figure, first.verdict, len(probes[0].turns)) == (2, "MISSED", 2)
    assert (second.verdict, len(order) > 4) == (("met", True) if seconds else ("unclear", False))


def test_a_row_that_this_build_has_lost_is_an_error():
    with pytest.raises(CheckError, match="lacks the rows old"):
        against.Probe(lambda side: {side: 1}).take_turn("new", "old")


def test_each_probe_measures_the_real_programs(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "MANY_CASES", 30)
    monkeypatch.setattr(results, "CASES", 3)
    monkeypatch.setattr(traces, "MEGABYTES", 1)
    launcher = launcher_of(BUILD, 2, simulated=False)
    parts = memory.long_run_probes, results.probes, traces.probes
    limits = {}
    for probe in (probe for part in parts for probe in part(tmp_path)):
        for row, cost in probe.measure(launcher).items():
            assert cost > 0
            limits[row] = probe.limits.get(row)
    assert len(limits) == 10
    assert [row for row, limit in limits.items() if limit == 0.4] == [
        "report, 3 cases, 5 launches a side: seconds",
        "trace, mixed: seconds",
        "trace, only collectives: seconds",
    ]
    assert len(kernels.costs("flat", launcher)) == 2


@pytest.mark.skipif("openmpi" in LAUNCHER, reason="needs MPICH")
def test_the_rows_of_library_tuning_come_from_the_real_programs(monkeypatch):
    monkeypatch.setattr(library_tuning, "SWEEP", "--backend mpi -b 1K -e 1K -n 6")
    monkeypatch.setattr(library_tuning, "WITH_A_GAIN", [("allreduce", "-b 16K -e 16K")])
    for count in ("SEARCHES", "SEARCHES_OF_EACH_GAIN", "FRESH_LAUNCHES", "RUNS_OF_IDENTICAL"):
        monkeypatch.setattr(library_tuning, count, 1)
    findings = list(library_tuning.on_mpich(launcher_of(BUILD, 2, simulated=False)))
    assert len(findings) == 7
    assert all(each.figure > 0 for each in findings[:4])


def test_launches_at_another_speed_are_told_from_a_false_claim():
    claim = {"default_us": 10, "speedup_low": 1.2, "speedup_high": 1.4}
    trials = [(claim, [(10, 8)]), (claim, [(6, 4), (6, 4), (11, 8)]), (claim, [(6, 4)])]
    trials.append((claim, [(10, 10)]))
    assert library_tuning.off_their_claims("", trials).figure == 3
    alike = [library_tuning.at_the_searchs_speed(*trial) for trial in trials]
    assert (
        library_tuning.off_their_claims("", alike).detail
        == "of 3; 1 below, by up to 17%; 0 above, by up to 0%"
    )


def test_a_peak_is_the_programs_own():
    before = run_command(["true"]).peak_bytes
    assert len(b"x" * 300_000_000) > 0
    assert run_command(["true"]).peak_bytes < before + 100e6


def test_another_build_must_be_one(speed_check, tmp_path):
    outcome = speed_check("--against", tmp_path)
    assert outcome.status == 2 and "name a build folder" in outcome.err
    assert "only the parts" in speed_check("--against", BUILD, "--only", "gpu").err


def test_only_a_size_that_loses_every_turn_is_above_osu():
    even = dict.fromkeys(osu.SIZES, 10)
    turns = [
        (osu.Sweep(3, even | {16: 11, 32: other}, even), osu.Sweep(2, even, even))
        for other in (30, 30, 9)
    ]
    slowest, mean, wall = (each for each in osu.findings_of("allgather", turns) if each.target.text)
    assert (slowest.figure, slowest.detail, slowest.is_met) == (1, "of 22; 16 B", False)
    assert mean.is_met
    assert (wall.figure, wall.is_met) == (1.5, True)


def test_a_peer_that_is_missing_or_of_another_mpi_is_named(speed_check, tmp_path):
    outcome = speed_check("--osu", tmp_path)
    assert outcome.status == 2 and "no program osu_allgather" in outcome.err
    assert "add --osu FOLDER" in speed_check("--only", "osu").err

    write_program(tmp_path / "libexec/osu_allgather", "echo '8   0.55'")
    outcome = speed_check("--osu", tmp_path, "--only", "osu")
    assert outcome.status == 2 and "did not print each size once" in outcome.err


@needs_double
def test_a_rehearsal_of_the_gpu_rows_prints_no_figure(speed_check):
    outcome = speed_check("--rehearse", "--ranks", "1", "--only", "gpu")
    assert outcome.status == 0, outcome.err
    lines = outcome.out.splitlines()[1:]
    assert len(lines) == 8 and all(line.endswith("cudaMemcpy: simulated") for line in lines)


@needs_double
def test_the_tables_of_nccl_tests_are_read(speed_check, tmp_path):
    for name, collective in [("all_gather_perf", "allgather"), ("all_reduce_perf", "allreduce")]:
        stand_in = program(collective, simulated=True)
        write_program(tmp_path / name, f'exec "{stand_in}" --compat nccl-tests "$@"')
    outcome = speed_check("--rehearse", "--only", "nccl-tests", "--nccl-tests", tmp_path)
    assert outcome.status == 0, outcome.err
    measures = [line.split(":")[0] for line in outcome.out.splitlines()[1:]]
    assert measures == ["allgather/1024", "allgather/16384", "allreduce/1024", "allreduce/16384"]
