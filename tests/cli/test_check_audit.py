"""bench_check's audit, on the test double with stand-ins for NVML, hwloc's XML and /sys."""

import re

import pytest
from conftest import BUILD, INTERPOSER, LAUNCHER, program
from test_check import QUICK, check_of, faults_of
from test_real_nodes import two_sockets

NVML = {"LD_LIBRARY_PATH": BUILD / "tests/fake_nvml"}
# GPU 1 is on the first socket and GPU 2 on the second. Each has a NIC beside it.
NIC = """<object type="PCIDev" pci_busid="0000:0{0}:01.0"
 pci_type="0207 [15b3:1021] [15b3:0041] 00">
<object type="OSDev" name="mlx5_{0}" osdev_type="3"/></object>"""


@pytest.fixture
def on_hosts(shaped):
    """Runs on three hosts. `odd` has the variables of the second."""

    def run_check(environment, odd=(), rates="400,400,400", options=()):
        environment = {"DOUBLE_GPUS": "0,1;2,3;4,5"} | environment
        settings = " ".join(f"{name}={value}" for name, value in dict(odd).items())
        choose = f'[ $(hostname) != host-2 ] || export A=1 {settings}; exec "$@"'
        shared = [f"{name}={value}" for name, value in environment.items()]
        command = ["env", *shared, "sh", "-c", choose, "rank", program("check", simulated=True)]
        return shaped(rates, *command, *QUICK, *options)

    return run_check


@pytest.fixture
def nics(tmp_path, write):
    def make(folder, second_state="4: ACTIVE", rate=400):
        for name, state in (("mlx5_1", "4: ACTIVE"), ("mlx5_2", second_state)):
            port = tmp_path / folder / "sys/class/infiniband" / name / "ports/1"
            port.mkdir(parents=True)
            (port / "state").write_text(f"{state}\n")
            (port / "rate").write_text(f"{rate} Gb/sec (4X NDR)\n")
        xml = two_sockets([[0]], [[1]])
        for number in (1, 2):
            gpu = f'<object type="PCIDev" pci_busid="0000:0{number}:00.0"'
            xml = xml.replace(gpu, NIC.format(number) + gpu)
        topology = tmp_path / write("topology.xml", xml)
        return {"LD_PRELOAD": INTERPOSER, "SPY_SYS": tmp_path / folder, "HWLOC_XMLFILE": topology}

    return make


def message_of(outcome, kind):
    return next(each["message"] for each in check_of(outcome)["findings"] if each["kind"] == kind)


def test_the_expectation_comes_from_nvml_and_a_hot_gpu_shows(run):
    hot = 'test $PMI_RANK$OMPI_COMM_WORLD_RANK = 0 || export FAKE_NVML_HOT=1; exec "$@"'
    arguments = [*QUICK, "--duration=0.1s", "--benchmark_out=run.json"]
    command = [LAUNCHER, "-np", "2", "sh", "-c", hot, "rank", program("check", simulated=True)]
    outcome = run([*command, *arguments], {name: str(value) for name, value in NVML.items()})
    check = check_of(outcome)
    assert "370.8 GB/s (a GPU has 18 NVLinks to an NVSwitch" in outcome.out
    assert check["series"][0]["lowest_clock_mhz"] == {"value": 1200, "rank": 1}
    assert check["series"][0]["highest_celsius"] == {"value": 91, "rank": 1}
    assert "GPU of rank 1" in message_of(outcome, "throttled")


def test_too_many_ranks_never_pass_on_host_memory(bench):
    env = {"DOUBLE_GPUS": 0}
    outcome = bench(*QUICK, collective="check", simulated=True, env=env, status=2)
    outcome.expect_error("too few GPUs")


def test_sound_hosts_pass(on_hosts):
    outcome = on_hosts(NVML)
    assert outcome.status == 0 and check_of(outcome)["findings"] == []


