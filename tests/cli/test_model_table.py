"""scripts/model-table, with stand-ins for the little that it uses of torch and transformers."""

import sys

import pytest
from conftest import SOURCE

TORCH = """
import contextlib

devices = []

@contextlib.contextmanager
def device(name):
    devices.append(name)
    yield
    devices.pop()
"""

TRANSFORMERS = """
import json, math, os, types
import torch

__version__ = "9.9"
CONFIG_MAPPING = {"toy"}

class Config(types.SimpleNamespace):
    architectures = None

class PretrainedConfig:
    def get_config_dict(source):
        assert os.path.isabs(source), "a relative path could be a name on the hub"
        with open(f"{source}/config.json") as file:
            return json.load(file), {}

class AutoConfig:
    def from_pretrained(source, trust_remote_code):
        settings, _ = PretrainedConfig.get_config_dict(source)
        return Config(**settings | {"tie_word_embeddings": True})

class ToyModel:
    config_class = Config

    def __init__(self, config):
        assert torch.devices == ["meta"]
        print("a model that talks")
        self.shapes = {"scale": [], "h.0.w": [config.width, 3], "h,1": [5]}

    @classmethod
    def _from_config(cls, config):
        return cls(config)

    def named_parameters(self):
        for name, shape in self.shapes.items():
            yield name, types.SimpleNamespace(shape=shape, numel=lambda s=shape: math.prod(s))

class ToyForCausalLM(ToyModel):
    pass

class AutoModelForSeq2SeqLM:
    _model_mapping = []

class AutoModelForCausalLM:
    _model_mapping = [Config]

    def from_config(config, trust_remote_code):
        name = "OwnCode" if trust_remote_code else "ToyForCausalLM"
        return type(name, (ToyModel,), {})(config)
"""
TOY = {"model_type": "toy", "width": 4}
OWN_CODE = {
    "architectures": ["OwnCode"],
    "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.OwnCode"},
}


@pytest.fixture
def model_table(run, write, tmp_path):
    write("modules/torch.py", TORCH)
    write("modules/transformers.py", TRANSFORMERS)

    def run_script(config, *options, status=0):
        source = config if isinstance(config, str) else write("config.json", config)
        # -S hides the real packages, where they are installed.
        command = [sys.executable, "-S", SOURCE / "scripts/model-table", source, *options]
        outcome = run(command, {"PYTHONPATH": str(tmp_path / "modules")})
        assert outcome.status == status, outcome.err
        assert status == 0 or (outcome.out == "" and "Traceback" not in outcome.err)
        return outcome

    return run_script


@pytest.mark.parametrize(
    ("settings", "dtype"),
    [
        ({}, None),
        ({"dtype": "torch.bfloat16"}, "bfloat16"),
        ({"torch_dtype": "float32"}, "float32"),
    ],
)
def test_collbench_reads_the_table(model_table, collbench, write, settings, dtype):
    table = write("toy.csv", model_table(TOY | settings).out)
    outcome = collbench("layout", "--model", table, "--shard=none")
    rows = [line.split()[:2] for line in outcome.out.splitlines() if line.startswith("  ")]
    assert rows == [["scale", "scalar"], ["h,1", "5"], ["h.0.w", "4x3"]]
    assert f"own, {dtype}" in outcome.err if dtype else "type" not in outcome.err


@pytest.mark.parametrize(
    ("settings", "options", "built"),
    [
        ({}, [], "ToyForCausalLM"),
        ({"architectures": ["ToyModel"]}, [], "ToyModel"),
        ({"architectures": ["Old"]}, [], "ToyForCausalLM, which stands in for the config's Old,"),
        (OWN_CODE, [], "ToyForCausalLM, which stands in for the config's OwnCode,"),
        (OWN_CODE, ["--trust-remote-code"], "OwnCode"),
        (OWN_CODE | {"model_type": "new"}, ["--trust-remote-code"], "OwnCode"),
    ],
)
def test_it_says_which_class_it_built(model_table, settings, options, built):
    assert f"model-table: {built} has 18 parameters" in model_table(TOY | settings, *options).err


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("typo.json", "no file 'typo.json'"),
        ({"width": 4}, "no config with a model_type"),
        ({"model_type": "new"}, "9.9 does not know the model_type 'new'; check the config"),
        (OWN_CODE | {"model_type": "new"}, "--trust-remote-code lets run"),
        ({"model_type": "toy"}, "cannot build 'config.json': AttributeError"),
    ],
)
def test_bad_configs(model_table, config, cause):
    assert cause in model_table(config, status=2).err


def test_it_warns_when_a_head_is_tied_against_the_config(model_table):
    assert "ties the head" in model_table(TOY | {"tie_word_embeddings": False}).err
    assert "warning" not in model_table(TOY).err


@pytest.mark.parametrize("package", ["torch", "transformers"])
def test_a_missing_package(model_table, tmp_path, package):
    (tmp_path / f"modules/{package}.py").unlink()
    error = model_table(TOY, status=2).err
    assert f"cannot import {package}" in error and "pip install" in error
