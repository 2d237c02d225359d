"""--algo and --tune-library on MPICH's own algorithms."""

import pytest
from conftest import INTERPOSER, LAUNCHER, needs_two_cores

on_mpich = pytest.mark.skipif("openmpi" in LAUNCHER, reason="needs MPICH")


def statuses(outcome):
    return {case["settings"].get("algo", "auto"): case["status"] for case in outcome.cases}


@on_mpich
@pytest.mark.parametrize(
    "collective", ["allreduce", "allgather", "reducescatter", "broadcast", "alltoall"]
)
@pytest.mark.parametrize("ranks", [2, 3])
def test_every_algorithm_gives_right_data_or_is_skipped(bench, collective, ranks):
    sizes = ["--sizes", "1", "--sizes", "7,0,5000"]
    if collective in ("allgather", "reducescatter"):
        sizes += ["--sizes", "/".join(["5", "0", "700"][-ranks:])]
    outcome = bench(
        *sizes, "--algo", "all", "-r", "all", "-n", "1", collective=collective, ranks=ranks
    )
    assert len({case["name"] for case in outcome.cases if case["status"] == "ok"}) > 6
    assert all(case["check"] == "passed" for case in outcome.cases if case["status"] == "ok")
    assert all("MPICH" in case["reason"] for case in outcome.cases if case["status"] != "ok")


@on_mpich
def test_the_forced_algorithm_reaches_mpich_which_refuses_what_it_cannot_run(bench):
    options = ["--sizes", "64", "--algo", "auto,Ring,recursive_doubling,tree", "-n", "2"]
    two = bench(*options)
    assert statuses(two) == {
        "auto": "ok",
        "ring": "ok",
        "recursive_doubling": "ok",
        "tree": "skipped",
    }
    assert "grouped --algo ring" in two.out
    three = bench(*options, ranks=3)
    assert statuses(three)["recursive_doubling"] == "skipped"
    assert statuses(three)["ring"] == "ok"
    assert "MPICH cannot use the algorithm for this MPI_Allgather" in three.out


@on_mpich
def test_a_run_whose_every_case_is_refused_fails(bench):
    outcome = bench("--sizes", "64", "--algo", "recursive_doubling", ranks=3, status=1)
    outcome.expect_error("refused every case")


@on_mpich
def test_all_is_listed_and_filtered_like_any_axis(bench):
    listed = bench(
        "--sizes", "64", "--algo", "all", "--benchmark_list_tests", "--benchmark_filter=:ring"
    )
    assert listed.out == "allgather/64/float16/grouped/in_place/ranks:2/algo:ring\n"


@on_mpich
@needs_two_cores
def test_a_search_advises_what_avoids_a_planted_delay(bench, collbench, run, tmp_path):
    # The delay makes the advice certain. Without it, that would depend on the machine's speed.
    slow_default = {
        "LD_PRELOAD": INTERPOSER,
        "SPY_RANK": "all",
        "SPY_DELAY_MS": 20,
        "SPY_WHILE_AUTO": "MPIR_CVAR_ALLGATHER_INTRA_ALGORITHM",
    }
    sweep = ["-b", "1K", "-e", "4K", "-f", "4", "-n", "12"]
    outcome = bench(*sweep, "--tune-library", "-c", "0", env=slow_default)
    tuning = outcome.file["collbench"]["library_tuning"]
    assert [size["bytes"] for size in tuning["sizes"]] == [1024, 4096]
    assert tuning["candidates"] > 8
    assert tuning["advice"] == "one_setting"
    assert all(case["check"] == "passed" for case in outcome.cases)
    collbench("report", "run.json", "-o", "page.html")
    assert f"--tune-library advises: {tuning['use']}." in (tmp_path / "page.html").read_text()

    assert [path.name for path in (tmp_path / "tuned-allgather").iterdir()] == ["env.sh"]
    lines = run(["sh", "-c", ". tuned-allgather/env.sh && env"]).out.splitlines()
    exported = [line for line in lines if line.startswith("MPIR_CVAR")]
    assert sorted(exported) == sorted(tuning["variables"])
    for variables, is_delayed in [([], True), (exported, False)]:
        fresh = bench(*sweep, env=slow_default | dict(each.split("=") for each in variables))
        assert [row["real_time"] >= 20_000 for row in fresh.file["benchmarks"]] == [is_delayed] * 2


@on_mpich
def test_a_step_weighs_each_call_by_how_often_it_comes(bench, write):
    calls = [{"collective": "allreduce", "dtype": "float32", "count": 4096}] * 3
    calls += [{"collective": "allgather", "dtype": "float32", "count": 2048}]
    step = write("step.json", {"ranks": 2, "calls": {"0": calls, "1": calls}})
    outcome = bench("--trace", step, "--tune-library", "-n", "6", collective="step")
    sizes = outcome.file["collbench"]["library_tuning"]["sizes"]
    assert {size["name"]: size["calls"] for size in sizes} == {
        "allreduce 16 KiB": 3,
        "allgather 16 KiB": 1,
    }


@on_mpich
def test_a_users_own_script_is_never_replaced(bench, write, tmp_path):
    write("mine/env.sh", "export A=1\n")
    bench("--sizes", "8", "--tune-library", "mine", status=2).expect_error(
        "is not from bench_allgather"
    )
    assert (tmp_path / "mine/env.sh").read_text() == "export A=1\n"
    bench("--sizes", "8", "--tune-library", "mine/env.sh/x", status=2).expect_error(
        "cannot make the folder"
    )


@on_mpich
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--algo rnig", "no algorithm 'rnig' here; use one of: .*ring"),
        ("--algo ring --graph", "drop --graph or --algo"),
        ("--proto ll", "--proto and --ctas are NCCL's"),
        ("--proto ll64", "ll, ll128, simple"),
        ("--ctas 0", "--ctas"),
        ("--algo a/b", "no algorithm's name"),
        ("--algo ring --tune", "run it apart"),
        ("--tune-library -d half,float", "tunes one workload"),
        ("--tune-library --overlap", "drop --overlap"),
        ("--tune-library -n 2", "needs 6 rounds"),
        ("--tune-library --groups size:1", "nothing to search: no call has two ranks"),
    ],
)
def test_refusals(bench, options, message):
    bench("--sizes", "8", *options.split(), status=2).expect_error(message)


@on_mpich
def test_an_algorithm_in_the_environment_is_no_default(bench):
    environment = {"MPIR_CVAR_ALLGATHER_INTRA_ALGORITHM": "ring"}
    outcome = bench("--sizes", "8", "--tune-library", env=environment, status=2)
    outcome.expect_error("ALGORITHM=ring is set.*unset it")


@pytest.mark.skipif("openmpi" not in LAUNCHER, reason="needs Open MPI")
def test_another_mpi_is_refused(bench):
    for options in (["--algo", "ring"], ["--algo", "all"], ["--tune-library"]):
        bench("--sizes", "8", *options, status=2).expect_error("MPICH 4 or newer")
