import json
import pickle
import subprocess
import sys
from types import SimpleNamespace

import muster
import pandas as pd
import pyarrow as pa
import pytest
import reasoning_gym

NEAR = "1/20/212/3333/44444/555555"


def chat(text):
    return [{"role": "user", "content": "Answer: UR"}, {"role": "assistant", "content": text}]


def test_a_batch_may_mix_puzzles_strings_and_chat_messages():
    completions = ["<answer>DL UL UR</answer>", chat("Answer: K:A1-B1 N:C3-B1"), "DL UL UR DR UL", None, "\ud83d", []]
    boards = [NEAR, "A1B1C3", NEAR, NEAR, NEAR, NEAR]
    extras = {"prompts": ["?"] * 6, "trainer_state": object(), "self": 1, "reward": [0] * 6}
    assert muster.Reward("ratio")(completions=completions, board=boards, **extras) == [1, 1, 0.6, 0, 0, 0]
    assert muster.Reward()(completions, board=boards) == [1, 1, 0, 0, 0, 0]
    assert muster.Reward("ratio", extract=False, column="start")(completions, start=boards) == [0, 0, 0.6, 0, 0, 0]


def test_columns_of_chat_messages_are_read():
    replies = pa.array([chat("DL UL UR"), chat("no idea")])
    for column in [replies, replies.to_pandas(), pd.Series(replies.to_pylist())]:
        assert muster.Reward()(column, board=[NEAR] * 2) == [1, 0]


def test_a_reward_can_be_pickled_and_has_a_name():
    reward = pickle.loads(pickle.dumps(muster.Reward(reward="progress")))
    assert reward.__name__ == "muster_progress"
    assert reward(["DL"], board=[NEAR]) == [pytest.approx(1 / 6)]


def test_a_fault_of_the_caller_is_no_reward_of_0():
    with pytest.raises(ValueError, match="index 1 is invalid"):
        muster.Reward()(["UR", "UR"], board=[NEAR, "1/20"])
    with pytest.raises(TypeError, match="keyword `board`"):
        muster.Reward()(["UR"], boards=[NEAR])
    with pytest.raises(ValueError, match="'ratio', 'binary', 'progress'"):
        muster.Reward(reward="sparse")


def test_nothing_that_a_model_writes_raises_or_counts_twice():
    for text in ['{"a": "<answer>DL UL UR</answer>"}', '["DL UL UR", "DR"]', "{'a': 1}", '{"a', "F(a='b')", "[{}, {}]"]:
        assert muster.Reward()([text], board=[NEAR]) == muster.Reward()(pa.array([text]), board=[NEAR]) == [0]
    assert muster.Reward()(['{"answer": "DL UL UR"}'], board=[NEAR]) == [1]
    with pytest.raises(ValueError, match="may be `a`"):
        muster.Reward()([{"a": "DL UL UR"}], board=[NEAR])


def test_a_clients_response_gives_a_row_for_each_sample():
    outputs = [SimpleNamespace(text="DL UL UR", finish_reason=reason) for reason in ["stop", "length"]]
    choices = [{"message": {"content": output.text}, "finish_reason": output.finish_reason} for output in outputs]
    dumped = SimpleNamespace(model_dump=lambda: {"choices": choices})
    for replies in [[SimpleNamespace(outputs=outputs)], [dumped], pa.array([choices]), pd.Series([["DL UL UR", "UR"]])]:
        table = muster.verify([NEAR], replies)
        assert (list(table["sample"]), list(table["reward"])) == ([0, 1], [1, 0])
        with pytest.raises(ValueError, match="several samples"):
            muster.Reward()(replies, board=[NEAR])


def test_verl_gets_the_accuracy_beside_the_score():
    longer = {"data_source": "x", "solution_str": "Answer: DL UL UR DR UL", "ground_truth": NEAR, "extra_info": {}}
    assert muster.rl.compute_score(**longer, reward="ratio", reward_router_address="") == {"score": 0.6, "acc": 0}
    assert muster.rl.compute_score(**longer) == {"score": 0, "acc": 0}
    batch = {"data_sources": ["x"], "solution_strs": ["DL UL UR"], "ground_truths": [NEAR], "extra_infos": [{}]}
    assert muster.rl.compute_scores(**batch) == [{"score": 1, "acc": 1}]


