"""Every program, its help, and the options that choose its cases."""

import re

import pytest
from conftest import BUILD, COLLECTIVES, LAUNCHER, needs_double, program

BACK_ENDS = [False, pytest.param(True, marks=needs_double)]


def parts(outcome, start):
    return ["/".join(row["name"].split("/")[start:]) for row in outcome.rows]


@pytest.mark.parametrize("simulated", BACK_ENDS)
@pytest.mark.parametrize("collective", COLLECTIVES)
def test_each_program_reports_its_bytes_and_bus_bandwidth(bench, collective, simulated):
    outcome = bench(
        "--sizes", "8,16", "-n", "2", collective=collective, ranks=3, simulated=simulated
    )
    blocks, factor = COLLECTIVES[collective]
    (row,), (case,) = outcome.rows, outcome.cases
    placement = "out_of_place" if collective in ("alltoall", "sendrecv") else "in_place"
    assert row["name"] == f"{collective}/8,16/float16/grouped/{placement}/ranks:3"
    assert (row["bytes"], row["wrong"]) == (48 * blocks, 0)
    assert row["busbw_GBps"] == pytest.approx(row["algbw_GBps"] * factor)
    assert f"call      {case['calls'][0]}" in outcome.out


def test_reductions_and_roots_are_in_the_name_unless_they_are_the_default(bench):
    outcome = bench("--sizes", "8", "-o", "sum,avg", "-r", "all", "-n", "1", collective="reduce")
    assert parts(outcome, 6) == ["", "root:1", "op:avg", "op:avg/root:1"]
    assert [(case["op"], case["root"]) for case in outcome.cases][1:3] == [("sum", 1), ("avg", 0)]
    assert "8 op:sum root:0 " in outcome.out


def test_a_large_reduce_in_place_to_another_root(bench):
    outcome = bench("--sizes", "200001", "-d", "float", "-r", "1", "-n", "1", collective="reduce")
    assert outcome.rows[0]["wrong"] == 0


def test_options_that_do_not_apply_are_mentioned(bench):
    outcome = bench("--sizes", "8", "-o", "all", "-r", "1", "-n", "1")
    assert len(outcome.rows) == 1
    assert "--op has no effect" in outcome.err and "--root has no effect" in outcome.err


@pytest.mark.parametrize("simulated", BACK_ENDS)
@pytest.mark.parametrize("collective", ["allgather", "reducescatter"])
def test_uneven_shards_count_their_sum_and_are_flagged(bench, collective, simulated):
    outcome = bench("--sizes", "5/4/4,8", collective=collective, ranks=3, simulated=simulated)
    (row,), (case,) = outcome.rows, outcome.cases
    assert (row["name"].split("/")[1], row["bytes"]) == ("5_4_4,8", 2 * (13 + 24))
    assert (case["layout"]["sizes"], case["unaligned_tensors"]) == ([[5, 4, 4], 8], 1)
    assert len(case["calls"]) == 2
    assert outcome.err.count("not multiples of 16 bytes") == 1
    assert any("16 bytes" in note for note in outcome.file["collbench"]["notes"])


def test_only_shards_are_flagged(bench):
    assert "multiples of" not in bench("--sizes", "8/16", "-n", "1").err
    assert "multiples of" not in bench("--sizes", "7", "-n", "1", collective="allreduce").err


def test_a_sweep_rounds_down_and_leaves_out_what_is_too_small(bench):
    outcome = bench("-b", "4", "-e", "100", "-f", "2", "-d", "float", "-n", "1", ranks=3)
    assert [row["bytes"] for row in outcome.rows] == [12, 24, 60]
    assert "left out 2 sizes of the sweep, up to 8 bytes" in outcome.err


def test_a_sweep_by_steps_of_several_tensors(bench):
    outcome = bench("-b", "1K", "-e", "3K", "-i", "1K", "-m", "4", "-n", "1", collective="reduce")
    assert [(row["tensors"], row["bytes"]) for row in outcome.rows] == [
        (4, 4096),
        (4, 8192),
        (4, 12288),
    ]


@needs_double
@pytest.mark.parametrize("extra", [[], ["--graph"]])
def test_a_pipelined_sample_is_one_batch_of_many(bench, extra):
    arguments = ["--sizes", "8,8,8", "--timing", "pipelined", "-w", "0", "-n", "2", "--profile"]
    outcome = bench(*arguments, *extra, simulated=True)
    started, stopped = map(int, re.findall(r"rank 0: profiler \w+ after (\d+)", outcome.err))
    assert stopped - started == 2 * (20 * 3 + 1)  # One more lines the GPUs up.
    assert outcome.cases[0]["samples_us"] == pytest.approx([3, 3])
    assert outcome.rows[0]["name"].endswith("/timing:pipelined")


