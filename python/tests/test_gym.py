import copy
import itertools
import json
import pickle
from pathlib import Path

import gymnasium
import muster
import muster.rl
import numpy as np
import pytest
import reasoning_gym
from gymnasium.utils.env_checker import check_env, data_equivalence
from reasoning_gym.dataset import ReseedingDataset

GAMES = [("Admiral-v0", {"moves": (3, 12)}), ("Camelot-v0", {"knights": (1, 4), "size": "5..6x5..7"})]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["Admiral-v0", "Camelot-v0"])
def test_the_checker_passes(name):
    for boards in [None, muster.generate(name[:-3].lower(), 30, seed=1)["board"]]:
        check_env(gymnasium.make(f"muster.gym:{name}", render_mode="ansi", boards=boards).unwrapped)


@pytest.mark.parametrize(("name", "options"), GAMES)
def test_best_actions_reach_the_goal_in_the_fewest_moves(name, options):
    env = gymnasium.make(f"muster.gym:{name}", reward="shaped", **options)
    corpus = muster.generate(name[:-3].lower(), 20, seed=4, **options)
    for row, (board, moves) in enumerate(zip(corpus["board"], corpus["moves"], strict=True)):
        observation, info = env.reset(seed=4 if row == 0 else None)
        assert (info["board"], info["distance"]) == (board, moves)
        for moves_left in reversed(range(moves)):
            assert (info["action_mask"] >= info["best_actions"]).all()
            observation, reward, terminated, _, info = env.step(env.action_space.sample(info["best_actions"]))
            assert (reward, terminated, info["distance"]) == (1, moves_left == 0, moves_left)
            assert muster.distance(observation[None])[0] == moves_left


def test_rewards_limits_and_chosen_boards():
    env = gymnasium.make("muster.gym:Admiral-v0", max_moves=20)
    env.reset(options={"board": "1/01/222/3333/44444/555555"})
    assert env.step(0)[1:3] == (0, False)
    assert env.step(1)[1:3] == (1, True)
    info = env.reset(options={"board": "5/55/544/3344/23345/521210"})[1]
    assert (info["distance"], info["best_actions"].any()) == (-1, False)
    assert [env.step(3)[3] for _ in range(100)] == [False] * 99 + [True]
    for action, error in [(4, ValueError), (-1, ValueError), (0.5, TypeError)]:
        with pytest.raises(error):
            env.step(action)
    with pytest.raises(ValueError, match="invalid"):
        env.reset(options={"board": "A1B2"})


@pytest.mark.parametrize(("name", "options"), GAMES)
def test_the_vector_environment_agrees_with_single_ones(name, options):
    games = gymnasium.make_vec(f"muster.gym:{name}", 600, reward="shaped", max_episode_steps=15, **options)
    assert type(games).__module__ == "muster.gym"
    assert games.metadata["autoreset_mode"] == gymnasium.vector.AutoresetMode.NEXT_STEP
    games = gymnasium.wrappers.vector.RecordEpisodeStatistics(games)
    single = gymnasium.make(f"muster.gym:{name}", reward="shaped", **options)
    (before, info), ended, generator = games.reset(seed=1), np.zeros(600, bool), np.random.default_rng(1)
    ends = np.zeros(2, int)
    for _ in range(40):
        noise = generator.random(info["best_actions"].shape)
        actions = (noise + info["action_mask"] + 0.3 * info["best_actions"]).argmax(axis=1)
        after, rewards, terminated, truncated, info = games.step(actions)
        assert after in games.observation_space and "board" not in info
        assert not (rewards[ended].any() or terminated[ended].any() or truncated[ended].any())
        for game in np.flatnonzero(~ended)[::40]:
            single.reset(options={"board": muster.decode(before[game : game + 1])[0]})
            observation, reward, is_won, _, _ = single.step(actions[game])
            assert (observation == after[game]).all() and (reward, is_won) == (rewards[game], terminated[game])
        before, ended = after, terminated | truncated
        ends += terminated.sum(), truncated.sum()
    assert ends.all()


