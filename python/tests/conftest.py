import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True, scope="session")
def _own_cache_and_command(tmp_path_factory):
    """The tests share one table cache, which is never the user's, and find the command of the installed wheel."""
    cache = tmp_path_factory.mktemp("cache")
    os.environ["MUSTER_CACHE_DIR"] = str(cache)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    yield
    for table in cache.iterdir():
        table.unlink()


@pytest.fixture
def command_rows():
    """The columns that the command writes, as text."""

    def run(arguments, boards=None):
        text = None if boards is None else "\n".join(["board", *boards])
        done = subprocess.run(["muster", *arguments.split()], input=text, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        header, *rows = csv.reader(io.StringIO(done.stdout))
        return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))

    return run


@pytest.fixture
def python(tmp_path):
    """Starts a script in a new interpreter, with an empty table cache."""
    started = []

    def start(script):
        environment = os.environ | {"MUSTER_CACHE_DIR": str(tmp_path / "cache")}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([sys.executable, "-u", "-c", script], env=environment, cwd=tmp_path, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
    for table in tmp_path.glob("cache/*"):
        table.unlink()
