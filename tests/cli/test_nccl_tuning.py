"""NCCL's algorithm, protocol and CTAs on the double: forced, observed, searched and deployed."""

import pytest
from conftest import BUILD
from made_up import TINY_LLAMA

PLUGIN = next(BUILD.glob("lib*/**/collbench/libnccl-tuner-collbench.so"))
SWEEP = ["-b", "4K", "-e", "256K", "-f", "4", "-d", "int32", "-n", "6"]
PLANTED = {"DOUBLE_FASTEST": "4096:tree/ll128,16384:ring/ll,65536:tree/simple/4,262144:nvls/simple"}


@pytest.fixture
def allreduce(bench):
    return lambda *options, **more: bench(
        *options, **{"collective": "allreduce", "simulated": True} | more
    )


@pytest.fixture
def deployed(run):
    """The variables that a folder's env.sh sets."""

    def read(folder="tuned-allreduce"):
        lines = run(["sh", "-c", '. "$0" && env', f"./{folder}/env.sh"]).out.splitlines()
        return dict(line.split("=", 1) for line in lines if line.startswith("NCCL_"))

    return read


def choices(outcome):
    return [
        "{algorithm}/{protocol}/{channels}".format(**use)
        for case in outcome.cases
        for use in case.get("library_choices", [])
    ]


def tuning_of(outcome):
    return outcome.file["collbench"]["library_tuning"]


@pytest.mark.parametrize("version", [22705, 22809])
def test_nccls_own_choice_is_shown_and_costs_the_repeats_nothing(bench, version):
    environment = {"DOUBLE_NCCL_VERSION": version, "DOUBLE_TRACE": 1}
    outcome = bench("--sizes", "8,32K", "-n", "20", simulated=True, env=environment)
    assert "ok  ring/ll/1, ring/simple/16" in outcome.out
    assert [use["bytes"] for use in outcome.cases[0]["library_choices"]] == [32, 131072]
    assert outcome.err.count("the profiler was told") == 2
    assert "NCCL_PROFILER_PLUGIN" not in outcome.file["context"]


@pytest.mark.parametrize(
    "environment", [{"DOUBLE_NCCL_VERSION": 22703}, {"NCCL_PROFILER_PLUGIN": "site.so"}]
)
def test_it_says_when_the_choice_cannot_be_shown(allreduce, environment):
    outcome = allreduce("--sizes", "8", env=environment)
    assert choices(outcome) == []
    assert "choice of algorithm is not shown" in outcome.out


def test_nccl_tests_flag_adds_a_comment_to_each_row(allreduce):
    options = ["--compat", "nccl-tests", "-b", "1K", "-e", "1K"]
    assert "algo" not in allreduce(*options).out
    line = "# algo/proto/channels: out-of-place ring/ll/1, in-place ring/ll/1"
    assert line in allreduce(*options, "-U", "1").out


@pytest.mark.parametrize(
    "launch", [[], ["--graph"], ["--streams", "2"], ["-R", "1"], ["--overlap", "5"]]
)
def test_each_case_has_communicators_with_its_own_settings(allreduce, launch):
    axes = ["--algo", "tree,NVLSTree,nvls,pat", "--proto", "LL,simple", "--ctas", "2"]
    outcome = allreduce("--sizes", "2@16K", *axes, *launch, "-n", "2")
    assert choices(outcome) == ["tree/ll/2", "tree/simple/2", "nvls/simple/2"]
    reasons = [case["reason"] for case in outcome.cases if case["status"] == "skipped"]
    starts = ["NCCL's nvls_tree has only", "NCCL cannot run", "NCCL's nvls has only"]
    starts += ["NCCL's allreduce has no algorithm 'pat'"] * 2
    assert [reason[: len(start)] for reason, start in zip(reasons, starts, strict=True)] == starts


def test_more_choices_than_communicators_can_stay_open(allreduce):
    axes = ["--algo", "ring,tree", "--proto", "all", "--ctas", "all"]
    outcome = allreduce("--sizes", "64", *axes, "-n", "2", env={"DOUBLE_TRACE": 1})
    assert [case["status"] for case in outcome.cases] == ["ok"] * 56
    assert outcome.err.count("ncclCommInitRank") > 57


