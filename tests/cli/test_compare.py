"""collbench compare. The statistics themselves are simulated in the unit tests."""

import re

import pytest
from conftest import strict_json
from made_up import launches, name_of, nccl_log, result

CPUS = {"backend": "mpi"}


@pytest.fixture
def changes(collbench):
    def compare(*arguments, status=0):
        return strict_json(collbench("compare", *arguments, "--format", "json", status=status).out)

    return compare


def verdicts(changes):
    return {case["name"].split("/")[1]: case["verdict"] for case in changes["cases"]}


def apart(changes):
    return {case["name"].split("/")[1]: case["status"] for case in changes["apart"]}


def test_verdicts_and_the_exit_status(collbench, changes, write):
    old = launches(write, "old", {"a": 100, "b": 100, "c": 100, "d": 100})
    new = launches(write, "new", {"a": 120, "b": 80, "c": 101, "d": 104.9})
    found = changes(old, new, status=1)
    assert verdicts(found) == {"a": "slower", "b": "faster", "c": "same", "d": "unclear"}
    first = found["cases"][0]
    assert first["change_low_pct"] < first["change_pct"] < first["change_high_pct"]
    assert (first["change_pct"], first["new_launches"]) == (pytest.approx(20), 5)
    assert verdicts(changes(old, new, "--threshold", "30%"))["a"] == "same"
    table = collbench("compare", old, new, status=1).out
    assert re.search(
        r"allreduce/a/\S+ +16.0 MiB +100.0 +120.0 +\+20.0% +\+18.\d% to \+21.\d% +5 / 5 +slower",
        table,
    )
    assert table.endswith(
        "1 regression at a threshold of 5%: 1 slower, 1 faster, 1 same, 1 unclear\n"
    )


def test_one_launch_a_side_is_cautious_and_says_why(changes, write):
    old = write("old.json", result({"a": 100}, CPUS))
    new = write("new.json", result({"a": 125}, CPUS))
    found = changes(old, new)
    assert verdicts(found) == {"a": "unclear"}
    assert "one launch a side cannot show" in found["warnings"][0]
    assert "from 8 MiB: 20% and 1.66 times" in found["warnings"][0]
    assert verdicts(changes(old, new, "--launch-noise", "2", status=1)) == {"a": "slower"}
    assert verdicts(changes(old, write("far.json", result({"a": 200})), status=1)) == {
        "a": "slower"
    }
    assert verdicts(changes(old, old)) == {"a": "same"}


def sweep(write, name, factor, hosts=1, backend="nccl"):
    """Ten small and ten large sizes. `factor` gives the slowdown for a size in bytes."""
    sizes = [1 << power for power in range(13, 33)]
    file = result({str(size): (10 + size / 1e5) * factor(size) for size in sizes})
    file["context"]["backend"] = backend
    file["collbench"]["ranks"][1]["host"] = f"n{hosts - 1}"
    for row, size in zip(file["benchmarks"], sizes, strict=True):
        row["bytes"] = size
    return write(name, file)


def shifts(changes):
    return {shift["scope"]: shift["verdict"] for shift in changes["shifts"]}


@pytest.mark.parametrize("hosts", [1, 2])
def test_a_shift_of_the_whole_run_fails_the_gate(collbench, changes, write, hosts):
    old, new = (
        sweep(write, "o.json", lambda _: 1, hosts),
        sweep(write, "n.json", lambda _: 1.1, hosts),
    )
    found = changes(old, new, status=1)
    assert set(verdicts(found).values()) == {"unclear"} and found["regressions"] == 1
    (shift,) = found["shifts"]
    assert (shift["scope"], shift["cases"], shift["noise"]) == ("whole run", 20, "assumed")
    assert 0 < shift["change_low_pct"] < shift["change_pct"] == pytest.approx(10)
    for form in ("table", "markdown"):
        text = collbench("compare", old, new, "--format", form, status=1).out
        assert "1 regression at a threshold of 5%: the whole run is slower, +10.0% (" in text
    assert shifts(changes(new, old)) == {"whole run": "faster"}
    assert not shifts(changes(old, new, "--threshold", "12"))
    assert not shifts(changes(old, new, "--launch-noise", "10"))


def test_a_shift_is_not_counted_beside_its_slower_cases(changes, write):
    old, new = sweep(write, "o.json", lambda _: 1), sweep(write, "n.json", lambda _: 1.8)
    found = changes(old, new, status=1)
    assert (shifts(found), found["regressions"]) == ({"whole run": "slower"}, 20)


