"""The keywords that type checkers know are the flags of the command line, and all are accepted."""

import re
import subprocess
import sys

import muster
import pytest
from muster import _options

COMMANDS = {
    "solve": _options.SolveFile,
    "verify": _options.VerifyFile,
    "steps": _options.StepsFile,
    "generate": _options.GenerateFile,
}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_flag_has_a_typed_keyword(command):
    text = subprocess.check_output([sys.executable, "-m", "muster", command, "--help"], text=True)
    flags = {flag.replace("-", "_") for flag in re.findall(r"^  (?:-\w,|   ) --([\w-]+)", text, re.MULTILINE)}
    assert flags - {"help", "output", "rows"} == COMMANDS[command].__optional_keys__ - {"progress"}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_typed_keyword_is_accepted(command, tmp_path):
    boards = tmp_path / "boards.csv"
    boards.write_text("board,moves\nA1B1C3,2\n")
    inputs = ("camelot", 1) if command == "generate" else (boards,)
    keywords = dict.fromkeys(COMMANDS[command].__optional_keys__)
    assert getattr(muster, f"{command}_file")(*inputs, tmp_path / "out.csv", **keywords)["rows"] > 0
