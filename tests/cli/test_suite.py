"""scripts/suite, its Slurm examples, scripts/profile, and that gpu-check leaves no option out."""

import os
import re

import pytest
from conftest import BUILD, LAUNCHER, SOURCE, program, strict_json
from made_up import result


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
    assert len(rows["strategies-reducescatter-1"]) == 6 and len(rows) == 16
    assert rows["copies-1"][0]["copy_pct"] > 0 and len(rows["pipelined-sendrecv-1"]) == 3
    for name in ("allgather", "allreduce", "reducescatter", "alltoall"):
        isolated = [row["name"] for row in rows[f"sweep-{name}-1"]]
        pipelined = [row["name"] for row in rows[f"pipelined-{name}-1"]]
        assert [case.replace("/timing:pipelined", "") for case in pipelined] == isolated
        assert not set(pipelined) & set(isolated)
    page = (folder / "report.html").read_text()
    assert all(f'id="{section}"' in page for section in ("verdict", "strategies", "links"))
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
    assert "4 benchmarks failed" in outcome.err
    assert len(list(tmp_path.glob("out/*.json"))) == 27 and (tmp_path / "out/report.html").exists()


@pytest.mark.parametrize(
    ("hosts", "groups"),
    [
        ("aabb", "node rail"),
        ("aabbccdd", "node rail size:4"),
        ("abcd", "size:2"),
        ("abc", ""),
        ("aaaa", ""),
        ("aabbb", ""),
    ],
)
def test_hosts_that_are_filled_alike_get_sweeps_in_groups(suite, write, tmp_path, hosts, groups):
    ranks = [{"rank": rank, "host": host, "device": "GPU"} for rank, host in enumerate(hosts)]
    write("made-up.json", result({"a": 5}, ranks=ranks))
    launcher = """#!/bin/bash
    echo "$*" >>asked
    cp made-up.json "$(cut -d= -f2 <<<"${!#}")"
    """
    (tmp_path / write("launcher", launcher)).chmod(0o755)
    suite("--launcher", "./launcher", "--launches=2", "--out=out", status=0)
    asked = re.findall(r"bench_(\w+) .*pipelined --groups (\S+)", (tmp_path / "asked").read_text())
    collectives = ("allgather", "allreduce", "reducescatter", "alltoall", "sendrecv")
    assert asked == [(name, each) for each in groups.split() for name in collectives]


def test_one_rank_under_a_launcher_has_no_links(suite, tmp_path):
    quick = ["--backend", "mpi", "-n", "1", "-w", "0", "--benchmark_filter=/(512|flat)/"]
    flags = ["--launches=1", "--max-bytes=1K", "--out=out", "--", *quick]
    suite("--launcher", f"{LAUNCHER} -np 1", *flags, status=0)
    assert len(list(tmp_path.glob("out/*.json"))) == 14 and not list(tmp_path.glob("out/links*"))


@pytest.fixture
def sbatch(run, write, tmp_path):
    """Runs an example as job 7, with a script in place of srun."""

    def submit(example, *arguments, srun):
        (tmp_path / write("path/srun", f"#!/bin/bash\n{srun}\n")).chmod(0o755)
        (tmp_path / "path/collbench-suite").symlink_to(SOURCE / "scripts/suite")
        job = {"SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "8"}
        path = {"PATH": f"{tmp_path}/path:{os.environ['PATH']}"}
        return run(["bash", SOURCE / "examples" / example, *arguments], job | path)

    return submit


@pytest.fixture
def pyxis(tmp_path):
    """An srun that finds the image's /usr/local in a folder that the scripts do not know."""
    (tmp_path / "image/libexec").mkdir(parents=True)
    (tmp_path / "image/libexec/collbench").symlink_to(SOURCE / "scripts")
    (tmp_path / "image/bin").symlink_to(BUILD / "bin")
    return f"""
    [[ $* == *"--container-image=c.sqsh "*"--container-mounts=$PWD:$PWD "* ]] || exit 127
    [[ $* == *--ntasks=1* ]] || launch=("{LAUNCHER}" -np 2)
    while [[ $1 == --* ]]; do shift; done
    exec "${{launch[@]}}" "${{@/#\\/usr\\/local/$PWD/image}}"
    """


def test_the_programs_may_exist_only_in_a_container(sbatch, pyxis, tmp_path):
    flags = ["--launches=1", "--max-bytes=1K", "--", "--backend", "mpi", "-n", "1", "-w", "0"]
    outcome = sbatch("pyxis.sbatch", "c.sqsh", *flags, srun=pyxis)
    assert outcome.status == 0, outcome.err
    assert len(list(tmp_path.glob("suite-7/*.json"))) == 16
    assert 'id="links"' in (tmp_path / "suite-7/report.html").read_text()
    assert not list(tmp_path.glob(".collbench-*"))


@pytest.mark.parametrize(
    ("example", "arguments"),
    [
        ("layout.sbatch", []),
        ("layout.sbatch", ["--backend", "nccl"]),
        ("suite.sbatch", ["--programs", BUILD / "bin"]),
        ("suite.sbatch", ["--programs", BUILD / "bin", "--", "--backend=nccl"]),
        ("pyxis.sbatch", ["c.sqsh"]),
        ("pyxis.sbatch", ["c.sqsh", "--", "-T", "60"]),
    ],
)
def test_the_examples_ask_for_nccl_once_and_bind_no_rank(
    sbatch, pyxis, tmp_path, example, arguments
):
    srun = f'[[ $* != *bench_allgather* ]] || {{ echo "$*" >asked; exit 1; }}\n{pyxis}'
    sbatch(example, *arguments, srun=srun)
    asked = (tmp_path / "asked").read_text()
    assert re.findall(r"--backend.(\w+)", asked) == ["nccl"]
    assert "--cpus-per-task=8 --cpu-bind=none" in asked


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
    ("devices", "chosen", "policy"), [("0", "", "none"), ("0", "numa", "numa"), ("", "", "")]
)
def test_open_mpi_leaves_ranks_unbound_on_gpus(call_helper, devices, chosen, policy):
    name = "OMPI_MCA_hwloc_base_binding_policy"
    environment = {"CUDA_VISIBLE_DEVICES": devices, name: chosen}
    assert call_helper(f"relax_open_mpi; printenv {name}", **environment) == policy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--launches", "0"], "whole number"),
        (["--out"], "needs a value"),
        (["--backend", "mpi"], "go after --"),
        (["--ranks", "2", "--launcher", "srun"], "does not go with"),
        (["--launcher", "no-such-launcher -n 2"], "cannot run"),
        (["--programs", "nowhere", "--launcher", "env"], "give --report-launcher"),
        (["--report-launcher", "env"], "needs --launcher"),
        (["--programs=nowhere", "--launcher=env", "--report-launcher=env"], "cannot start nowhere"),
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
    helps = "".join(
        run([program(name), "--help-all"]).out for name in ("reduce", "step", "links", "check")
    )
    options = re.findall(r"^  ((?:-\w, )?--[a-z][\w-]*)", helps, re.M)
    assert len(options) > 60
    untried = {
        names.split(",")[-1].strip()
        for names in options
        if not any(re.search(rf"\s{name.strip()}[\s=]", steps) for name in names.split(","))
    }
    on_every_step = {"--backend", "--share-gpu"}
    on_the_host = {"--progress", "--step", "--stepbytes", "--trace-process"}
    untried -= on_every_step | on_the_host | {"--tune-exhaustive"}
    assert [name for name in untried if not name.startswith("--benchmark_")] == []
