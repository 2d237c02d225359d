"""What a real GPU node can do to a run: broken drivers, sockets, skew, and NCCL's own resources."""

import os
import re

import pytest
from conftest import BUILD, LAUNCHER, needs_two_cores, program
from test_warnings import warnings_of

COMPAT = ["--compat", "nccl-tests", "-b", "1K", "-e", "1K"]
ORDER = "NCCL_LAUNCH_ORDER_IMPLICIT"
NO_WINDOWS = {"DOUBLE_WINDOWS": 0, "DOUBLE_NCCL_VERSION": 22902}
CORES = sorted(os.sched_getaffinity(0))[:2]


@pytest.fixture
def nccl(bench):
    def run_traced(arguments, collective="allreduce", ranks=2, status=0, **environment):
        return bench(
            *arguments.split(),
            collective=collective,
            ranks=ranks,
            simulated=True,
            env={"DOUBLE_TRACE": 1} | environment,
            status=status,
        )

    return run_traced


@pytest.mark.parametrize("arguments", [[], COMPAT, ["--backend", "nccl"]])
def test_the_real_runtime_on_a_node_whose_fabric_manager_is_down(run, arguments):
    environment = {"LD_LIBRARY_PATH": str(BUILD / "tests/broken_driver")}
    outcome = run([LAUNCHER, "-np", "2", program("allreduce"), *arguments], environment)
    assert outcome.status == 2 and "OK" not in outcome.out
    outcome.expect_error(r"ranks 0-1 on .* 802.*fabric manager.*--backend mpi")


@pytest.mark.parametrize("code", [3, 35, 802, 803, 999])
def test_one_broken_driver_is_an_error_and_never_a_fall_back(nccl, code):
    outcome = nccl("--sizes 8", status=2, DOUBLE_START_ERROR=f"1:{code}")
    outcome.expect_error(r"CUDA cannot start: rank 1 on ")


def test_a_driver_without_a_device_still_falls_back(nccl):
    outcome = nccl("--sizes 8", ranks=1, DOUBLE_START_ERROR="0:100")
    assert outcome.file["context"]["backend"] == "mpi"


