import copy
import pickle
import subprocess
import sys
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from agentsearch_gym import InputError, Problem, load_map
from agentsearch_gym.envs.vector_env import GridVectorEnv

IDS = [name for name in gym.registry if name.startswith("AgentSearch/") and "Graph" not in name]
MODES = list(AutoresetMode)
SMALL, WIDE = load_map(["...", ".#.", "..."]), load_map(["..........", "..#....#.."])
MIXED = [Problem(SMALL, (0, 0), (2, 2)), Problem(WIDE, (0, 0), (3, 1)), Problem(WIDE, (9, 1), (9, 1))]


def twins(name, mode=AutoresetMode.NEXT_STEP, count=4, **settings):
    native = gym.make_vec(name, count, autoreset_mode=mode, **settings)
    return native, gym.make_vec(name, count, "sync", vector_kwargs={"autoreset_mode": mode}, **settings)


def assert_in_step(native, sync, steps=80, **first):
    """Play both with the same actions, and return how many episodes ended each way."""
    assert native.observation_space == sync.observation_space
    assert native.action_space == sync.action_space
    assert data_equivalence(native.reset(**copy.deepcopy(first)), sync.reset(**first), exact=True)
    native.action_space.seed(0)
    endings = np.zeros(2, int)
    for _ in range(steps):
        actions = native.action_space.sample()
        ours, theirs = native.step(actions), sync.step(actions)
        assert data_equivalence(ours, theirs, exact=True), (ours, theirs)
        assert np.array_equal(native.action_masks(), sync.call("action_masks"))
        endings += ours[2].sum(), ours[3].sum()
        ended = ours[2] | ours[3]
        if native.autoreset_mode is AutoresetMode.DISABLED and ended.any():
            resets = [env.reset(options={"reset_mask": ended}) for env in (native, sync)]
            assert data_equivalence(*resets, exact=True)
    for name in ("problem", "briefing", "optimal_cost", "step_limit"):
        assert native.get_attr(name) == sync.get_attr(name)
    return endings


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", IDS)
def test_every_id_is_native_by_default_and_matches_sync(name, mode):
    native, sync = twins(name, mode, max_episode_steps=17)
    assert isinstance(native, GridVectorEnv)
    assert assert_in_step(native, sync, seed=5)[1] >= 12


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "settings",
    [
        {"sensing_radius": 1, "connectivity": 4},
        {"sensing_radius": 9, "diagonal_cost": 1.5},
        {"sensing_radius": None},
        {"sensing_radius": None, "line_of_sight": True},
        {"sensing_radius": 4, "line_of_sight": True},
        {"trials_per_problem": 3},
        {"trials_per_episode": 3, "trials_per_problem": 2},
    ],
    ids=str,
)
def test_settings_match_sync_on_maps_of_mixed_sizes_and_on_generated_ones(settings, mode):
    listed = twins("AgentSearch/Grid-v0", mode, scenario=MIXED, max_episode_steps=20, **settings)
    assert assert_in_step(*listed, seed=1).all()
    assert_in_step(*twins("AgentSearch/Caves-v0", mode, size=9, max_episode_steps=9, **settings), steps=30, seed=1)


def test_a_chosen_problem_outlasts_autoresets_until_the_next_seed():
    native, sync = twins("AgentSearch/Rooms-v0", size=8, max_episode_steps=5)
    assert_in_step(native, sync, seed=0, options={"problem": 77})
    assert {problem.map.name for problem in native.call("problem")} == {"rooms-8-train-77.map"}
    assert_in_step(native, sync, seed=[3, None, 9, None])
    assert [problem.map.name.endswith("-77.map") for problem in native.call("problem")] == [False, True, False, True]
    assert_in_step(native, sync, options={"problem": None})
    assert_in_step(native, sync, options={"same_problem": True})
    native.reset(options={"problem": [4, 3, 2, 1]})
    assert native.problem(1).map.name == "rooms-8-train-3.map"