@pytest.mark.parametrize(
    ("collective", "options", "environment", "message"),
    [
        ("alltoall", "--algo ring", {}, "only --ctas applies"),
        ("allreduce", "--ctas 4", {"NCCL_MAX_CTAS": 8}, "NCCL_MAX_CTAS=8 overrides --ctas"),
        ("allreduce", "--algo nvls", {"DOUBLE_NCCL_VERSION": 22105}, "silently runs a ring"),
        ("allreduce", "--proto ll -R 2", {}, "symmetric kernels have no algorithm"),
        ("allreduce", "--tune-library", {"NCCL_TUNER_PLUGIN": PLUGIN}, "pass for NCCL's defaults"),
    ],
)
def test_what_would_mislead_is_refused(allreduce, collective, options, environment, message):
    outcome = allreduce(
        "--sizes", "64", *options.split(), collective=collective, env=environment, status=2
    )
    outcome.expect_error(message)


def test_the_table_reproduces_a_planted_choice_for_each_size(allreduce, deployed):
    folder = "it's $tuned"
    environment = PLANTED | {"DOUBLE_NODES": 2}
    tuning = tuning_of(allreduce(*SWEEP, "--tune-library", folder, env=environment))
    assert (tuning["advice"], tuning["speedup"]) == ("by_size", 7 / 4)
    assert tuning["where_changed"]["speedup_low"] == pytest.approx(2 / 1.03)
    environment |= deployed(folder) | {"DOUBLE_TRACE": 1}
    for version, interface in [(22809, 5), (23007, 6), (22705, 4), (22304, 3)]:
        outcome = allreduce(*SWEEP, env=environment | {"DOUBLE_NCCL_VERSION": version})
        assert f"loaded ncclTunerPlugin_v{interface}" in outcome.err
        assert [row["real_time"] for row in outcome.rows] == pytest.approx([1, 1, 1, 1])
        planted = ["tree/ll128/1", "ring/ll/4", "tree/simple/4", "nvls/simple/16"]
        assert choices(outcome) == (planted if interface > 3 else [])
    assert choices(allreduce(*SWEEP, env=environment, ranks=3)) == choices(
        allreduce(*SWEEP, ranks=3)
    )


@pytest.mark.parametrize(
    ("fastest", "environment", "variables"),
    [
        ("tree/ll", {}, {"NCCL_ALGO": "allreduce:tree", "NCCL_PROTO": "allreduce:ll"}),
        ("tree/ll", {"DOUBLE_NCCL_VERSION": 22105}, {"NCCL_ALGO": "tree", "NCCL_PROTO": "ll"}),
        ("tree/simple", {"NCCL_PROTO": "^LL"}, {"NCCL_ALGO": "allreduce:tree"}),
        ("ring/simple/32", {}, {"NCCL_MIN_CTAS": "32", "NCCL_MAX_CTAS": "32"}),
    ],
)
def test_one_setting_goes_into_variables(allreduce, deployed, fastest, environment, variables):
    environment = environment | {"DOUBLE_FASTEST": f"262144:{fastest}"}
    sweep = ["-b", "128K", "-e", "256K", "-f", "2", "-d", "int32", "-n", "6"]
    tuning = tuning_of(allreduce(*sweep, "--tune-library", env=environment))
    assert (tuning["advice"], deployed()) == ("one_setting", variables)
    fresh = allreduce(*sweep, env=environment | variables)
    assert sum(row["real_time"] for row in fresh.rows) == tuning["tuned_us"] == pytest.approx(2)


def test_equal_candidates_keep_the_defaults_and_withdraw_earlier_advice(
    allreduce, deployed, tmp_path
):
    options = ["--sizes", "1K", "--sizes", "2K", "-d", "int32", "-n", "6", "--tune-library"]
    allreduce(*options, env=PLANTED)
    assert deployed()
    outcome = allreduce(*options)
    assert "use       keep the defaults" in outcome.out
    assert (tuning_of(outcome)["advice"], deployed()) == ("defaults", {})
    assert "allreduce" not in (tmp_path / "tuned-allreduce/nccl_tuner.conf").read_text()


