import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit

from agentsearch_gym import make_agent, run_trials

ROOMS = "AgentSearch/Rooms-v0"


def firsts(played):
    return [played.index(problem) for problem in played]


def test_problems_are_kept_by_finished_episodes_and_not_by_resets():
    env = gym.make(ROOMS, trials_per_problem=3, max_episode_steps=2)
    env.reset(seed=0)
    played = []
    for _ in range(7):
        env.reset()
        env.step(0)
        env.reset()
        played.append(env.unwrapped.problem)
        env.step(0)
        env.step(0)
    assert firsts(played) == [0, 0, 0, 3, 3, 3, 6]


@pytest.mark.parametrize(
    "settings",
    [{}, {"max_episode_steps": -1}, {"max_episode_steps": 50}, {"trials_per_episode": 4, "max_episode_steps": 20}],
    ids=str,
)
def test_episodes_cut_by_an_outer_limit_count_and_extra_resets_do_not(settings):
    env, played = TimeLimit(gym.make(ROOMS, trials_per_problem=2, **settings), 10), []
    env.reset(seed=0)
    for _ in range(5):
        played.append(env.unwrapped.problem)
        while not any(env.step(0)[2:4]):
            pass
        env.reset()
        env.reset()
    assert firsts(played) == [0, 0, 2, 2, 4]


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("limits", [{"max_episode_steps": 5}, {"outer": 5}, {}], ids=str)
def test_both_trial_loops_count_their_episodes(compiled, limits):
    env = TimeLimit(gym.make(ROOMS, limits.get("max_episode_steps"), trials_per_problem=4), limits.get("outer", 999))
    env.reset(seed=0)
    played = []
    for _ in range(4):
        result = run_trials(env, make_agent("lrta"), max_trials=2, until_converged=False, compiled=compiled)
        played.append(result.problem)
        env.reset()
    assert firsts(played) == [0, 0, 2, 2]


@pytest.mark.parametrize("maker", [gym.make, lambda name, **settings: gym.make_vec(name, 2, **settings)])
@pytest.mark.parametrize("each", [None, 2])
def test_setting_np_random_decides_the_draws_whatever_came_before(maker, each):
    def goals(seed, state):
        env = maker(ROOMS, trials_per_problem=each, max_episode_steps=1)
        if seed is not None:
            env.reset(seed=seed)
        env.np_random = np.random.default_rng(state)
        drawn = []
        for _ in range(4):
            drawn.append(env.reset()[0]["goal"].tolist())
            env.step(np.zeros(env.action_space.shape, int))
        return drawn

    assert goals(1, 5) == goals(2, 5) == goals(None, 5) != goals(1, 6)


def test_a_seed_names_the_same_problems_for_good():
    env = gym.make(ROOMS)
    keys = [(env.reset(seed=seed), env.unwrapped.problem.map.name)[1] for seed in (0, None)]
    assert keys == ["rooms-32-train-4176860569285265093.map", "rooms-32-train-5359470440076175922.map"]


@pytest.mark.parametrize("name", [ROOMS, "AgentSearch/Doors-v0"])
def test_same_problem_beside_a_seed_begins_that_problem_afresh(name):
    def walk(**reset):
        env.reset(**reset)
        return env.unwrapped.problem.map.name, [env.step(step % 8)[0]["position"].tolist() for step in range(40)]

    env = gym.make(name, slip=0.5)
    chosen = walk(seed=1, options={"problem": 7})
    slipped_otherwise = walk(seed=2, options={"same_problem": True})
    assert slipped_otherwise[0] == chosen[0]
    assert slipped_otherwise[1] != chosen[1]
    assert walk(seed=1, options={"same_problem": True}) == chosen
    assert walk()[0] != chosen[0]


def test_same_problem_beside_the_first_seed_draws_as_the_seed_alone_does():
    envs = gym.make(ROOMS), gym.make(ROOMS)
    envs[0].reset(seed=3)
    envs[1].reset(seed=3, options={"same_problem": True})
    assert envs[0].unwrapped.problem == envs[1].unwrapped.problem


def test_same_problem_holds_beside_a_seed_on_a_graph():
    env = gym.make("AgentSearch/Graph-v0", graph=nx.path_graph(30), scenario=[(0, goal) for goal in range(1, 30)])
    goal = env.reset(seed=0)[0]["goal"]
    assert all(env.reset(seed=seed, options={"same_problem": True})[0]["goal"] == goal for seed in range(1, 5))


def test_the_seed_of_run_trials_draws_its_problem():
    env, drawn = gym.make(ROOMS), gym.make(ROOMS)
    env.reset(seed=0)
    drawn.reset(seed=1)
    assert run_trials(env, make_agent("lrta"), max_trials=1, seed=1).problem == drawn.unwrapped.problem
