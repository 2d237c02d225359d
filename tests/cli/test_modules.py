"""Modules depend on each other one way, as the table in docs/architecture.md says."""

import re

import pytest
from conftest import SOURCE

# The modules that may include a library's headers.
LIBRARIES = {
    "CLI/": {"cli"},
    "benchmark/": {"results"},
    "zlib.h": {"inputs"},
    "mpi.h": {"world", "mpi"},
    "nccl.h": {"nccl"},
    "cuda": {"nccl"},
    "hwloc.h": {"nccl"},
    "nvtx3/": {"timeline", "nccl"},
}


def documented():
    page = (SOURCE / "docs/architecture.md").read_text().split("## Modules")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?)\|(.*?)\|", page, re.M)
    return {
        module: set(re.findall(r"`(\w+)`", uses))
        for names, uses in rows
        for module in re.findall(r"`(\w+)`", names)
    }


MODULES = documented()


def reach(module):
    return {module}.union(*map(reach, MODULES[module]))


def includes(module):
    for folder in ("src", "include/collbench"):
        for path in (SOURCE / folder / module).iterdir():
            for header in re.findall(r'^\s*#\s*include [<"](.*?)[>"]', path.read_text(), re.M):
                yield f"{folder}/{module}/{path.name}", header


def test_the_table_has_every_module_after_those_that_it_uses():
    for folder in ("src", "include/collbench"):
        assert {path.name for path in (SOURCE / folder).iterdir() if path.is_dir()} == set(MODULES)
    order = list(MODULES)
    for place, module in enumerate(order):
        assert MODULES[module] <= set(order[:place]), module


def test_the_build_links_what_the_table_says():
    calls = re.findall(
        r"add_module\((\w+)\s(.*?)\)", (SOURCE / "src/CMakeLists.txt").read_text(), re.S
    )
    assert {module for module, _ in calls} == set(MODULES)
    for module, arguments in calls:
        assert set(re.findall(r"collbench_(\w+)", arguments)) == MODULES[module], module


@pytest.mark.parametrize("module", MODULES)
def test_includes_run_one_way(module):
    found = list(includes(module))
    assert found
    for path, header in found:
        assert ".." not in header, f"{path} includes {header}"
        if header.startswith("collbench/"):
            assert header.split("/")[1] in reach(module), f"{path} includes {header}"
        for library, users in LIBRARIES.items():
            assert module in users or not header.startswith(library), f"{path} includes {header}"
