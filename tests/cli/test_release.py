"""A release's command lines still give its names, fields and exit statuses.

tests/fixtures/releases/README.md explains the expectations, and how this file records them.
"""

import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest
from conftest import BUILD, LAUNCHER, SOURCE, needs_double, strict_json

RELEASES = SOURCE / "tests/fixtures/releases"
# Fields whose presence depends on the machine or on the measured times.
OPTIONAL = re.compile(
    r"(warnings|notes|stragglers|slow|caches|load_avg)\[|links\.(noisy|below_fastest)|"
    r"context\.([A-Z]|sum_instructions|cpu_scaling)|"
    r"tuning\[\]\.(pick\.(bucket|reduce|speedup_at)|trials\[\]\.reason)"
)
# Fields whose values depend on those, or are sentences for people.
TYPE_ONLY = re.compile(
    r"^context\.(?!backend$|job$|imported_from$|source_file$|buffers$)|"
    r"\.(host|device|device_id|reason|message|bytes_available|bytes_needed)$|per_rank\.verdict"
)
MEASURED = re.compile(
    r"_(us|GBps|pct|time|slowdown|best)(\[\])*$|\.(place|slowest_group|batches)$|"
    r"breakdown\[\]\.|tuning\[\]"
)
# A search reports whichever candidates were the fastest, with their settings.
SEARCH_FIELDS = re.compile(r"collbench\.(tuning|format|complete)")