def test_advice_is_not_lost_to_a_search_that_cannot_take_its_place(allreduce, deployed, run):
    options = ["--sizes", "1K", "-d", "int32", "-n", "6", "--tune-library", "tuned"]
    allreduce(*options, env=PLANTED)
    advice = deployed("tuned")
    mark = run(["sh", "-c", '. ./tuned/env.sh && printf %s "$COLLBENCH_TUNED"']).out
    again = allreduce(*options, env=advice | {"COLLBENCH_TUNED": mark}, status=2)
    again.expect_error("run: unset COLLBENCH_TUNED NCCL_ALGO NCCL_PROTO")
    allreduce(*options, collective="allgather", status=2).expect_error("not from bench_allgather")
    assert deployed("tuned") == advice


def test_a_protocol_that_corrupts_one_size_is_advised_for_none(allreduce, tmp_path):
    environment = PLANTED | {"DOUBLE_CORRUPT": "16384:,65536:ring/ll128"}
    outcome = allreduce(*SWEEP, "--tune-library", env=environment, status=1)
    outcome.expect_error("proto:ll128: wrong data")
    assert tuning_of(outcome)["advice"] == "by_size"
    assert "ll128" not in (tmp_path / "tuned-allreduce/nccl_tuner.conf").read_text()


def test_grouped_tensors_get_no_table(allreduce):
    tuning = tuning_of(
        allreduce("--sizes", "1K,64K", "-d", "int32", "-n", "6", "--tune-library", env=PLANTED)
    )
    assert tuning["advice"] == "one_setting"


@pytest.mark.parametrize("environment", [{"NCCL_ALGO": "Ring"}, {"DOUBLE_NCCL_VERSION": 22703}])
def test_no_table_is_advised_that_nccl_would_not_follow(allreduce, deployed, environment):
    environment = environment | {"DOUBLE_FASTEST": "4096:ring/ll,999999:tree/simple"}
    tuning = tuning_of(allreduce(*SWEEP, "--algo", "ring,tree", "--tune-library", env=environment))
    assert tuning["advice"] == "one_setting"
    fresh = allreduce(*SWEEP, env=environment | deployed())
    assert sum(row["real_time"] for row in fresh.rows) == pytest.approx(tuning["tuned_us"])


def test_a_search_keeps_its_communicators_on_a_gpu_that_is_half_full(allreduce):
    environment = {"DOUBLE_TAKEN_MIB": 1100, "DOUBLE_TRACE": 1}
    assert allreduce(*SWEEP, "--tune-library", env=environment).err.count("ncclCommInitRank") < 40


def test_a_parallel_step_gains_what_was_claimed(allreduce, deployed, write):
    step = ["--model", write("config.json", TINY_LLAMA), "--framework", "megatron", "--tp", "2"]
    step += [
        "--pp",
        "2",
        "--sequence-parallel",
        "--seq-len",
        "16",
        "--microbatches",
        "2",
        "-n",
        "6",
    ]
    more = {"collective": "step", "ranks": 4}
    environment = {"DOUBLE_FASTEST": "2048:pat/simple,99999999:tree/ll"}
    narrow = ["--algo", "pat,tree", "--proto", "ll,simple", "--ctas", "auto"]
    tuning = tuning_of(allreduce(*step, *narrow, "--tune-library", env=environment, **more))
    assert tuning["advice"] == "by_size"
    assert {rule["ranks"] for rule in tuning["rules"]} == {2}
    fresh = allreduce(*step, env=environment | deployed("tuned-step"), **more)
    assert fresh.rows[0]["real_time"] == tuning["tuned_us"] < tuning["default_us"]


def test_a_bad_table_is_reported_and_changes_nothing(allreduce, write):
    table = write(
        "nccl_tuner.conf", "allreduce,0,999999,tree,ll,1,-1,-1\nallreduce,0,9,tre,ll,1,1,2\n"
    )
    outcome = allreduce(*SWEEP, env={"NCCL_TUNER_PLUGIN": PLUGIN})
    assert f"{table}:2: the algorithm is not" in outcome.err
    assert choices(outcome) == choices(allreduce(*SWEEP))


def test_the_plugin_needs_only_the_c_library(run):
    needed = [
        line.split()[-1]
        for line in run(["objdump", "-p", PLUGIN]).out.splitlines()
        if "NEEDED" in line
    ]
    assert needed == ["libc.so.6"]
