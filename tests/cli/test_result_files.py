"""What all the subcommands make of old, damaged, foreign and newer result files."""

import json

import pytest
from conftest import SOURCE, needs_double, strict_json
from made_up import OSU, result

FORMAT_1 = SOURCE / "tests/fixtures/format-1"
GOOD = result({"a": 9})
TEXT = json.dumps(GOOD, indent=1)
READERS = {
    "compare": lambda path: ["compare", path, path],
    "predict": lambda path: ["predict", path, "--sizes", "1K", "--ranks", "2"],
    "report": lambda path: ["report", path, "-o", "page.html"],
}


@pytest.mark.parametrize("path", sorted(FORMAT_1.glob("*.json")), ids=lambda path: path.stem)
def test_format_1_opens_whole(collbench, tmp_path, path):
    file = strict_json(path.read_text())
    names = {case["name"] for case in file["collbench"]["cases"]}
    changes = strict_json(collbench("compare", path, path, "--format", "json").out)
    assert {case["name"] for case in changes["cases"] + changes["apart"]} == names
    rows = {row["name"]: row["real_time"] for row in file["benchmarks"]}
    for case in changes["cases"]:
        assert case["old_us"] == rows.get(case["name"] + "_median", rows[case["name"]])
    collbench("report", path, "-o", "page.html")
    assert all(name in (tmp_path / "page.html").read_text() for name in names)
    assert strict_json(collbench("import", path).out) == file
    if path.stem != "predicted" and file["context"]["backend"] == "mpi":
        flags = ["--collective", "allreduce", "--sizes", "2K", "--ranks", "2"]
        assert "a measured size" in collbench("predict", FORMAT_1 / "sweep.json", path, *flags).out


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "content, message",
    [
        ("", "it is empty"),
        (TEXT[:200], "it is truncated"),
        (TEXT.replace(": 9,", ": NaN,"), "damaged: its 'real_time' is NaN"),
        (TEXT.replace(": 9,", ': "9",'), "its 'real_time' is .9., and must be a number"),
        (TEXT.replace(": 9,", ": -9,"), "its 'real_time' is -9, and must be a number"),
        (TEXT.replace('"us"', '"ns"'), "damaged: its 'time_unit' is .ns., and must be us"),
        (GOOD | {"benchmarks": []}, "damaged: .* has no row"),
        (GOOD | {"benchmarks": 3}, "damaged: its 'benchmarks' is 3, and must be a list"),
        (result({"a": 9}, links={"names": ["a"]}), "damaged: its 'bandwidth_GBps'"),
        (result({"a": 9}, format=2) | {"benchmarks": 3}, "format 2.*use a newer collbench"),
        (result({"a": 9}, {"backend": "nccl-simulated"}), "simulated"),
        ({"context": {}, "benchmarks": []}, "another program's Google Benchmark output"),
        ([1], "some other JSON"),
        ("[" * 100_000, "limit of 64 deep"),
        (OSU, "collbench import"),
        (b"\x1f\x8b\x08\x00", "gzip data is truncated"),
    ],
    ids=range(16),
)
def test_a_file_that_cannot_be_used_says_why(collbench, write, tmp_path, reader, content, message):
    outcome = collbench(*READERS[reader](write("bad.json", content)), status=2)
    outcome.expect_error(f"cannot read 'bad.json': .*{message}")
    assert not (tmp_path / "page.html").exists()


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.encode("utf-16"),
        json.dumps(GOOD | {"more": [{}]}, sort_keys=True),
    ],
    ids=range(3),
)
def test_a_file_that_was_saved_again_reads_the_same(collbench, write, content):
    outcome = collbench("compare", write("a.json", GOOD), write("b.json", content))
    assert "very same launches" in outcome.out
    assert strict_json(collbench("import", "b.json").out)["benchmarks"] == GOOD["benchmarks"]


@needs_double
def test_the_doubles_own_file_is_refused(bench, collbench):
    bench("--sizes", "64", "-n", "1", simulated=True)
    collbench("compare", "run.json", "run.json", status=2).expect_error("simulated")
