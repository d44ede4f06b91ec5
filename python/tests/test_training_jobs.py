"""Forks, threads, signals and progress."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import muster
import pytest


def test_it_works_after_fork_once_the_parent_has_used_its_threads(python):
    process = python("""
import multiprocessing, datasets, gymnasium, muster
boards = muster.generate("camelot", 200_000, seed=1, knights=4)["board"]
expected = muster.distance(boards).tolist()
games = gymnasium.make_vec("muster.gym:Admiral-v0", 5000)
start = games.reset(seed=1)[0]

def work(_):
    return muster.distance(boards).tolist() == expected and (games.reset(seed=1)[0] == start).all()

with multiprocessing.get_context("fork").Pool(2) as pool:
    assert all(pool.map(work, range(4)))
label = lambda batch: {"moves": __import__("muster").distance(batch["board"])}
mapped = datasets.Dataset.from_dict({"board": boards}).map(label, batched=True, batch_size=50_000, num_proc=2)
assert list(mapped["moves"]) == expected
""")
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == 0, errors


def test_several_threads_may_call_at_once():
    def distances(seed):
        corpus = muster.generate(["camelot", "admiral"][seed % 2], 30_000, seed=seed)
        return muster.distance(corpus["board"]).tolist() == corpus["moves"]

    with ThreadPoolExecutor(6) as threads:
        assert all(threads.map(distances, range(12)))


@pytest.mark.parametrize(
    "endless",
    [
        "muster.generate('camelot', 10**7, size='99x26', knights=1, moves=48)",
        "muster.generate_file('camelot', 10**15, '/dev/null')",
    ],
)
def test_ctrl_c_stops_a_long_call_while_other_threads_run(python, endless):
    process = python(f"""
import signal, threading, muster
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, print, ["another thread ran"]).start()
try:
    {endless}
except KeyboardInterrupt:
    print(muster.distance(["A1B1C3"] * 10_000).sum())
""")
    assert process.stdout.readline() == "another thread ran\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[0] == "20000\n"


def test_a_first_table_build_says_so_shows_progress_and_can_be_stopped(python, tmp_path):
    process = python("""
import os, signal, muster
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    muster.distance(["5/55/544/3344/23345/521210"], progress=True)
except KeyboardInterrupt:
    print([name for name in os.listdir("cache") if not name.endswith(".lock")])
""")
    assert "building tables" in process.stderr.readline()
    while "%" not in process.stderr.readline():
        time.sleep(0.001)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[0] == "[]\n"
