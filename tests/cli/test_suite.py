"""scripts/suite and scripts/profile, and that scripts/gpu-check leaves no option out."""

import re

import pytest
from conftest import BUILD, LAUNCHER, SOURCE, program, strict_json


@pytest.fixture
def suite(run):
    def run_suite(*arguments, status):
        outcome = run([SOURCE / "scripts/suite", "--programs", BUILD / "bin", *arguments])
        assert outcome.status == status, outcome.err
        return outcome

    return run_suite


def test_the_standard_set_gives_a_folder_and_its_report(suite, collbench, tmp_path):
    quick = ["--backend", "mpi", "-n", "1", "-w", "0"]
    suite(
        "--ranks=2", "--launches", "1", "--max-bytes=4K", "--out", "a run", "--", *quick, status=0
    )
    folder = tmp_path / "a run"
    rows = {
        path.stem: strict_json(path.read_text())["benchmarks"] for path in folder.glob("*.json")
    }
    assert [row["bytes"] for row in rows["sweep-alltoall-1"]] == [1024, 2048, 4096]
    assert len(rows["strategies-reducescatter-1"]) == 6 and len(rows) == 9
    page = (folder / "report.html").read_text()
    assert all(f'id="{section}"' in page for section in ("strategies", "links"))
    assert "gpt-layer" in collbench("compare", folder, folder).out
    assert "already holds results" in suite("--out", folder, status=2).err


def test_a_failed_benchmark_costs_only_itself(suite, write, tmp_path):
    fixture = SOURCE / "tests/fixtures/format-1/sweep.json"
    launcher = f"""#!/bin/bash
    [[ $1 != */bench_alltoall ]] || exit 1
    cp "{fixture}" "$(cut -d= -f2 <<<"${{!#}}")"
    """
    (tmp_path / write("launcher", launcher)).chmod(0o755)
    outcome = suite("--launcher", "./launcher", "--launches=2", "--out=out", status=1)
    assert "2 benchmarks failed" in outcome.err
    assert len(list(tmp_path.glob("out/*.json"))) == 16 and (tmp_path / "out/report.html").exists()


def test_one_rank_under_a_launcher_has_no_links(suite, tmp_path):
    quick = ["--backend", "mpi", "-n", "1", "-w", "0", "--benchmark_filter=/(512|flat)/"]
    flags = ["--launches=1", "--max-bytes=1K", "--out=out", "--", *quick]
    suite("--launcher", f"{LAUNCHER} -np 1", *flags, status=0)
    assert len(list(tmp_path.glob("out/*.json"))) == 8 and not list(tmp_path.glob("out/links*"))


@pytest.fixture
def call_helper(run, write, tmp_path):
    """Calls a function of common.sh where there are four GPUs and a build with its own launcher."""
    (tmp_path / "tests").mkdir()
    for name, body in {
        "nvidia-smi": "printf 'GPU %s\\n' 0 1 2 3",
        "collbench": "echo '  launcher  site-mpirun'",
        "site-mpirun": "",
    }.items():
        (tmp_path / write(f"bin/{name}", f"#!/bin/sh\n{body}\n")).chmod(0o755)

    def call(command, **environment):
        script = f'source "{SOURCE}/scripts/lib/common.sh"; PATH=$PWD/bin:$PATH; {command}'
        return run(["bash", "-c", script], environment).out.strip()

    return call


@pytest.mark.parametrize("folder", ["bin", "tests"])
def test_a_launcher_may_be_a_name_on_the_path(call_helper, folder):
    assert call_helper(f"launcher_of {folder}") == "site-mpirun"


@pytest.mark.parametrize(
    ("devices", "count"), [("2,3", "2"), ("", "0"), ("-1", "0"), ("1,-1,2", "1")]
)
def test_hidden_gpus_get_no_rank(call_helper, devices, count):
    assert call_helper("visible_gpu_count", CUDA_VISIBLE_DEVICES=devices) == count


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--launches", "0"], "whole number"),
        (["--out"], "needs a value"),
        (["--backend", "mpi"], "go after --"),
        (["--ranks", "2", "--launcher", "srun"], "does not go with"),
        (["--launcher", "no-such-launcher -n 2"], "cannot run"),
        (["--", "--benchmark_out=x"], "use --out"),
        (["--ranks", "2", "--max-bytes", "lots"], "'lots'"),
    ],
)
def test_bad_input_is_refused(suite, arguments, message):
    assert message in suite(*arguments, status=2).err


def test_a_profile_replaces_only_its_own_earlier_reports(run, write, tmp_path):
    for name in ("rank0.nsys-rep", "rank0.2.nsys-rep", "rank01.nsys-rep", "rank1.nsys-rep"):
        write(f"profiles/bench_allgather-{name}", "")
    outcome = run([SOURCE / "scripts/profile", program()], {"NSYS": "echo", "PMI_RANK": "0"})
    assert "--output=profiles/bench_allgather-rank0 " in outcome.out
    assert outcome.err.count("replacing") == 2 == len(list(tmp_path.glob("profiles/*")))


def test_gpu_check_tries_every_option_that_reaches_a_gpu(run):
    steps = (SOURCE / "scripts/lib/gpu-steps.sh").read_text()
    helps = "".join(run([program(name), "--help"]).out for name in ("allgather", "step", "links"))
    options = re.findall(r"^  ((?:-\w, )?--[a-z][\w-]*)", helps, re.M)
    assert len(options) > 60
    untried = {
        names.split(",")[-1].strip()
        for names in options
        if not any(re.search(rf"\s{name.strip()}[\s=]", steps) for name in names.split(","))
    }
    on_every_step = {"--backend", "--share-gpu"}
    on_the_host = {"--help", "--progress", "--stepbytes", "--trace-process"}
    untried -= on_every_step | on_the_host | {"--tune-exhaustive"}
    assert [name for name in untried if not name.startswith("--benchmark_")] == []