@pytest.mark.parametrize("reward", ["sparse", "shaped"])
def test_deep_games_are_exact(reward):
    env = gymnasium.make("muster.gym:Admiral-v0", reward=reward, moves=20)
    _, info = env.reset(seed=1)
    while info["distance"] < 26:
        worse, before = info["action_mask"] - info["best_actions"], info["distance"]
        _, earned, _, truncated, info = env.step(env.action_space.sample(worse if worse.any() else info["action_mask"]))
        assert not truncated and info["distance"] == muster.distance(info["board"])[0]
        assert earned == (before - info["distance"] if reward == "shaped" else 0)
    _, info = env.reset(options={"board": info["board"]})
    for moves_left in reversed(range(26)):
        _, earned, _, _, info = env.step(env.action_space.sample(info["best_actions"]))
        assert (earned, info["distance"]) == (reward == "shaped" or moves_left == 0, moves_left)


@pytest.mark.parametrize("convert", [list, muster.encode])
@pytest.mark.parametrize(("name", "options"), GAMES)
def test_games_start_only_from_the_given_boards(name, options, convert):
    boards = muster.decode(muster.encode(muster.generate(name[:-3].lower(), 10, seed=1, **options)["board"]))
    goal = muster.steps(boards[0])["position"][-1]
    games = gymnasium.make_vec(f"muster.gym:{name}", 200, boards=convert([*boards, goal]), max_episode_steps=1)
    first = games.reset(seed=1)[0]
    games.step(games.action_space.sample())
    second = games.step(games.action_space.sample())[0]
    assert set(muster.decode(first)) == set(muster.decode(second)) == set(boards)
    assert (games.reset(seed=1)[0] == first).all()
    assert (first != second).any() and (games.reset(seed=2)[0] != first).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"boards": []}, "no unsolved board"),
        ({"boards": ["A1A1"]}, "no unsolved board"),
        ({"boards": ["A1B2", "Z9"]}, "index 1 is invalid"),
        ({"boards": ["A1B2"], "knights": 2}, "leave out `knights`, or `boards`"),
        ({"boards": ["A1B2"], "size": "10x10"}, "it is 8x8"),
    ],
)
def test_unfit_boards_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        gymnasium.make("muster.gym:Camelot-v0", **options)


def test_the_planes_fit_the_boards_or_the_size():
    for size, shape in [(None, (4, 4, 5)), ("3..6x4..7", (4, 6, 7))]:
        env = gymnasium.make("muster.gym:Camelot-v0", boards=["3x5:A1B2", "4x4:A1B2"], size=size)
        assert env.reset()[0].shape == env.observation_space.shape == shape


@pytest.mark.parametrize(("name", "options"), GAMES)
def test_action_masks_are_found_through_wrappers(name, options):
    env = gymnasium.wrappers.FlattenObservation(gymnasium.make(f"muster.gym:{name}", **options))
    games = gymnasium.make_vec(f"muster.gym:{name}", 3, **options)
    for owner, action_masks in [(env, env.get_wrapper_attr("action_masks")), (games, games.action_masks)]:
        info = owner.reset(seed=1)[1]
        for _ in range(5):
            assert action_masks().dtype == bool and np.array_equal(action_masks(), info["action_mask"])
            info = owner.step(info["best_actions"].argmax(axis=-1))[4]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("make", [gymnasium.make, lambda name, **options: gymnasium.make_vec(name, 20, **options)])
@pytest.mark.parametrize(("name", "options"), [*GAMES, ("Camelot-v0", {"boards": ["4x4:A1B1C3", "3x5:A1B2"]})])
def test_a_copy_plays_on_alike(name, options, make, duplicate):
    def play(env, info, steps):
        results = []
        for _ in range(steps):
            results.append(env.step(info["best_actions"].argmax(axis=-1)))
            info = results[-1][4]
        return results

    env = make(f"muster.gym:{name}", reward="shaped", max_episode_steps=5, **options)
    assert data_equivalence(duplicate(env).reset(), env.reset(), exact=True)
    for steps in range(1, 7):
        info = play(env, env.reset(seed=steps)[1], steps)[-1][4]
        twin = duplicate(env)
        assert data_equivalence(play(twin, info, 12), play(env, info, 12), exact=True)
        assert data_equivalence(twin.reset(), env.reset(), exact=True)