def test_large_sizes_can_shift_alone(changes, write):
    old = sweep(write, "o.json", lambda _: 1, hosts=2)
    new = sweep(write, "n.json", lambda size: 1.4 if size >= 8 << 20 else 1, hosts=2)
    assert shifts(changes(old, new, status=1)) == {"allreduce from 8 MiB": "slower"}


@pytest.mark.parametrize(
    "hosts, backend, setting, status",
    [(1, "nccl", "GPUs of one host", 1), (2, "nccl", "GPUs of several", 0), (1, "mpi", "CPUs", 0)],
)
def test_the_noise_suits_the_setting(changes, write, hosts, backend, setting, status):
    old = sweep(write, "o.json", lambda _: 1, hosts, backend)
    new = sweep(write, "n.json", lambda size: 1.3 if size == 1 << 30 else 1, hosts, backend)
    found = changes(old, new, status=status)
    assert f"of noise for {setting}" in found["warnings"][0] and not found["shifts"]


def test_cpu_launches_may_shift_as_a_whole(changes, write):
    old = sweep(write, "o.json", lambda _: 1, backend="mpi")
    new = sweep(write, "n.json", lambda _: 1.5, backend="mpi")
    assert not shifts(changes(old, new))
    assert shifts(changes(old, new, "--launch-noise", "2", status=1)) == {"whole run": "slower"}


def test_measured_noise_outweighs_the_assumed(changes, write):
    for launch, factor in enumerate((0.8, 1.0, 1.25)):
        sweep(write, f"old/{launch}.json", lambda _, factor=factor: factor)
        sweep(write, f"new/{launch}.json", lambda _, factor=factor: 1.1 * factor)
    assert not shifts(changes("old", "new"))


def test_repetitions_and_copies_are_not_launches(changes, write):
    for side, time in (("old", 100), ("new", 125)):
        file = result({"a": time}, CPUS)
        file["benchmarks"] *= 9
        file["benchmarks"].append(file["benchmarks"][0] | {"run_type": "aggregate", "name": "x_cv"})
        for copy in "abc":
            write(f"{side}/{copy}.JSON", file)
    found = changes("old", "new")
    assert [(case["old_launches"], case["verdict"]) for case in found["cases"]] == [(1, "unclear")]
    assert any("repeats the launch" in warning for warning in found["warnings"])


def test_cases_without_two_times_are_listed_apart(changes, write):
    both = {"ok": 9, "broken": "failed", "zero": 0}
    old = write("old.json", result(both | {"gone": 9, "fixed": "failed", "skip": 9}))
    new = both | {"fresh": 9, "fixed": 9, "skip": "skipped"}
    assert apart(changes(old, write("new.json", result(new)))) == {
        "broken": "failed",
        "fixed": "fixed",
        "skip": "skipped",
        "gone": "missing",
        "fresh": "added",
        "zero": "incomparable",
    }


def test_failing_in_one_launch_of_five_is_a_regression(changes, write):
    old, new = (launches(write, side, {"a": 100}) for side in ("old", "new"))
    write("new/0.json", result({"a": "failed"}))
    (case,) = changes(old, new, status=1)["apart"]
    assert (case["status"], case["reason"]) == (
        "newly_failed",
        "in 1 of 5 launches: why it was failed",
    )


def test_a_run_that_was_killed_does_not_pass(changes, write):
    old = write("old.json", result({"a": 9, "b": 9}))
    new = write("new.json", result({"a": 9}, complete=False))
    assert apart(changes(old, new, status=1)) == {"b": "lost"}


@pytest.mark.parametrize("ran_to_end, status", [(True, "missing"), (False, "lost")])
def test_a_known_failure_does_not_hide_a_kill(changes, write, ran_to_end, status):
    old = write("old.json", result({"a": 9, "bad": "failed", "b": 9}))
    new = write("new.json", result({"a": 9, "bad": "failed"}, ran_to_end=ran_to_end))
    assert apart(changes(old, new, status=int(not ran_to_end)))["b"] == status


def test_one_launch_of_five_that_died_is_a_regression(changes, write):
    old, new = (launches(write, side, {"a": 100, "b": 100}) for side in ("old", "new"))
    write("new/0.json", result({"a": 99}, complete=False))
    found = changes(old, new, status=1)
    assert [(each["name"], each["status"]) for each in found["apart"]] == [("'new/0.json'", "lost")]
    assert verdicts(found) == {"a": "same", "b": "same"}


def test_a_call_of_no_bytes_is_not_gated(collbench, write):
    old, new = (write(f"{time}.json", result({"a": time}, size=0)) for time in (1, 9))
    collbench("compare", old, new, status=2).expect_error("moves no bytes")