def test_reasoning_gym_makes_only_the_items_that_are_asked_for():
    muster.rl.register_reasoning_gym()
    items = reasoning_gym.create_dataset("muster_admiral", size=10**12, seed=1, moves=(0, 3))
    for item in [items[10**11 + index] for index in range(50)]:
        assert items.score_answer(item["answer"], item) == 1


@pytest.mark.parametrize("name", ["muster_admiral", "muster_camelot"])
def test_reasoning_gym_serves_and_scores_both_puzzles(name):
    muster.rl.register_reasoning_gym()
    muster.rl.register_reasoning_gym()
    items = reasoning_gym.create_dataset(name, size=50, seed=1, moves=(2, 5))
    assert list(items) == list(reasoning_gym.create_dataset(name, size=50, seed=1, moves=(2, 5)))
    assert list(items) != list(reasoning_gym.create_dataset(name, size=50, seed=2, moves=(2, 5)))
    score = reasoning_gym.get_score_answer_fn(name)
    for item in items:
        assert 2 <= item["metadata"]["moves"] <= 5
        assert items.score_answer(item["answer"], item) == score(f"<answer>{item['answer']}</answer>", item) == 1
        assert items.score_answer(None, item) == items.score_answer(item["question"][:50], item) == 0


def test_a_size_beside_the_boards_applies():
    assert muster.Reward()(["unsolvable"] * 2, board=["A1B2C3"] * 2, size=["3x3", None]) == [1, 0]
    assert muster.Reward()(["unsolvable"], board=["A1B2C3"], rows=[3], columns=[3]) == [1]
    with pytest.raises(ValueError, match="index 0 is invalid"):
        muster.Reward()(["unsolvable"], board=["A1B2C3"], size=[3])


def test_all_front_ends_agree(tmp_path):
    """`verify_file` is the Rust library's `verify_files`, and `muster.verify` its `verify`."""
    right = "DL UL UR"
    replies = [
        (right, 1),
        (f"So: <answer>{right}</answer>\nCheck the answer: DL swaps two.", 1),
        (f"The moves are {right}.", 1),
        (json.dumps({"answer": right}), 1),
        (right.split(), 1),
        (chat(right), 1),
        ({"response": right, "done": True, "done_reason": "stop"}, 1),
        ({"response": right, "done": True, "done_reason": "a_new_word"}, 0),
        ({"error": {"message": "busy"}}, 0),
        (json.dumps({"draft": right}), 0),
        (json.dumps([right, "DR"]), 0),
        ("I like turtles", 0),
        (None, 0),
        *[("DL UL", 0)] * 4,
    ]
    completions, expected = map(list, zip(*replies, strict=True))
    boards, rows = [NEAR] * len(replies), tmp_path / "rows.jsonl"
    rows.write_text("".join(json.dumps({"board": NEAR, "completion": reply}) + "\n" for reply in completions))

    def rewards(lines):
        return [json.loads(line)["reward"] for line in lines.splitlines()]

    command = [sys.executable, "-m", "muster", "verify", rows, "--format", "jsonl"]
    assert rewards(subprocess.run(command, capture_output=True, text=True, check=False).stdout) == expected
    muster.verify_file(rows, tmp_path / "graded.jsonl", report=[tmp_path / "r.json", tmp_path / "r.md"])
    assert rewards((tmp_path / "graded.jsonl").read_text()) == expected
    assert (tmp_path / "r.json").exists() and (tmp_path / "r.md").exists()
    assert list(muster.verify(boards, completions)["reward"]) == expected
    assert muster.Reward()(completions, board=boards) == expected
    assert [muster.rl.compute_score("x", reply, NEAR)["score"] for reply in completions] == expected
