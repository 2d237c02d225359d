"""scripts/setup, on a system whose package tools are all made up."""

import shutil

import pytest
from conftest import SOURCE

# `apt-get COMMAND` finds the lock held as often as $LOCKED_COMMAND says.
TOOLS = {
    "apt-get": """echo "$2" >>calls
    locked=LOCKED_$2
    if (($(grep -c "$2" calls) <= ${!locked:-0})); then
      echo "E: Could not get lock /var/lib/apt/lists/lock. It is held by process 42 (apt)" >&2
      exit 100
    fi
    [[ $2 != "$BROKEN" ]] || { echo "E: made-up failure" >&2; exit 100; }
    echo "$@" >"$2"
    """,
    "dpkg-query": '[[ " $INSTALLED " == *" $4 "* ]] && echo installed',
    "sleep": 'echo "$1" >>slept',
    "sudo": 'exec "$@"',
}


@pytest.fixture
def setup(run, write, tmp_path):
    for name, body in TOOLS.items():
        (tmp_path / write(f"path/{name}", f"#!/bin/bash\n{body}\n")).chmod(0o755)
    for name in ("dirname", "env", "grep"):
        (tmp_path / "path" / name).symlink_to(shutil.which(name))

    def run_setup(status=0, **environment):
        system = {"PATH": str(tmp_path / "path"), "CONDA_PREFIX": ""}
        outcome = run([SOURCE / "scripts/setup"], system | environment)
        assert outcome.status == status, outcome.err
        return outcome.err

    return run_setup


@pytest.mark.parametrize("command", ["update", "install"])
def test_it_waits_for_a_lock(setup, tmp_path, command):
    said = setup(**{f"LOCKED_{command}": "3"})
    assert said.count("waiting") == 1 and "E: " not in said
    assert (tmp_path / "update").exists() and "libhwloc-dev" in (tmp_path / "install").read_text()


@pytest.mark.parametrize("command", ["update", "install"])
def test_it_gives_up_after_ten_minutes(setup, tmp_path, command):
    said = setup(status=2, **{f"LOCKED_{command}": "1000"})
    assert "still locked after ten minutes" in said and "process 42" in said
    assert sum(map(int, (tmp_path / "slept").read_text().split())) == 600
    assert not (tmp_path / "install").exists()


@pytest.mark.parametrize(("command", "status"), [("update", 0), ("install", 100)])
def test_other_failures_are_shown_and_not_retried(setup, tmp_path, command, status):
    assert "made-up failure" in setup(status=status, BROKEN=command)
    assert (tmp_path / "calls").read_text().split() == ["update", "install"]


@pytest.mark.parametrize(
    ("installed", "added"),
    [
        ("", ["mpich", "libmpich-dev"]),
        ("libopenmpi-dev openmpi-bin", []),
        ("libopenmpi-dev", ["openmpi-bin"]),
        ("libopenmpi-dev openmpi-bin mpich", ["libmpich-dev"]),
    ],
)
def test_mpich_is_added_unless_open_mpi_is_the_only_one(setup, tmp_path, installed, added):
    setup(INSTALLED=installed)
    assert [name for name in (tmp_path / "install").read_text().split() if "mpi" in name] == added