@pytest.mark.parametrize("simulated", BACK_ENDS)
def test_ranks_outside_a_list_idle(bench, simulated):
    outcome = bench("--sizes", "8", "--groups", "2,1", "-n", "3", ranks=3, simulated=simulated)
    assert parts(outcome, 5) == ["ranks:2/groups:2,1/job_ranks:3"]
    assert (outcome.rows[0]["bytes"], outcome.file["collbench"]["groups"]) == (32, [[2, 1]])
    assert [time is None for time in outcome.cases[0]["rank_median_us"]] == [True, False, False]


@pytest.mark.parametrize(("groups", "expected"), [("node", [[0, 1]]), ("rail", [[0], [1]])])
def test_groups_on_one_host(bench, groups, expected):
    outcome = bench("--sizes", "8", "--groups", groups, "-n", "1")
    assert outcome.file["collbench"]["groups"] == expected


def test_a_dry_run_prints_plans_and_memory_and_runs_nothing(bench):
    arguments = ["--sizes", "1K,128", "--sizes", "huge=100000@1G", "--placement", "out", "-r", "1"]
    outcome = bench(*arguments, "--dry-run", collective="gather")
    small, huge = outcome.out.split("\n\n")[1:]
    assert "memory a rank needs: 6912 bytes at most, 2304 bytes at least\n  plan of rank 1" in small
    assert "gather 1024: gives 2048 bytes at 0+4096, gets 4096 bytes at 0+0" in small
    assert "sizes: 1024,128\n" in small
    assert "does not fit" in huge and "more lines" in huge
    assert not outcome.path.exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_rank_0_needs_the_layout_file(run, tmp_path, encoding):
    (tmp_path / "block.csv").write_text("Name;Size\r\ngröße;2K\r\nb;8\r\n", encoding=encoding)
    (tmp_path / "elsewhere").mkdir()
    arguments = ["--layout", "block.csv", "-n", "1", "--benchmark_out=run.json"]
    rank = [program(), "--backend=mpi", *arguments]
    outcome = run([LAUNCHER, "-np", "1", *rank, ":", "-np", "1", "env", "-C", "elsewhere", *rank])
    assert outcome.cases[0]["layout"] == {"name": "block", "sizes": [2048, 8]}


def test_an_error_in_a_layout_file_is_given_once_with_its_line(bench, tmp_path):
    (tmp_path / "sizes.txt").write_bytes(b"8\r\n\r\n1.5\r\n")
    assert bench("--layout", "sizes.txt", status=2).err.count("sizes.txt:3: bad size '1.5'") == 1


def options_in(text):
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.M))


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"bench_{name}"
            for name in sorted({*COLLECTIVES, "alltoallv", "step", "links", "check"})
        ),
        "nccl-tests/reduce_perf",
        "collbench",
        *(
            f"collbench {name}"
            for name in ["layout", "ops", "import", "compare", "predict", "report"]
        ),
    ],
)
def test_help_is_short_and_starts_with_examples(run, command):
    name, *words = command.split()
    brief, full = (run([BUILD / "bin" / name, *words, flag]) for flag in ("--help", "--help-all"))
    assert (brief.status, full.status) == (0, 0)
    assert len(brief.out.splitlines()) <= 60
    assert max(map(len, (brief.out + full.out).splitlines())) <= 100
    assert brief.out.split("\n\n")[1].startswith("Examples:\n  ")
    assert options_in(brief.out) <= options_in(full.out)
    assert ("--help-all" in brief.out) == (brief.out != full.out)


@pytest.mark.parametrize("flag", ["--help", "--help-all"])
@pytest.mark.parametrize("collective", COLLECTIVES)
def test_help_has_only_what_bears_on_the_collective(run, collective, flag):
    text = run([program(collective), flag]).out
    assert ("--op" in options_in(text)) == ("reduce" in collective)
    rooted = ("broadcast", "reduce", "gather", "scatter")
    assert ("--root" in options_in(text)) == (collective in rooted)
    assert ("5/4/4" in text) == (collective in ("allgather", "reducescatter"))
    assert ("--wire-dtype" in text) == (flag == "--help-all")
    assert "--run_cycles" not in text


