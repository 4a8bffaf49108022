"""Histories are what the environment shows when their actions are taken in it."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from agentsearch_gym import InputError, Problem, generate_problem, make_agent, run_trials
from agentsearch_gym.learning import record_histories, with_aids

GRID = "AgentSearch/Grid-v0"


def problems_of(family):
    return [generate_problem(family, size, key) for key, size in enumerate((12, 16, 12))]


def wanderer(observation):
    return int(observation["position"].sum() + observation["window"].sum()) % 4


def replayed(histories, env, seed=0):
    """Yield each row, with what the environment showed before its move and what it answered."""
    for row, (problem, trial) in enumerate(zip(histories.problem, histories.trial, strict=True)):
        is_new = row == 0 or problem != histories.problem[row - 1]
        if is_new or (trial != histories.trial[row - 1] and env.unwrapped.settings.trials_per_episode == 1):
            shown, info = env.reset(seed=seed if is_new else None, options={"problem": problem})
        after, *answer, next_info = env.step(histories.actions[row])
        yield row, shown, info["action_mask"], answer
        shown, info = after, next_info


@pytest.mark.parametrize(
    ("family", "agent", "settings"),
    [
        ("rooms", "flrta", {}),
        ("caves", "flrta", {"sensing_radius": None, "connectivity": 4, "max_episode_steps": 14}),
        ("rooms", "flrta", {"sensing_radius": 2, "line_of_sight": True, "diagonal_cost": 1.5}),
        ("terrain", "lrta", {"line_of_sight": True, "max_episode_steps": 30}),
        ("doors", wanderer, {"slip": 0.3, "max_episode_steps": 70}),
        ("doors", "lrta", {"slip": 0.2, "sensing_radius": None, "max_episode_steps": 70}),
    ],
)
def test_the_actions_give_the_rest_again(family, agent, settings):
    problems = problems_of(family)
    histories = record_histories(problems, agent, 4, seed=7, **settings)
    assert set(histories.problem) == {0, 1, 2}
    assert 0 < histories.trial.max() < 4
    for row, shown, mask, answer in replayed(histories, gym.make(GRID, scenario=problems, **settings), seed=7):
        recorded = {name: part[row] for name, part in histories.observations.items()}
        assert data_equivalence(recorded, shown, exact=True)
        assert histories.action_masks[row].tolist() == mask.tolist()
        assert [histories.rewards[row], histories.terminated[row], histories.truncated[row]] == answer


def test_each_problem_is_played_to_convergence_from_an_empty_memory():
    problem, no_walk = generate_problem("traps", 16, 0), Problem(np.zeros((2, 2)), (0, 0), (0, 0))
    histories = record_histories([problem, problem, no_walk, problem], make_agent("flrta"))
    alone = run_trials(gym.make(GRID, scenario=[problem]), make_agent("flrta"), record=True)
    assert alone.converged
    assert histories.problem.tolist() == np.repeat([0, 1, 3], alone.moves.sum()).tolist()
    assert histories.actions.tolist() == 3 * alone.recorded_moves.tolist()
    assert histories.trial.tolist() == 3 * np.repeat(np.arange(alone.trials), alone.moves).tolist()


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("aids", [{"radius": 3}, {"belief": True}], ids=str)
def test_the_features_are_those_of_the_aids(aids, repeated):
    problems, trials = problems_of("rooms"), 4 if repeated else 1
    features = aids | {"repeated_trials": repeated}
    histories = record_histories(problems, "flrta", 3, features=features, max_episode_steps=8)
    assert histories.terminated.any()
    assert (histories.truncated & ~histories.terminated).any()
    env = gym.make(GRID, scenario=problems, trials_per_episode=trials, max_episode_steps=8 * trials)
    shown = [each for _, each, *_ in replayed(histories, with_aids(env, **aids))]
    np.testing.assert_array_equal(histories.features, shown)


def test_histories_that_would_not_fit_are_refused_while_they_are_played():
    with pytest.raises(InputError, match=r"more than 8 GiB by problem 0.*agentsearch histories"):
        record_histories([Problem("dungeon-96")], "flrta", sensing_radius=1024)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": {"shaping": 0}}, "shaping"),
        ({"features": "belief"}, "features must be"),
        ({"trials_per_episode": 2}, "trials_per_episode"),
        ({"seed": None}, "seed"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        record_histories(problems_of("rooms"), "flrta", **arguments)
