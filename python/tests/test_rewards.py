import pickle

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
    assert muster.Reward()(completions=completions, board=boards, **extras) == [1, 1, 0.6, 0, 0, 0]
    assert muster.Reward(reward="binary")(completions, board=boards) == [1, 1, 0, 0, 0, 0]
    assert muster.Reward(extract=False, column="start")(completions, start=boards) == [0, 0, 0.6, 0, 0, 0]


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


def test_verl_gets_a_float():
    longer = {"data_source": "x", "solution_str": "Answer: DL UL UR DR UL", "ground_truth": NEAR, "extra_info": {}}
    assert muster.rl.compute_score(**longer) == 0.6
    assert muster.rl.compute_score(**longer, reward="binary") == 0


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
