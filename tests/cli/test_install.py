"""The installed programs, the packages, and what --version says of them."""

import os
import re
import shutil

import pytest
from conftest import BUILD, GPT_LAYER, LAUNCHER, SOURCE, needs_double, program

CMAKE = os.environ["COLLBENCH_CMAKE"]


def assert_runs_the_main_job(run, prefix):
    sizes = ",".join(map(str, GPT_LAYER))
    arguments = ["--sizes", sizes, "--backend=mpi", "-n", "2", "--benchmark_out=run.json"]
    outcome = run([LAUNCHER, "-np", "2", prefix / "bin/bench_allgather", *arguments])
    assert outcome.status == 0, outcome.err
    assert (outcome.rows[0]["bytes"], outcome.rows[0]["wrong"]) == (4 * sum(GPT_LAYER), 0)
    assert "root" in run([prefix / "bin/collbench", "layout", "--model=gpt2", "--ranks=2"]).out


def test_a_prefix_works_after_it_is_moved(run, tmp_path):
    assert run([CMAKE, "--install", BUILD, "--prefix", tmp_path / "first"]).status == 0
    prefix = (tmp_path / "first").rename(tmp_path / "moved here")
    assert_runs_the_main_job(run, prefix)
    built = {path.name for path in (BUILD / "bin").iterdir() if path.is_file()}
    names = list((prefix / "libexec/collbench/nccl-tests").iterdir())
    assert len({name.resolve(strict=True) for name in names}) == 10
    assert {name.resolve().parent for name in names} == {prefix / "bin"}
    assert {path.name for path in (prefix / "bin").iterdir()} == built | {
        "collbench-model-table",
        "collbench-profile",
        "collbench-suite",
    }
    linked = run(["ldd", prefix / "bin/bench_allgather"]).out
    assert str(BUILD) not in linked and "not found" not in linked
    assert all(str(prefix) in line for line in re.findall(r"lib(?:fmt|benchmark)\.so.*", linked))
    assert "collbench-profile [--ranks N]" in run([prefix / "bin/collbench-profile", "--help"]).out
    assert "--trust-remote-code" in run([prefix / "bin/collbench-model-table", "--help"]).out
    suite = [prefix / "bin/collbench-suite", "--launcher=echo", "--launches=1", "--out=echoed"]
    run(suite)
    assert f"{prefix}/bin/bench_links" in (tmp_path / "echoed/links-1.txt").read_text()


def package(run, tmp_path, kind):
    cpack = [CMAKE.removesuffix("cmake") + "cpack", "--config", BUILD / "CPackConfig.cmake"]
    outcome = run([*cpack, "-G", kind, "-B", tmp_path])
    assert outcome.status == 0, outcome.out + outcome.err


def test_the_archive(run, tmp_path):
    package(run, tmp_path, "TGZ")
    (archive,) = tmp_path.glob("*.tar.gz")
    assert run(["tar", "-xf", archive]).status == 0
    assert not list(tmp_path.rglob("*.hpp"))
    assert_runs_the_main_job(run, tmp_path / archive.name.removesuffix(".tar.gz"))


@pytest.mark.skipif(
    "DEB" not in re.search(r"CPACK_GENERATOR .*", (BUILD / "CPackConfig.cmake").read_text())[0]
    or not shutil.which("dpkg-shlibdeps"),
    reason="this MPI is no Debian package",
)
def test_the_debian_package(run, tmp_path):
    package(run, tmp_path, "DEB")
    (deb,) = tmp_path.glob("*.deb")
    depends = run(["dpkg-deb", "--field", deb, "Depends"]).out
    assert re.match("(mpich|openmpi-bin), .*libbenchmark", depends) and "nccl" not in depends
    assert run(["dpkg-deb", "--extract", deb, "root"]).status == 0
    libraries = [path.name for path in (tmp_path / "root").rglob("*.so*")]
    assert libraries == ["libnccl-tuner-collbench.so"]
    assert_runs_the_main_job(run, tmp_path / "root/usr")


def test_the_version_names_the_build_and_needs_no_launcher(run, bench):
    first, *lines = run([program(), "--version"]).out.splitlines()
    facts = dict(line.split(maxsplit=1) for line in lines)
    context = bench("--sizes=8").file["context"]
    assert first == f"collbench {context['collbench_version']}"
    assert context["collbench_sources"] in facts["build"]
    assert (facts["MPI"], facts["launcher"]) == (context["mpi_version"], LAUNCHER)
    assert len(re.findall(r"\d+\.\d+\.\d+", facts["libraries"])) == 6
    assert run([BUILD / "bin/collbench", "--version"]).out.splitlines() == [first, *lines[:3]]


@needs_double
def test_the_library_path_chooses_nccl_and_a_broken_choice_is_not_replaced(run, write, tmp_path):
    def nccl(folder):
        outcome = run([program(), "--version"], {"LD_LIBRARY_PATH": str(tmp_path / folder)})
        return re.search(r"^  NCCL +(.*)", outcome.out, re.M)[1]

    built_with = re.search(r"^NCCL_LIBRARY:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[
        1
    ]
    assert re.match(rf"2\.\d+\.\d+ from {re.escape(built_with)} ", nccl("empty"))
    write("broken/libnccl.so.2", "no library")
    assert nccl("broken").startswith("cannot load NCCL")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/libnccl.so.2").symlink_to(built_with)
    assert f"from {tmp_path}/other/" in nccl("other")


@pytest.fixture
def find_nccl(run, write, tmp_path):
    """Runs the search alone, on a system that has no NCCL but those made up here."""
    for minor, name in enumerate(["root", "home", "toolkit", "nvidia/nccl"], start=20):
        (tmp_path / name).mkdir(parents=True)
        version = {"MAJOR": 2, "MINOR": minor, "PATCH": 1}
        write(
            f"{name}/include/nccl.h", "".join(f"#define NCCL_{k} {v}\n" for k, v in version.items())
        )
        write(f"{name}/lib/libnccl.so.2", "")
    write("nvidia/__init__.py", "")
    write(
        "CMakeLists.txt",
        f"""cmake_minimum_required(VERSION 3.22)
        project(probe NONE)
        set(CMAKE_FIND_ROOT_PATH "{tmp_path}")
        set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
        include("{SOURCE}/cmake/Nccl.cmake")
        message(STATUS "found ${{NCCL_VERSION}} ${{NCCL_LIBRARY}}")""",
    )

    def find(*options, **environment):
        cleared = {"NCCL_ROOT": "", "NCCL_HOME": "", "PYTHONPATH": str(tmp_path)}
        chosen = {name: str(tmp_path / folder) for name, folder in environment.items()}
        outcome = run([CMAKE, "-GNinja", "-B", "probe", *options], cleared | chosen)
        found = re.search(r"found (.*)/lib/libnccl.so.2", outcome.out)
        return found[1].replace(f"{tmp_path}/", "") if found else outcome.err

    return find


def test_a_named_nccl_wins_and_is_remembered(find_nccl, tmp_path):
    toolkit = f"-DCUDAToolkit_INCLUDE_DIRS={tmp_path}/toolkit/include"
    assert find_nccl(toolkit) == "2.22.1 toolkit"
    assert find_nccl(NCCL_HOME="home") == "2.21.1 home"
    assert find_nccl() == "2.21.1 home"
    assert find_nccl(NCCL_HOME="home", NCCL_ROOT="root") == "2.20.1 root"
    assert "include/nccl.h; correct it" in " ".join(find_nccl(NCCL_ROOT="nowhere").split())


def test_the_wheel_is_the_last_resort(find_nccl):
    assert find_nccl() == "2.23.1 nvidia/nccl"