def test_a_strict_gate(collbench, write):
    sides = write("old.json", result({"a": 9, "b": 9})), write("new.json", result({"a": 10}))
    collbench("compare", *sides, "--fail-on", "failed,skipped")
    for name in ("missing", "unclear"):
        outcome = collbench("compare", *sides, "--fail-on", name, status=1)
        assert f"--fail-on {name} fails the gate for 1 case" in outcome.err
    collbench("compare", *sides, "--fail-on", "slow", status=2).expect_error("unclear")


def test_unlike_launches_in_one_folder_get_a_warning(changes, write):
    old, new = (launches(write, side, {"a": 100}) for side in ("old", "new"))
    write("new/other.json", result({"b": 9}, {"NCCL_ALGO": "Ring"}))
    assert not any("unlike" in warning for warning in changes(old, new)["warnings"])
    write("new/tree.json", result({"a": 100.1}, {"NCCL_ALGO": "Tree"}))
    assert "NCCL_ALGO is absent in 'new/0.json' and 'Tree' in" in changes(old, new)["warnings"][-1]


def test_nothing_to_compare_does_not_pass(collbench, write):
    old = write("old.json", result({"a": 9}))
    for new, message in (
        (result({"b": 9}), "OLD has"),
        (result({"a": 9}, size=8), "different sizes"),
    ):
        collbench("compare", old, write("new.json", new), status=2).expect_error(message)


def test_environments(changes, write):
    old = result({"a": 9}, {"nccl_version": "2.27.3", "date": "1", "NCCL_PROTO": "LL"})
    new = result(
        {"a": 9}, {"nccl_version": "2.28.9", "date": "2", "NCCL_PROTO": "LL", "NCCL_ALGO": "Tree"}
    )
    new["collbench"]["ranks"][1]["host"] = "n1"
    assert changes(write("old.json", old), write("new.json", new))["environment"] == [
        {"key": "hosts", "old": "n0", "new": "n0, n1"},
        {"key": "nccl_version", "old": "2.27.3", "new": "2.28.9"},
        {"key": "NCCL_ALGO", "old": "(none)", "new": "Tree"},
    ]


def test_a_real_run_beside_a_log_warns_of_the_methods(bench, collbench, write):
    bench("--sizes", "256", "-d", "float", "-n", "6", collective="allreduce")
    collbench("import", write("a.log", nccl_log(ranks=2, time=lambda size: 1e6)), "-o", "log.json")
    table = collbench("compare", "log.json", "run.json").out
    assert "allreduce/256/float32/grouped/in_place/ranks:2 " in table
    assert "timing methods differ for 1 case: nccl-tests in OLD, isolated in NEW" in table
    assert "the back ends differ" in table


def test_names_stay_text_in_markdown(collbench, write):
    name = "a|b`<img src=x>*@team"
    old, new = launches(write, "old", {name: 100}), launches(write, "new", {name: 150})
    text = collbench("compare", old, new, "--format", "markdown", status=1).out
    assert text.startswith("**1 regression")
    escaped = name_of(name).replace("|", "\\|")
    assert f"| `` {escaped} `` | 16.0 MiB | 100.0 | 150.0 | +50.0% |" in text


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["a.json"], "two paths"),
        (["a.json", "a.json", "a.json"], "in one folder"),
        (["a.json", "none.json"], "none.json.*No such file"),
        (["a.json", "empty"], "no .json file"),
        (["a.json", "a.json", "--threshold", "-5"], "no percentage"),
        (["a.json", "a.json", "--threshold", "0.05"], "write 5% or 0.05%"),
        (["a.json", "a.json", "--format", "xml"], "markdown"),
        (["a.json", "a.json", "--treshold=5"], "not expected"),
    ],
)
def test_refusals(collbench, write, arguments, message):
    write("a.json", result({"a": 9}))
    write("empty/notes.txt", "")
    collbench("compare", *arguments, status=2).expect_error(message)


@pytest.mark.parametrize(("backend", "warns"), [("mpi", True), ("nccl", False)])
def test_launches_on_two_mpis_are_unlike_where_mpi_is_timed(collbench, write, backend, warns):
    for library in ("MPICH", "Open MPI"):
        context = {"backend": backend, "mpi_version": library}
        write(f"new/{library}.json", result({"a": 9 + len(library) / 100}, context))
    outcome = collbench("compare", write("old.json", result({"a": 9}, {"backend": backend})), "new")
    assert ("mpi_version is" in outcome.out + outcome.err) == warns