@pytest.mark.parametrize("name", ["admiral", "camelot", "admiral-vector"])
def test_an_environment_that_version_0_2_pickled_plays_on_as_it_did_there(name):
    def boards(cells):
        return muster.decode(cells if name.endswith("vector") else cells[None])

    folder = Path(__file__).parents[2] / "tests" / "stored" / "environments-1"
    env = pickle.loads((folder / f"{name}.pickle").read_bytes())
    expected = json.loads((folder / "continuations.json").read_text())[name]
    for action, after, reward in expected["steps"]:
        cells, earned, *_ = env.step(np.asarray(action))
        assert (boards(cells), np.asarray(earned).tolist()) == (after, reward)
    assert boards(env.reset()[0]) == expected["next_start"]


def test_a_state_of_version_1_is_read_and_a_later_one_refused():
    games = muster._native.Environment("admiral", 1, {}, None)
    games.__setstate__((1, 7, 3, [("1/01/222/3333/44444/555555", 2)]))
    assert games.step(np.array([1]))[2].tolist() == [True]
    with pytest.raises(ValueError, match="later Muster"):
        games.__setstate__((2, "other"))


def test_a_reset_mask_restarts_only_its_games():
    games = gymnasium.make_vec("muster.gym:Admiral-v0", 4, moves=10, max_episode_steps=2)
    games = gymnasium.wrappers.vector.RecordEpisodeStatistics(games)
    mask = np.array([True, False, True, False])

    def step(info):
        return games.step(info["best_actions"].argmax(axis=1))

    with pytest.raises(ValueError, match="call `reset` first"):
        games.reset(options={"reset_mask": mask})
    before, *_, info = step(games.reset(seed=1)[1])
    after, info = games.reset(options={"reset_mask": mask})
    assert (after[~mask] == before[~mask]).all() and info["distance"].tolist() == [10, 9, 10, 9]
    assert (info["_distance"] == mask).all() and games.episode_lengths.tolist() == [0, 1, 0, 1]
    assert (step(info)[3] == ~mask).all()
    # Games that were reset by hand are not replaced again by the next step.
    _, info = games.reset(options={"reset_mask": ~mask, "board": ["1/20/212/3333/44444/555555"] * 2})
    assert step(info)[4]["distance"].tolist() == [8, 2, 8, 2]
    for bad, error in [
        ([True] * 4, TypeError),
        (mask + 0, TypeError),
        (mask[1:], ValueError),
        (mask & ~mask, ValueError),
    ]:
        with pytest.raises(error, match="reset_mask"):
            games.reset(options={"reset_mask": bad})


def test_any_seed_of_gymnasium_is_taken():
    env, games = gymnasium.make("muster.gym:Admiral-v0"), gymnasium.make_vec("muster.gym:Admiral-v0", 2)
    seeds = [0, 2**64 - 1, 2**64, 2**65, 2**200]
    boards = [env.reset(seed=seed)[1]["board"] for seed in seeds]
    assert len(set(boards)) == len(seeds)
    assert [muster.decode(games.reset(seed=seed)[0])[0] for seed in seeds] == boards


def test_reasoning_gym_can_reseed_a_data_set_of_any_size():
    muster.rl.register_reasoning_gym()
    items = reasoning_gym.create_dataset("muster_camelot", size=3, seed=1)
    endless = list(itertools.islice(ReseedingDataset(items, chunk_size=10), 25))
    assert endless[:3] == list(items)
    assert len({item["metadata"]["board"] for item in endless}) == 25