def leaves(value, path=""):
    if isinstance(value, dict):
        for key, member in value.items():
            yield from leaves(member, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value:
        for element in value:
            yield from leaves(element, f"{path}[]")
    else:
        yield path, value


def json_facts(document, command):
    fields = defaultdict(list)
    for path, value in leaves(document):
        fields[path + "[]" * (value == [] and not OPTIONAL.search(path + "["))].append(value)
    facts = {}
    for path, values in fields.items():
        if OPTIONAL.search(path + "[") or ("--tune" in command and not SEARCH_FIELDS.match(path)):
            continue
        if TYPE_ONLY.search(path) or (MEASURED.search(path) and not is_offline(command)):
            facts[path] = " or ".join(sorted({f"<{type(each).__name__}>" for each in values}))
        else:
            values = [float(f"{each:.10g}") if type(each) is float else each for each in values]
            facts[path] = values[0] if all(each == values[0] for each in values) else values
    for path in ("benchmarks[].run_name", "collbench.cases[].name"):
        if path in facts and facts[path] == facts.get("benchmarks[].name"):
            facts[path] = "<the rows' names>"
    return facts


def nccl_tests_lines(text):
    """What that tool's parsers read. Times become T, and the lines of our own are left out."""
    lines = []
    for line in text.splitlines():
        if re.match(r" *\d", line):
            cells = line.split()
            for column in (5, 6, 7, 9, 10, 11):
                cells[column] = re.sub(r"^[\d.e+]+$", "T", cells[column])
            lines.append(" ".join(cells))
        elif rank := re.match(r"#  Rank +\d+ Group +\d+ Pid(?= +\d+ on +\S+ device +\d+ \[)", line):
            lines.append(rank[0])
        elif re.match(r"# (nThread|Using|Out of|Avg bus|Collective test|  )", line):
            lines.append(re.sub(r"(?<=bandwidth    : )[\d.e+-]+", "T", line).rstrip())
    return lines


def is_offline(command):
    return command.startswith("collbench ")


def observe(command, folder):
    """Runs a command in an empty folder, and gives what a script could rely on."""
    for inputs in (RELEASES / "inputs", RELEASES.parent / "format-1"):
        shutil.copytree(inputs, folder, dirs_exist_ok=True)
    words = command.split()
    settings = [words.pop(0)] if "=" in words[0] else []
    program = BUILD.resolve() / ("tests" if words[0].startswith("simulated_") else "bin") / words[0]
    launcher = [] if is_offline(command) else [LAUNCHER, "-np", "2"]
    done = subprocess.run(
        [*launcher, "env", *settings, program, *words[1:]],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    facts = {"status": done.returncode}
    written = [path.read_text() for path in folder.glob("run.*")]
    for text in [done.stdout, *written]:
        if text.startswith("{"):
            facts |= json_facts(strict_json(text), command)
        elif header := re.search("^name,.*", text, re.M):
            facts["columns"] = header[0]
        elif "--compat" in words:
            facts["out"] = nccl_tests_lines(text)
        elif re.search("--benchmark_list_tests|^collbench ops|--format sizes", command):
            facts["out"] = text.splitlines()
    if "page.html" in words:
        facts["page"] = (folder / "page.html").read_text().lower().startswith("<!doctype html>")
    return facts, done.stderr


def holds(key, expected, actual):
    """A whole number may stand where a fraction did, since no script minds that."""
    if key == "columns":
        return f"{actual},".startswith(f"{expected},")
    if isinstance(expected, list) and isinstance(actual, list):
        pairs = zip(expected, actual, strict=False)
        return len(expected) == len(actual) and all(holds(key, *pair) for pair in pairs)
    if isinstance(expected, str) and "<float>" in expected:
        return set(str(actual).split(" or ")) <= {"<int>", *expected.split(" or ")}
    if type(expected) is float and type(actual) in (int, float):
        # The release found critical values to only five digits.
        return math.isclose(expected, actual, rel_tol=0 if expected.is_integer() else 1e-4)
    return expected == actual and type(actual) is type(expected)


def read_release(path):
    commands = {}
    for block in f"\n{path.read_text()}".split("\n$ ")[1:]:
        command, *lines = block.strip().replace("\n    ", " ").splitlines()
        pairs = (line.split(" = ", 1) for line in lines)
        commands[command] = {key: json.loads(value) for key, value in pairs}
    return commands


@pytest.mark.parametrize(
    "command, expected",
    [
        pytest.param(
            command,
            expected,
            id=f"{path.stem}-{number}-{command.split()[is_offline(command)]}",
            marks=[needs_double] if command.startswith("simulated_") else [],
        )
        for path in sorted(RELEASES.glob("*.txt"))
        for number, (command, expected) in enumerate(read_release(path).items())
    ],
)
def test_a_released_command_line(collbench, tmp_path, command, expected):
    actual, errors = observe(command, tmp_path)
    differences = [
        f"{key}: was {value!r}, is {actual.get(key, 'missing')!r}"
        for key, value in expected.items()
        if key not in actual or not holds(key, value, actual[key])
    ]
    if differences:
        pytest.fail("\n".join([command, *differences, errors]), pytrace=False)
    is_simulated = command.startswith("simulated_")
    if (tmp_path / "run.json").exists() and expected["status"] == 0 and not is_simulated:
        collbench("compare", "run.json", "run.json")
        collbench("report", "run.json", "-o", "page.html")
        if command.startswith("bench_allreduce") and " -b " in command and " -o " not in command:
            collbench("predict", "run.json", "--sizes", "16", "--ranks", "2")


@pytest.mark.parametrize(
    "key, expected, actual, verdict",
    [
        ("columns", "name,a", "name,a,b", True),
        ("columns", "name,a", "name,b,a", False),
        ("columns", "name,a", "name,ab", False),
        ("bytes", [8.0, 16.0], [8, 16], True),
        ("bytes", [8, 16], [8.0, 16.0], False),
        ("bytes", [8, 16], [8, 16, 32], False),
        ("graph", False, 0, False),
        ("time", "<float>", "<float> or <int>", True),
        ("time", "<float>", "<NoneType> or <float>", False),
    ],
)
def test_what_counts_as_unchanged(key, expected, actual, verdict):
    assert holds(key, expected, actual) == verdict


def unused_options(commands):
    tool = BUILD / "bin/collbench"
    subcommands = re.findall(r"^  (\w+)  ", subprocess.check_output([tool, "-h"], text=True), re.M)
    programs = [[path] for path in BUILD.glob("bin/bench_*") if path.name != "bench_kernels"]
    options = set()
    for program in programs + [[tool, name] for name in subcommands]:
        for line in subprocess.check_output([*program, "--help"], text=True).splitlines():
            names = re.match(r"  ((-[\w-]+(, )?)+)", line)
            options |= set(names[1].split(", ") if names else [])
    return options - set(re.split("[ =]", " ".join(commands)))


def record(path):
    commands = read_release(path)
    if unused := unused_options(commands):
        sys.exit(f"{path}: add commands that use {', '.join(sorted(unused))}")
    seen, text = set(), ""
    for command in commands:
        with tempfile.TemporaryDirectory() as folder:
            facts, _ = observe(command, Path(folder))
        kind = re.findall(r"^collbench \w+|^bench_step|^bench_links|--compat", command)
        text += f"$ {command}\n"
        for key, value in facts.items():
            line = f"{key} = {json.dumps(value)}\n"
            if len(line) > 120:
                line = f"{key} = {json.dumps(value, indent=4)}\n".replace("\n]", "]")
            if key in ("status", "out", "columns", "page") or (*kind, line) not in seen:
                text += line
            seen.add((*kind, line))
        text += "\n"
    path.write_text(text.removesuffix("\n"))


if __name__ == "__main__":
    record(Path(sys.argv[1]))
