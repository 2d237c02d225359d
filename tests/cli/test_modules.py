"""Modules depend on each other one way, as the table in docs/architecture.md says."""

import re
from pathlib import PurePath

import pytest
from conftest import SOURCE

ROOTS = (SOURCE / "src", SOURCE / "include/collbench")

# The modules that may include a library's headers.
LIBRARIES = {
    "CLI/": {"cli"},
    "benchmark/": {"results"},
    "boost/": {"layouts", "results", "check", "analysis"},
    "rapidjson/": {"base"},
    "zlib.h": {"files"},
    "mpi.h": {"runtime", "mpi"},
    "hwloc": {"runtime"},
    "nccl.h": {"nccl"},
    "cuda": {"nccl"},
    "nvtx3/": {"timeline", "nccl"},
}

# A row of the table gives a module's folder, whose last part is its name, and the modules it uses.
SECTION = (SOURCE / "docs/architecture.md").read_text().split("## Modules")[1].split("\n## ")[0]
ROWS = re.findall(r"^\| `([\w/]+)` \|(.*?)\|", SECTION, re.M)
FOLDERS = {PurePath(folder): PurePath(folder).name for folder, _ in ROWS}
MODULES = {PurePath(folder).name: set(re.findall(r"`(\w+)`", uses)) for folder, uses in ROWS}


def module_of(path):
    """The module of the innermost listed folder around a path that is relative to a root."""
    return next((FOLDERS[folder] for folder in PurePath(path).parents if folder in FOLDERS), None)


FILES = {
    path: module_of(path.relative_to(root))
    for root in ROOTS
    for path in root.rglob("*")
    if path.suffix in (".cpp", ".cu", ".hpp")
}


def reach(module):
    return {module}.union(*map(reach, MODULES[module]))


def includes(module):
    for path, owner in FILES.items():
        if owner == module:
            for header in re.findall(r'^\s*#\s*include [<"](.*?)[>"]', path.read_text(), re.M):
                yield path.relative_to(SOURCE), header


def test_every_file_is_in_a_module():
    assert [path for path, module in FILES.items() if module is None] == []


def test_the_table_has_every_module_after_those_that_it_uses():
    order = list(MODULES)
    assert len(order) == len(ROWS)
    for place, module in enumerate(order):
        assert MODULES[module] <= set(order[:place]), module


def test_the_build_links_what_the_table_says():
    build = "".join(path.read_text() for path in (SOURCE / "src").rglob("CMakeLists.txt"))
    calls = re.findall(r"add_module\((\w+)\s(.*?)\)", build, re.S)
    assert {module for module, _ in calls} == set(MODULES)
    for module, arguments in calls:
        assert set(re.findall(r"collbench_(\w+)", arguments)) == MODULES[module], module


@pytest.mark.parametrize("module", MODULES)
def test_includes_run_one_way(module):
    found = list(includes(module))
    assert found
    allowed = reach(module)
    for path, header in found:
        assert ".." not in header, f"{path} includes {header}"
        if header.startswith("collbench/"):
            used = module_of(header.removeprefix("collbench/"))
            assert used in allowed, f"{path} includes {header}"
        for library, users in LIBRARIES.items():
            assert module in users or not header.startswith(library), f"{path} includes {header}"
