"""The examples in docstrings, in the manual and in `examples/` run as written."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import muster
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_docstrings():
    names = ["muster", *(f"muster.{module.name}" for module in pkgutil.iter_modules(muster.__path__))]
    results = [doctest.testmod(importlib.import_module(name), extraglobs={"muster": muster}) for name in names]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 25


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manual(page):
    """`python` blocks run in order. Those that need a cluster or a model are marked `py`."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_the_trained_policy_is_mostly_optimal():
    script = [sys.executable, ROOT / "examples" / "train_policy.py"]
    output = subprocess.run(script, capture_output=True, text=True, check=True).stdout
    assert float(re.search(r"optimal: ([\d.]+)%", output)[1]) > 50