@pytest.mark.parametrize(("limit", "ends"), [(None, [64, 129, 194]), (-1, []), (70, [70, 141])])
def test_the_step_limit_holds_in_every_episode_and_can_be_lifted(limit, ends):
    env = gym.make_vec("AgentSearch/Traps-v0", 1, size=8, max_episode_steps=limit)
    env.reset(seed=0)
    assert [step for step in range(1, 200) if env.step([step % 2 * 4])[3][0]] == ends


def test_both_flags_are_set_when_the_last_allowed_step_arrives():
    env = gym.make_vec("AgentSearch/Grid-v0", 2, map=["..", ".."], start=(0, 0), goal=(1, 1), max_episode_steps=1)
    env.reset()
    _, _, terminated, truncated, info = env.step([2, 3])
    assert (terminated.tolist(), truncated.tolist()) == ([False, True], [True, True])
    assert info["distance"] == pytest.approx([1, 2**0.5])
    observation, rewards, terminated, *_ = env.step([99, 3])  # ignored, even the one that does not exist
    assert [each.any() for each in (observation["position"], rewards, terminated)] == [False] * 3


def test_an_episode_of_several_trials_shows_its_boundaries():
    corridor = {"map": ["..."], "start": (0, 0), "goal": (2, 0)}
    env = gym.make("AgentSearch/Grid-v0", **corridor, trials_per_episode=3, max_episode_steps=9)
    assert env.reset()[0]["new_trial"] == [1]
    steps = [env.step(action) for action in (2, 2, 6, 6, 2, 2, 2)]
    assert [int(step[0]["position"][0]) for step in steps] == [1, 0, 0, 0, 0, 1, 2]
    assert [int(step[0]["new_trial"][0]) for step in steps] == [0, 1, 0, 0, 1, 0, 0]
    assert [step[2:4] for step in steps] == [(False, False)] * 6 + [(True, False)]
    trials = [(info["trial_cost"], info["trial_solved"]) for *_, info in steps if "trial_cost" in info]
    assert trials == [(2, True), (3, False), (2, True)]


def arrays_in(value):
    if isinstance(value, np.ndarray) and value.dtype != object:
        return [value]
    parts = () if value is None else value.values() if isinstance(value, dict) else value
    return [array for part in parts for array in arrays_in(part)]


@pytest.mark.parametrize("mode", MODES[:2])
def test_nothing_that_is_returned_shares_memory(mode):
    env = gym.make_vec("AgentSearch/Maze-v0", 2, size=8, max_episode_steps=2, autoreset_mode=mode)
    arrays = arrays_in([env.reset(seed=0), *(env.step([2, 4]) for _ in range(4))])
    assert not any(np.shares_memory(one, other) for index, one in enumerate(arrays) for other in arrays[:index])


def test_the_mode_belongs_to_the_instance_and_survives_the_spec():
    same, usual = gym.make_vec(IDS[1], 2, autoreset_mode="SameStep"), gym.make_vec(IDS[1], 2)
    assert usual.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    rebuilt = gym.make_vec(gym.envs.registration.EnvSpec.from_json(same.spec.to_json()))
    assert (rebuilt.num_envs, rebuilt.metadata["autoreset_mode"]) == (2, AutoresetMode.SAME_STEP)


@pytest.mark.parametrize("render_mode", ["ansi", "rgb_array"])
def test_pictures_match_sync_and_copies_carry_on_alike(render_mode):
    native, sync = twins(IDS[0], scenario=MIXED, sensing_radius=1, max_episode_steps=6, render_mode=render_mode)
    assert_in_step(native, sync, steps=17, seed=2)
    assert data_equivalence(native.render(), sync.render(), exact=True)
    copies = [native, copy.deepcopy(native), pickle.loads(pickle.dumps(native))]
    for _ in range(12):
        first, *others = (env.step([2, 4, 2, 4]) for env in copies)
        assert all(data_equivalence(first, other, exact=True) for other in others)