@pytest.mark.parametrize(
    ("odd", "kind", "words"),
    [
        ({"FAKE_NVML_LINKS": 17}, "link_down", "NVLinks is 17, where others have 18"),
        ({"DOUBLE_NCCL_VERSION": 22707}, "nccl_differs", "NCCL is 2.27.7, where most have 2.28.9"),
        ({"DOUBLE_GPUS": ","}, "no_gpu", "local rank 0 has no GPU"),
        ({"DOUBLE_START_ERROR": "1:802"}, "no_gpu", "fabric manager"),
    ],
)
def test_the_odd_host_is_excluded(on_hosts, odd, kind, words):
    outcome = on_hosts(NVML, odd)
    assert outcome.status == 1 and outcome.out.startswith("FAIL: exclude 1 of 3 hosts: host-2\n")
    assert faults_of(check_of(outcome)) == [(kind, ["host-2"])]
    assert words in message_of(outcome, kind)


def test_another_driver_and_fewer_idle_gpus_are_warnings(on_hosts):
    outcome = on_hosts(NVML, {"FAKE_NVML_DRIVER": "535.1", "DOUBLE_GPUS": 2})
    assert outcome.status == 0 and "number of GPUs is 1" in message_of(outcome, "gpus_differ")
    assert message_of(outcome, "driver_differs").startswith("host-2: the driver is 535.1")


def test_gpus_that_cuda_cannot_find_never_pass(bench, nics):
    env = nics("sound") | {"DOUBLE_START_ERROR": "0:100", "DOUBLE_GPUS": ","}
    outcome = bench(*QUICK, collective="check", simulated=True, env=env, status=1)
    assert outcome.out.startswith("FAIL: the hosts have NVIDIA GPUs, but CUDA finds none")


def test_a_gpu_has_all_the_nics_behind_its_switch(on_hosts, nics, tmp_path):
    environment = nics("sound") | {"DOUBLE_GPUS": "1;2"}
    xml = two_sockets([[0]], [[1]])
    gpu = re.search(r'<object type="PCIDev" pci_busid="0000:01:00.0".*?/>', xml)[0]
    bridge = '<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[01-01]">'
    ports = NIC.format(1) + NIC.format(1).replace("mlx5_1", "mlx5_2").replace(":01.0", ":02.0")
    (tmp_path / "topology.xml").write_text(xml.replace(gpu, f"{bridge}{gpu}{ports}</object>"))
    outcome = on_hosts(environment, rates="400,400")
    assert "400 Gbit/s, and a GPU has 2" in outcome.out
    assert faults_of(check_of(outcome))[0] == ("link_down", ["host-2"])


def test_a_pair_that_cannot_connect_is_named(on_hosts):
    outcome = on_hosts({"DOUBLE_FAULT": "hang-init:1:2"}, options=["-T1"])
    assert faults_of(check_of(outcome))[0][0] == "hang" and "host-2" in outcome.out.split("\n")[0]


def test_a_port_that_is_down_leaves_a_gpu_far_from_its_nic(on_hosts, nics):
    outcome = on_hosts(nics("sound") | {"DOUBLE_GPUS": "1;2;7"}, nics("odd", "1: DOWN", 200))
    assert check_of(outcome)["exclude"] == ["host-2"]
    assert "RDMA ports is 1, where others have 2" in message_of(outcome, "link_down")
    assert "Gbit/s is 200, where others have 400" in message_of(outcome, "trained_down")
    assert message_of(outcome, "far_nic").startswith("local rank 0 of host-2: ")


def test_tcp_where_rdma_exists(shaped, nics):
    settings = [f"{name}={value}" for name, value in nics("sound").items()]
    outcome = shaped("400,400", "env", *settings, program("check"), "--backend=mpi", "-n1")
    assert faults_of(check_of(outcome)) == [("tcp", ["host-1", "host-2"]), ("slow_fabric", [])]
    assert "the NICs report 400 Gbit/s" in outcome.out