def two_sockets(first, second):
    """hwloc's XML for two sockets, each a list of cores' threads. GPU 1 is on the first socket."""

    def node(kind, index, threads, inside="", nodes=3):
        mask = sum(1 << thread for thread in threads)
        words = range(mask.bit_length() // 32, -1, -1)
        cpus = ",".join(f"0x{mask >> 32 * word & 0xFFFFFFFF:08x}" for word in words)
        sets = f'cpuset="{cpus}" complete_cpuset="{cpus}"'
        sets += f' nodeset="{nodes:#x}" complete_nodeset="{nodes:#x}"'
        return f'<object type="{kind}" os_index="{index}" {sets}>{inside}</object>'

    sockets = ""
    for number, cores in enumerate([first, second]):
        threads, own = sum(cores, []), 1 << number
        inside = node("NUMANode", number, threads, nodes=own)
        for core in cores:
            units = "".join(node("PU", thread, [thread], nodes=own) for thread in core)
            inside += node("Core", core[0], core, units, own)
        inside += f'<object type="PCIDev" pci_busid="0000:0{number + 1}:00.0"'
        inside += ' pci_type="0302 [10de:2330] [10de:16c1] a1"/>'
        sockets += node("Package", number, threads, inside, own)
    machine = node("Machine", 0, sum(first + second, []), sockets)
    return f'<?xml version="1.0"?>\n<topology version="2.0">\n{machine}\n</topology>\n'


@needs_two_cores
@pytest.mark.parametrize(
    ("first", "second", "gpu", "kinds"),
    [
        ([[0], [1]], [[2], [3]], 1, set()),
        ([[0], [1]], [[2], [3]], 2, {"far_cores"}),
        ([[0], [2]], [[1], [3]], 2, set()),
        ([[0, 1]], [[2, 3]], 1, {"single_core"}),
        ([[0, 1]], [[2, 3]], 2, {"single_core", "far_cores"}),
        ([[0], [1]], [[2], [3]], 7, set()),
    ],
)
def test_a_rank_that_runs_on_threads_0_and_1(run, write, first, second, gpu, kinds):
    threads = [*CORES, CORES[1] + 1, CORES[1] + 2]
    sockets = ([[threads[each] for each in core] for core in side] for side in (first, second))
    environment = {
        "HWLOC_XMLFILE": write("topology.xml", two_sockets(*sockets)),
        "DOUBLE_GPUS": str(gpu),
        "BENCHMARK_OUT": "run.json",
    }
    mask = ",".join(map(str, CORES))
    outcome = run(["taskset", "-c", mask, program(simulated=True), "--sizes=8"], environment)
    warnings = warnings_of(outcome)
    assert set(warnings) == kinds
    assert all("-bind-to none" in message for message in warnings.values())


@pytest.mark.parametrize("launch", ["", "--graph", "--streams 2", "--timing pipelined --depth 2"])
def test_the_skew_of_the_barrier_is_not_timed(nccl, launch):
    outcome = nccl(f"--sizes 8,8 -n 3 {launch}", DOUBLE_SKEW_US=500)
    assert outcome.cases[0]["samples_us"] == pytest.approx([2] * 3, abs=0.01)


def test_gpus_are_lined_up_under_an_algorithm_that_cannot_all_reduce(nccl):
    outcome = nccl("--sizes 8", "allgather", DOUBLE_SKEW_US=500, NCCL_ALGO="PAT")
    assert outcome.rows[0]["real_time"] == pytest.approx(1)


def test_an_algorithm_that_allows_no_collective_still_times_sends(nccl):
    outcome = nccl("--sizes 8", "alltoall", NCCL_ALGO="NVLSTree")
    assert outcome.rows and "include the skew" in outcome.out


@pytest.mark.parametrize("version", [22809, 22707])
@pytest.mark.parametrize(
    ("collective", "size"), [("alltoall", "2MiB"), ("gather", "4MiB"), ("sendrecv", "6MiB")]
)
def test_memory_that_peers_take_is_not_counted_as_free(nccl, collective, size, version):
    outcome = nccl(
        f"--sizes {size} --sizes 8 -n 1",
        collective,
        ranks=3,
        status=1,
        DOUBLE_MEMORY_MIB=16,
        DOUBLE_PEER_MIB=3,
        DOUBLE_NCCL_VERSION=version,
    )
    assert [case["status"] for case in outcome.cases] == ["failed", "ok"]
    assert "does not fit" in outcome.cases[0]["reason"]


@pytest.mark.parametrize("call", [1, 2])
def test_an_error_in_lining_up_or_connecting_ends_the_job_and_is_named(nccl, call):
    outcome = nccl("--sizes 8", "alltoall", status=1, DOUBLE_FAULT=f"async-error:1:{call}")
    outcome.expect_error(r"rank 1 \(.*network error")
    assert "violation" not in outcome.err


@pytest.mark.parametrize(
    ("collective", "arguments", "environment", "why"),
    [
        ("allreduce", "--sizes 8", NO_WINDOWS, "made no window"),
        ("allreduce", "--sizes 8", {"NCCL_WIN_ENABLE": 0}, "NCCL_WIN_ENABLE"),
        ("allreduce", "--sizes 8", {"ranks": 1}, "one rank"),
        ("allreduce", "--sizes 8 -o max", {}, "max"),
        ("allreduce", "--sizes 8 -d float64", {}, "float64"),
        ("reducescatter", "--sizes 8 -d int32", {}, "int32"),
        ("allgather", "--sizes 8/16", {}, "uneven"),
        ("allgather", "--sizes 8 --share-gpu", {"DOUBLE_GPUS": 0}, "share"),
        ("alltoall", "--sizes 8", {}, "alltoall"),
        ("alltoall", "--sizes 8", {"NCCL_CTA_POLICY": "zero"}, None),
        ("allreduce", "--sizes 8", {}, None),
        ("allgather", "--sizes 8 -d float64", {}, None),
    ],
)
def test_a_row_says_when_ordinary_kernels_ran(nccl, collective, arguments, environment, why):
    outcome = nccl(f"{arguments} -R 2", collective, **environment)
    said = [each for each in outcome.cases[0]["warnings"] if each["kind"] == "ordinary_kernels"]
    assert len(said) == outcome.out.count("ordinary kernels") == (1 if why else 0)
    assert outcome.rows[0]["label"].endswith(" ordinary-kernels") == bool(why)
    assert why is None or why in said[0]["message"]


def test_nccl_tests_table_says_so_too(nccl):
    assert "\n# ordinary kernels" in nccl(" ".join(COMPAT) + " -R 2", **NO_WINDOWS).out


def test_a_run_registers_its_memory_once(nccl):
    log = nccl("-b 1K -e 1M -f 4 -R 1 -n 1 --placement both").err
    assert log.count("ncclCommRegister") == log.count("multicast object was leaked") == 1
    assert nccl("-b 1K -e 1M -f 4 -R 2 -n 1").err.count("ncclCommWindowRegister") == 1


def test_graphs_in_nccls_memory_leak_no_multicast_object_a_case(nccl):
    arguments = "--compat nccl-tests -b 1K -e 1M -f 4 -G 1 -n 2"
    assert nccl(arguments).err.count("multicast object was leaked") == 1
    assert "ncclCommRegister" not in nccl(arguments, NCCL_GRAPH_REGISTER=0).err


def test_a_case_too_large_to_register_leaves_the_others_their_memory(nccl):
    outcome = nccl("--sizes 8 --sizes 1G --sizes 4K -R 1 --graph -n 1", status=1)
    assert [case["status"] for case in outcome.cases] == ["ok", "failed", "ok"]


@pytest.mark.parametrize("more", ["", "--alloc per-repeat"])
@pytest.mark.parametrize("sizes", ["5,0", "128,0", "128/0"])
def test_an_empty_last_tensor_points_into_its_allocation(nccl, sizes, more):
    assert nccl(f"--sizes {sizes} {more}", "allgather").rows[0]["wrong"] == 0


def test_graphs_register_their_buffers_as_nccl_would(nccl):
    outcome = nccl("-b 1K -e 1M -f 4 --graph -n 1")
    assert "NCCL_GRAPH_REGISTER" not in outcome.file["context"]
    assert outcome.err.count("registered for a graph") == 1


def test_memory_comes_from_nccl_where_nccl_tests_takes_it_from_there(nccl):
    assert "ncclMemAlloc" in nccl(" ".join(COMPAT)).err
    assert "ncclMemAlloc" not in nccl(" ".join(COMPAT), DOUBLE_NCCL_VERSION=21805).err
    assert "ncclMemAlloc" not in nccl("--sizes 8").err


def test_each_variable_that_we_set_is_printed(nccl):
    outcome = nccl("--sizes 8,8 --streams 2 --share-gpu", DOUBLE_GPUS=0, NCCL_NET="IB")
    (line,) = re.findall("collbench set (.*)", outcome.out)
    assert f"{ORDER}=1" in line and "NCCL_HOSTID=" in line and "NCCL_NET=" not in line
    assert "collbench set" not in nccl("--sizes 8").out


def test_a_sites_configuration_is_not_overridden(nccl, write):
    outcome = nccl("--sizes 8,8 --streams 2", NCCL_CONF_FILE=write("nccl.conf", f"{ORDER}=0\n"))
    assert outcome.file["context"][ORDER] == "0" and "collbench set" not in outcome.out


def test_the_tuner_bounds_a_gain_that_the_launch_order_has_made(nccl):
    outcome = nccl("--sizes 4@64 --tune", DOUBLE_ORDERING_US=50)
    pick = outcome.file["collbench"]["tuning"][0]["pick"]
    alone = [
        nccl(f"--sizes 4@64 {flags}", DOUBLE_ORDERING_US=50).rows[0]["real_time"]
        for flags in ("", pick["flags"])
    ]
    assert pick["speedup_at_least"] <= alone[0] / alone[1] < pick["speedup"]
    assert re.search(f"caution +{ORDER}", outcome.out)


@pytest.mark.parametrize(
    ("collective", "arguments", "priority"),
    [
        ("step", "--model gpt2 --shard fsdp2 --overlap --dry-run", -1),
        ("step", "--model gpt2 --shard ddp --overlap --dry-run", 0),
        ("allgather", "--sizes 8 --overlap --dry-run", -1),
        ("allreduce", "--sizes 8 --overlap --dry-run", 0),
    ],
)
def test_collectives_have_the_frameworks_priority(nccl, collective, arguments, priority):
    log = nccl(arguments, collective).err
    assert re.findall(r"a stream of priority (\S+)", log) == [str(priority)]


def test_compute_has_the_default_priority(nccl):
    log = nccl("--sizes 8 --overlap 5 -n 1", "allgather").err
    assert re.findall(r"a stream of priority (\S+)", log) == ["-1", "0"]


def test_variables_that_bear_on_speed_are_recorded_and_no_secret(nccl):
    names = ["NCCL_P2P_NET_CHUNKSIZE", "NCCL_P2P_PXN_LEVEL", "NCCL_NCHANNELS_PER_NET_PEER"]
    names += ["NCCL_TOPO_FILE", "NCCL_IGNORE_CPU_AFFINITY", "NCCL_TUNER_CONFIG_FILE"]
    names += ["FI_EFA_USE_DEVICE_RDMA", "FI_CXI_RX_MATCH_MODE"]
    secrets = ["NCCL_SOCKET_MAGIC", "NCCL_TOKEN", "FI_AUTH_KEY"]
    context = nccl("--sizes 8", **dict.fromkeys(names + secrets, 1)).file["context"]
    assert set(context) & set(names + secrets) == set(names)


def test_the_ranking_says_when_packing_stays_in_the_cache(nccl):
    arguments = "--strategy grouped,flat -n 1 -w 0 -c 0 --sizes "
    assert "L2 cache" in nccl(arguments + "4@64", ranks=1).out
    assert "L2 cache" not in nccl(arguments + "2@26MiB", ranks=1).out


@pytest.mark.parametrize(
    ("policy", "status"), [("EFFICIENCY|ZERO", 2), ("zero|Efficiency", 2), ("EFFICIENCY", 0)]
)
def test_a_cta_policy_of_several_words(nccl, policy, status):
    nccl("--sizes 8 -r 1 -R 2", "scatter", status=status, NCCL_CTA_POLICY=policy)


def test_the_compute_mode_is_reported(nccl):
    outcome = nccl("--sizes 8", ranks=1, DOUBLE_COMPUTE_MODE=3)
    assert outcome.file["context"]["cuda_compute_mode"] == "exclusive-process"
    nccl("--sizes 8", status=1, DOUBLE_COMPUTE_MODE=3).expect_error("compute mode.*exclusive")
