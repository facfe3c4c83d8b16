"""Each way of installing gives the same product."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from support import ROOT

CONDA_NAMES = {
    "duckdb": "python-duckdb",
    "matplotlib": "matplotlib-base",
    "prometheus-client": "prometheus_client",
    "tzdata": "python-tzdata",
}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def parts(requirement):
    return re.fullmatch(r"([\w-]+)(?:\[\w+\])?(.*)", requirement).groups()


def test_the_conda_environment_is_in_step_with_pyproject():
    wanted = {CONDA_NAMES.get(name, name) + floor for name, floor in map(parts, PROJECT["dependencies"])}
    *listed, from_pip = yaml.safe_load((ROOT / "environment.yml").read_text(encoding="utf-8"))["dependencies"]
    assert set(listed) == wanted | {"python" + PROJECT["requires-python"], "cryptography", "pip"}
    assert from_pip == {"pip": ["--editable ."]}


def test_constraints_pin_every_dependency_and_name_no_address():
    text = (ROOT / "constraints.txt").read_text(encoding="utf-8")
    needed = {parts(one)[0] for one in PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]}
    assert needed <= set(re.findall(r"^([\w-]+)==", text, re.MULTILINE))
    assert "://" not in text


@pytest.mark.slow
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a clone")
def test_a_wheel_built_from_the_git_url_reports_on_its_example_in_any_directory(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    alone = ["--no-deps", "--no-index"]
    subprocess.run([*pip, "wheel", *alone, "--no-build-isolation", f"git+{ROOT.as_uri()}"], cwd=tmp_path, check=True)
    (wheel,) = tmp_path.glob("loadbook-*.whl")
    subprocess.run([*pip, "install", *alone, "--target", tmp_path / "site", wheel], check=True)
    installed = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    def python(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], env=installed, capture_output=True, text=True, check=True
        ).stdout

    assert python("-c", "from analysis.resources import NOTEBOOKS; print(NOTEBOOKS)").startswith(str(tmp_path))
    page = Path(python("-m", "analysis", "example").strip())
    assert page == Path("reports/lab-orders/index.html")
    assert "A marginal pass" in page.read_text(encoding="utf-8")
    sweep = Path(python("-m", "analysis", "example", "pool-sweep").strip())
    assert "Pool 8 carries" in sweep.read_text(encoding="utf-8")