def test_gymnasiums_episode_statistics_count_right():
    corridor = {"map": ["...."], "start": (0, 0), "goal": (3, 0)}
    env = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(IDS[0], 2, **corridor))
    env.reset()
    for _ in range(11):
        env.step([2, 2])
    assert (list(env.length_queue), list(env.return_queue)) == ([3] * 6, [-3] * 6)


def test_a_batch_holds_a_large_map_once():
    problem = {"map": load_map(np.zeros((2048, 2048), bool)), "start": (0, 0), "goal": (9, 9)}

    def peak(count):
        tracemalloc.start()
        env = gym.make_vec(IDS[0], count, **problem)
        tracemalloc.reset_peak()
        env.reset(seed=0)
        env.step(np.zeros(count, int))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(1024) < 2048 * 2048  # less than one more copy


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_absurd_batches_are_refused_under_a_cap_on_memory():
    script = """
import resource, gymnasium as gym, agentsearch_gym
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
for count, settings in [(10**12, {}), (10**5, {"size": 1024}), (10**4, {"sensing_radius": 1000})]:
    try:
        gym.make_vec("AgentSearch/Rooms-v0", count, **settings)
    except agentsearch_gym.InputError as error:
        print(error)
"""
    lines = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, timeout=300
    ).stdout
    assert "num_envs must be at most" in lines
    assert lines.count("the limit is 8 GiB") == 2


def test_bad_input_is_named_and_moves_nobody():
    env = gym.make_vec(IDS[0], 2, map=["..."], start=(0, 0), goal=(2, 0), autoreset_mode="Disabled")
    with pytest.raises(gym.error.ResetNeeded):
        env.step([2, 2])
    with pytest.raises(gym.error.ResetNeeded):
        env.reset(options={"reset_mask": np.array([True, False])})
    env.reset()
    for actions in ([2, 8], [2, -1], [2], [2.0, 2.0], [[2, 2]], None):
        with pytest.raises(InputError, match="actions must be"):
            env.step(actions)
    for arguments in ({"seed": [1]}, {"seed": -1}, {"options": {"problem": 1}}, {"options": {"reset_mask": [1, 0]}}):
        with pytest.raises(InputError):
            env.reset(**arguments)
    assert env.step(np.array([2, 2], np.uint8))[0]["position"].tolist() == [[1, 0], [1, 0]]
    env.step([2, 0])
    with pytest.raises(gym.error.ResetNeeded, match="environment 0 has ended"):
        env.step([2, 2])
    with pytest.raises(InputError, match="SameStep"):
        gym.make_vec(IDS[0], 2, autoreset_mode="same_step")


@pytest.mark.parametrize("mask", [{}, {"reset_mask": np.array([True, False, True, False])}], ids=["all", "some"])
def test_same_problem_holds_beside_a_seed(mask):
    native, sync = twins("AgentSearch/Rooms-v0", size=8, slip=0.2, trials_per_problem=2, max_episode_steps=9)
    assert_in_step(native, sync, steps=5, seed=0)
    before = native.call("problem")
    native.reset(seed=50, options={"same_problem": True, **mask})
    assert native.call("problem") == before
    assert_in_step(native, sync, seed=60, options={"same_problem": True})


@pytest.mark.parametrize(("radius", "kind"), [(15, np.uint8), (16, np.int16), (None, np.int16)])
def test_costs_in_a_window_as_large_as_a_picture_are_not_bytes(radius, kind):
    native, sync = twins("AgentSearch/Terrain-v0", "SameStep", sensing_radius=radius, max_episode_steps=2)
    assert_in_step(native, sync, steps=3, seed=0)
    assert native.reset()[0]["costs"].dtype == native.single_observation_space["costs"].dtype == kind
    assert sync.envs[0].reset()[0]["costs"].dtype == kind
