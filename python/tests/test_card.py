"""A folder of splits must load with the real `datasets` library, and never as an earlier corpus."""

import csv
import io
import json
import re
import subprocess
from pathlib import Path

import datasets
import pytest


def generate(folder: Path, request: str) -> None:
    subprocess.run(["muster", "generate", *request.split(), "--quiet", "-o", folder], check=True)


def load(folder: Path) -> datasets.DatasetDict:
    return datasets.load_dataset(str(folder), cache_dir=str(folder.parent / "cache"))


def boards_in(path: Path) -> list[str]:
    return [json.loads(line)["board"] for line in path.read_text().splitlines()]


def test_a_new_corpus_in_the_same_folder_is_not_taken_from_the_cache(tmp_path: Path) -> None:
    folder = tmp_path / "corpus"
    loaded = []
    for seed in (1, 2):
        generate(folder, f"admiral -n 50 --seed {seed} --split train=0.8,test=0.2 --format jsonl")
        loaded.append(list(load(folder)["train"]["board"]))
        assert loaded[-1] == boards_in(folder / "train.jsonl")
    assert loaded[0] != loaded[1]


@pytest.mark.parametrize(
    "form",
    [
        "--format csv",
        "--format tsv",
        "--format jsonl --compress gzip",
        "--format csv --parts 3",
        "--format parquet",
        "--format parquet --parts 3 --compress zstd",
    ],
)
def test_every_form_loads_with_its_splits_and_types(tmp_path: Path, form: str) -> None:
    request = (
        "admiral -n 100 --seed 1 --unsolvable 0.2 --solution --best-moves --prompt"
        " --split train=0.8,test=0.2,empty=0 --license CC-BY-4.0"
    )
    generate(tmp_path / "plain", f"{request} --format jsonl")
    generate(tmp_path / "corpus", f"{request} {form}")
    corpus = load(tmp_path / "corpus")
    assert list(corpus) == ["train", "test"]
    for name, split in corpus.items():
        assert list(split["board"]) == boards_in(tmp_path / "plain" / f"{name}.jsonl")
        assert split.features["moves"].dtype == "int64"
        for row in split:
            assert (row["moves"] is None) == (row["status"] == "unsolvable")
            assert row["moves"] is None or len(row["solution"].split()) == row["moves"]


def test_empty_parts_do_not_stop_the_loading(tmp_path: Path) -> None:
    generate(tmp_path / "corpus", "admiral -n 30 --seed 1 --split train=0.8,test=0.2 --parts 40")
    assert sum(len(split) for split in load(tmp_path / "corpus").values()) == 30


def rows_of(files: list[Path]) -> list[tuple[str, str]]:
    """The board and the step of each row, as Muster itself reads them."""
    command = ["muster", "solve", *files, "--column", "board", "--format", "csv", "--quiet"]
    table = csv.DictReader(io.StringIO(subprocess.check_output(command, text=True)))
    return sorted((row["board"], row.get("step", "")) for row in table)


def assert_loads_whole(folder: Path) -> None:
    splits: dict[str, list[Path]] = {}
    for file in folder.rglob("*.*"):
        if file.name not in ("README.md", "manifest.json") and ".muster" not in file.parts:
            splits.setdefault(re.split("[.-]", file.name)[0], []).append(file)
    loaded = load(folder)
    assert set(loaded) == set(splits), folder
    for name, files in splits.items():
        steps = ("" if row.get("step") is None else str(row["step"]) for row in loaded[name])
        assert sorted(zip(loaded[name]["board"], steps, strict=True)) == rows_of(files), (folder, name)


def test_every_folder_of_the_manual_loads_whole(tmp_path: Path) -> None:
    page = (Path(__file__).parents[2] / "docs" / "corpora.md").read_text()
    subprocess.run(["sh", "-ec", "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))], cwd=tmp_path, check=True)
    folders = sorted(path for path in tmp_path.iterdir() if path.is_dir())
    assert {"corpus", "more", "hard", "policy"} <= {folder.name for folder in folders}
    for folder in folders:
        assert_loads_whole(folder)


@pytest.mark.parametrize("form", ["", "--format csv", "--format tsv", "--format jsonl", "--format parquet"])
def test_the_steps_of_unlike_corpora_load_whole(tmp_path: Path, form: str) -> None:
    request = "admiral -n 60 --moves 9..12 --unsolvable 0.1"
    generate(tmp_path / "a", f"{request} --seed 1 --split train=2,test=1 --prompt --format jsonl --compress gzip")
    generate(tmp_path / "b[1]", f"{request} --seed 2 --extends {tmp_path}/a --best-moves --parts 2")
    generate(tmp_path / "c", f"{request} --seed 3 --extends {tmp_path}/b[1] --split hard --no-labels --format parquet")
    subprocess.run(["muster", "steps", "a", "b[1]", "c", "-o", "policy/", *form.split()], cwd=tmp_path, check=True)
    assert_loads_whole(tmp_path / "policy")
    assert load(tmp_path / "policy")["hard"].features["moves_left"].dtype == "int64"
