from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from agentsearch_gym import InputError, Problem, load_map
from agentsearch_gym.envs.aids.features import FeatureSettings
from agentsearch_gym.envs.aids.window import WindowEncoder
from agentsearch_gym.learning import with_aids
from tests.worlds import make

NORTH, EAST, WEST = 0, 2, 6
ROOM = ["....#", ".#...", "....."]
SETTINGS = [
    {},
    {"sensing_radius": None},
    {"sensing_radius": 2, "line_of_sight": True, "connectivity": 4},
    {"trials_per_episode": 3},
]


def test_the_features_are_laid_out_as_documented():
    env = with_aids(make(ROOM, (1, 0), (4, 2), sensing_radius=1))
    env.reset()
    env.step(EAST), env.step(WEST)
    features = env.step(EAST)[0]
    walls, visits, goal = features[:9], features[9:18], features[18:]
    assert features.dtype == np.float32
    assert walls.reshape(3, 3).tolist() == [[1, 1, 1], [0, 0, 0], [1, 0, 0]]
    assert visits.reshape(3, 3).tolist() == [[0, 0, 0], [0.5, 0.5, 0], [0, 0, 0]]
    assert goal == pytest.approx([0.5**0.5, 0.5**0.5, 1, 1])
    assert env.step(EAST)[0][-2:].tolist() == [0.5, 1]


def test_the_features_do_not_depend_on_the_maps_size_the_place_or_on_seeing_more():
    small = with_aids(make(np.zeros((20, 20)), (8, 8), (11, 12)))
    large = with_aids(make(np.zeros((300, 500)), (408, 108), (411, 112), sensing_radius=None))
    assert small.observation_space == large.observation_space
    assert np.array_equal(small.reset()[0], large.reset()[0])
    cropped, usual = with_aids(make(ROOM, (0, 0), (4, 2), sensing_radius=None), radius=2), make(ROOM, (0, 0), (4, 2))
    assert np.array_equal(cropped.reset()[0], with_aids(usual, radius=2).reset()[0])


def test_what_is_out_of_sight_stays_out_of_the_features():
    envs = [with_aids(make([f".#{far}", "..."], (0, 0), (0, 1), line_of_sight=True)) for far in ".#"]
    assert np.array_equal(*(env.reset()[0] for env in envs))


def test_the_reward_is_as_documented_and_the_distance_is_left_alone():
    env = with_aids(make(["..."], (0, 0), (2, 0)))
    env.reset()
    steps = [env.step(action) for action in (EAST, WEST, NORTH, EAST, EAST)]
    assert [step[1] for step in steps] == pytest.approx([0, -0.2, -0.15, -0.1, 1])
    assert [step[4]["distance"] for step in steps] == [1, 2, 3, 4, 5]
    assert steps[-1][4]["optimal_cost"] == 2


def test_shaping_shifts_every_discounted_return_by_the_same_amount():
    plain = make(ROOM, (0, 0), (4, 2))
    shaped = with_aids(make(ROOM, (0, 0), (4, 2)), discount=0.9, revisit_penalty=0, goal_bonus=0, scale=1)
    for seed in range(3):
        plain.reset(), shaped.reset(), plain.action_space.seed(seed)
        shift, weight, ended = 0, 1, False
        while not ended:
            _, reward, ended, *_ = plain.step(action := plain.action_space.sample())
            shift, weight = shift + weight * (shaped.step(action)[1] - reward), 0.9 * weight
        assert shift == pytest.approx(2 + 2 * 2**0.5)


def test_a_new_trial_moves_the_visits_to_the_earlier_ones_and_is_not_punished():
    env = with_aids(make(["..."], (0, 0), (2, 0), sensing_radius=1, trials_per_episode=2))
    first = env.reset()[0]
    assert env.step(EAST)[0][-1] == 0
    features, reward, terminated, *_ = env.step(EAST)
    assert (reward, terminated, features[-1]) == (1, False, 1)
    assert features[12:15] == pytest.approx([0, 1 / 3, 0])
    assert features[21:24] == pytest.approx([0, 1 / 3, 1 / 3])
    assert env.step(EAST)[1] == 0
    assert np.array_equal(env.reset()[0], first)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_gymnasiums_checker_passes_and_the_spec_rebuilds_the_wrapper(settings):
    env = with_aids(gym.make("AgentSearch/Rooms-v0", **settings), visits=False, scale=0.5)
    check_env(env, skip_render_check=True)
    assert gym.make(env.spec).aids.weights["scale"] == 0.5


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_a_wrapped_batch_matches_a_batch_of_wrapped_environments(settings, mode):
    problems = [Problem(load_map(ROOM), (0, 0), (2, 1)), Problem(load_map(["...", "#.."]), (2, 1), (0, 0))]
    name, settings = "AgentSearch/Grid-v0", settings | {"scenario": problems, "max_episode_steps": 24}
    sync = {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}}
    envs = [
        gym.make_vec(name, 5, wrappers=[with_aids], **sync, **settings),
        with_aids(gym.make_vec(name, 5, autoreset_mode=mode, **settings)),
        with_aids(gym.make_vec(name, 5, **sync, **settings)),
    ]
    results, random, goals = [env.reset(seed=3) for env in envs], np.random.default_rng(0), 0
    for _ in range(140):
        assert all(data_equivalence(results[0], other, exact=True) for other in results[1:])
        assert np.array_equal(envs[0].call("action_masks"), envs[1].action_masks())
        actions = random.integers(envs[0].single_action_space.n, size=5)
        results = [env.step(actions) for env in envs]
        goals += (results[0][1] > 0.5).sum()
        if mode is AutoresetMode.DISABLED and (ended := results[0][2] | results[0][3]).any():
            assert data_equivalence(results[0], results[1], exact=True)
            results = [env.reset(options={"reset_mask": ended}) for env in envs]
    assert goals


def test_visits_stay_exact_as_their_tables_grow():
    encoder = WindowEncoder(FeatureSettings(1, False, 8, radius=1, visits=True), 2)
    counted, rows = [Counter(), Counter()], np.arange(2)
    for positions in np.random.default_rng(0).choice([*range(40), 16383], (3000, 2, 2)):
        expected = [tuple(place) in counter for place, counter in zip(positions, counted, strict=True)]
        observations = {"window": np.zeros((2, 3, 3)), "position": positions, "goal": positions}
        assert encoder.take_in(observations, rows).tolist() == expected
        for place, counter in zip(positions, counted, strict=True):
            counter[tuple(place)] += 1
    for table, counter in zip(encoder.visits, counted, strict=True):
        assert sorted(table["now"][table["cell"] > 0]) == sorted(counter.values())


@pytest.mark.parametrize(
    ("aids", "cause"),
    [
        ({"radius": 6}, "cannot exceed what is sensed"),
        ({"revisit": 1}, "did you mean"),
        ({"scale": float("nan")}, "scale must be a number"),
        ({"visits": "no"}, "true or false"),
    ],
)
def test_bad_aids_are_named(aids, cause):
    with pytest.raises(InputError, match=cause):
        with_aids(gym.make("AgentSearch/Rooms-v0"), **aids)


def test_other_environments_and_absurd_features_are_refused():
    with pytest.raises(InputError, match="for AgentSearch environments"):
        with_aids(gym.make_vec("CartPole-v1", 2))
    with pytest.raises(InputError, match="own observation"):
        with_aids(with_aids(gym.make("AgentSearch/Rooms-v0")))
    with pytest.raises(InputError, match="the limit is 8 GiB"):
        with_aids(gym.make_vec("AgentSearch/Rooms-v0", 1000, sensing_radius=None), radius=1000)
