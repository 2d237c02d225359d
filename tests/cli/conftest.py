"""Runs the built programs as a user would. CTest says where they are."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

BUILD = Path(os.environ["COLLBENCH_BUILD"])
LAUNCHER = os.environ["COLLBENCH_LAUNCHER"]
SOURCE = Path(__file__).parents[2]
INTERPOSER = BUILD / "tests/libmpi_interposer.so"
GPT_LAYER = [2457600, 960, 819200, 320, 320, 320, 3276800, 1280, 3276800, 320, 320, 320]

# On three ranks: the blocks of a tensor, and busbw / algbw.
COLLECTIVES = {
    "allgather": (3, 2 / 3),
    "allreduce": (1, 4 / 3),
    "reducescatter": (3, 2 / 3),
    "broadcast": (1, 1),
    "reduce": (1, 1),
    "alltoall": (3, 2 / 3),
    "gather": (3, 2 / 3),
    "scatter": (3, 2 / 3),
    "sendrecv": (1, 1),
}

needs_two_cores = pytest.mark.skipif(
    len(os.sched_getaffinity(0)) < 2, reason="blocking calls need a core for each rank"
)
needs_double = pytest.mark.skipif(
    not (BUILD / "tests/simulated_allgather").exists(), reason="built without CUDA"
)


def strict_json(text):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    def unique(pairs):
        assert len(pairs) == len(dict(pairs)), "a key is repeated"
        return dict(pairs)

    return json.loads(text, parse_constant=refuse, object_pairs_hook=unique)


def program(collective="allgather", simulated=False):
    return str(
        BUILD / (f"tests/simulated_{collective}" if simulated else f"bin/bench_{collective}")
    )


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    path: Path

    @property
    def file(self):
        return strict_json(self.path.read_bytes().decode("utf-8"))

    @property
    def rows(self):
        return self.file["benchmarks"]

    @property
    def cases(self):
        return self.file["collbench"]["cases"]

    def expect_error(self, pattern):
        assert re.search(f"collbench: error: .*{pattern}", self.err), self.err


@pytest.fixture
def run(tmp_path):
    def run_command(command, env=None):
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        return Outcome(done.returncode, done.stdout, done.stderr, tmp_path / "run.json")

    return run_command


@pytest.fixture
def bench(run):
    """Unless told otherwise: all-gather on two MPI ranks, writing run.json."""

    def run_bench(*arguments, collective="allgather", ranks=2, simulated=False, env=None, status=0):
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        backend = [] if simulated or "--backend" in arguments else ["--backend", "mpi"]
        command = [program(collective, simulated), *backend, *arguments]
        outcome = run(
            [LAUNCHER, "-np", str(ranks), "env", "BENCHMARK_OUT=run.json", *settings, *command]
        )
        assert status in (None, outcome.status), outcome.out + outcome.err
        return outcome

    return run_bench


@pytest.fixture
def collbench(run):
    def run_offline(*arguments, status=0):
        outcome = run([BUILD / "bin/collbench", *arguments])
        assert status in (None, outcome.status), outcome.err
        is_verdict = outcome.status == 1 and arguments[0] in ("check", "compare")
        assert outcome.status == 0 or is_verdict or outcome.out == ""
        return outcome

    return run_offline


@pytest.fixture
def write(tmp_path):
    """Saves bytes, text or JSON, and gives the name back."""

    def write_file(name, content):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write_file


@pytest.fixture
def cgroup(tmp_path):
    """The environment under which the interposer shows a process a cgroup with these files."""

    def make(files):
        folder = tmp_path / "cgroups/job"
        (folder / "task").mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_text(f"{text}\n")
        (tmp_path / "cgroup").write_text("0::/job/task\n")
        mount = f"30 20 0:26 / {folder.parent} rw - cgroup2 cgroup2 rw\n"
        (tmp_path / "mountinfo").write_text(mount)
        return {"LD_PRELOAD": INTERPOSER, "SPY_PROC": tmp_path}

    return make


@pytest.fixture
def has_mpi4(bench):
    outcome = bench("--sizes", "1", "-n", "1")
    if outcome.file["context"]["mpi_version"].startswith("Open MPI"):
        pytest.skip("needs MPI 4")


@pytest.fixture
def shaped(run):
    script = SOURCE / "scripts/test-hosts"
    if "openmpi" in LAUNCHER or subprocess.run([script, "--check"], check=False).returncode != 0:
        pytest.skip("needs MPICH, and root for network namespaces")
    return lambda rates, *command: run([script, rates, *command, "--benchmark_out=run.json"])
