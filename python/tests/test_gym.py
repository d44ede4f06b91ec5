import gymnasium
import muster
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

GAMES = [("Admiral-v0", {"moves": (3, 12)}), ("Camelot-v0", {"knights": (1, 4), "size": "5..6x5..7"})]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["Admiral-v0", "Camelot-v0"])
def test_the_checker_passes(name):
    check_env(gymnasium.make(f"muster.gym:{name}", render_mode="ansi").unwrapped)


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
    env = gymnasium.make("muster.gym:Admiral-v0")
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