def test_help_under_the_name_of_nccl_tests_has_that_tools_flags_and_defaults(run):
    text = run([BUILD / "bin/nccl-tests/all_reduce_perf", "--help-all"]).out
    assert {"--run_cycles", "--average", "--minbytes"} <= options_in(text)
    assert not {"--sizes", "--model", "--tune", "--root"} & options_in(text)
    assert "float (default)" in text


@pytest.mark.parametrize("name", ["alltoallv", "alltoall", "step", "links", "check"])
def test_only_uneven_all_to_alls_take_a_matrix_or_a_skew(run, name):
    listed = options_in(run([program(name), "--help"]).out)
    for option in ("--matrix", "--skew"):
        is_taken = name == "alltoallv" or (name, option) == ("step", "--skew")
        assert (option in listed) == is_taken
        assert ("not expected" in run([program(name), option, "1"]).err) != is_taken


@pytest.mark.parametrize("simulated", BACK_ENDS)
def test_each_matrix_is_a_case_whose_bytes_are_the_busiest_ranks(bench, write, simulated):
    arguments = ["--matrix", write("a.csv", "0,5,1\n0,7,0\n2,9,0\n"), "-d", "float", "-n", "1"]
    arguments += ["--matrix", write("b.txt", "1 1 30\n0 0 0\n1 1 1\n")]
    outcome = bench(*arguments, collective="alltoallv", ranks=3, simulated=simulated)
    assert [(row["name"].split("/")[1], row["bytes"], row["wrong"]) for row in outcome.rows] == [
        ("a", 4 * (5 + 7 + 9), 0),
        ("b", 4 * (1 + 1 + 30), 0),
    ]


def test_a_skew_applies_to_sizes_layouts_and_sweeps(bench, write):
    arguments = ["--sizes", "100", "--layout", write("two.txt", "10\n20\n"), "-b", "48", "-e", "48"]
    outcome = bench(*arguments, "--skew", "2.5", "-n", "1", collective="alltoallv", ranks=3)
    assert [row["bytes"] for row in outcome.rows] == [2.5 * 3 * 2 * mean for mean in (100, 30, 8)]


def test_only_rank_0_needs_the_matrix(run, write, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    rank = [program("alltoallv"), "--backend=mpi", "--matrix", write("m.txt", "0 8\n4 0\n")]
    command = [LAUNCHER, "-np", "1", *rank, ":", "-np", "1", "env", "-C", "elsewhere", *rank]
    assert run(command, {"BENCHMARK_OUT": "run.json"}).rows[0]["bytes"] == 16


def two_rank_step():
    calls = [
        [{"collective": "allreduce", "dtype": "float32", "count": 8, "group": [0, 1]}]
        + [{"collective": call, "dtype": "float32", "count": 4, "peer": peer}]
        for call, peer in (("send", 1), ("recv", 0))
    ]
    return {"ranks": 2, "calls": dict(enumerate(calls))}


def test_only_rank_0_needs_the_step_file(run, write, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    rank = [program("step"), "--backend=mpi", "--trace", write("pipeline.json", two_rank_step())]
    command = [LAUNCHER, "-np", "1", *rank, ":", "-np", "1", "env", "-C", "elsewhere", *rank]
    (row,) = run(command, {"BENCHMARK_OUT": "run.json"}).rows
    assert (row["name"].split("/")[:2], row["bytes"], row["wrong"]) == (["step", "pipeline"], 48, 0)


def test_a_step_file_through_a_pipe_is_refused(run, write):
    script = f'cat {write("s.json", two_rank_step())} | "$0" --trace /dev/stdin'
    outcome = run(["sh", "-c", script, program("step")])
    assert outcome.status == 2 and "save it to a file" in outcome.err


@needs_double
@pytest.mark.parametrize("source", ["--trace", "--model"])
def test_a_step_takes_graph_and_per_rank(bench, write, source):
    model = "name,shape\nweight,8x8\nbias,8\n"
    path = write("s.json", two_rank_step()) if source == "--trace" else write("m.csv", model)
    outcome = bench(source, path, "--graph", "--per-rank", "-n1", collective="step", simulated=True)
    assert outcome.rows[0]["name"].endswith("/ranks:2/graph:1")
    assert [each["rank"] for each in outcome.cases[0]["per_rank"]["ranks"]] == [0, 1]
