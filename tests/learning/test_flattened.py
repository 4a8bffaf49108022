"""Models that were trained under Gymnasium's `FlattenObservation`."""

from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FilterObservation, FlattenObservation

from agentsearch_gym import InputError, generate_problem, load_results, make_agent, run_study, run_trials
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.learning import run_batch_trials, with_aids
from agentsearch_gym.learning.policies.flattened import layout_of

pytest.importorskip("stable_baselines3")
from stable_baselines3 import A2C
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from agentsearch_gym.learning.policies.models import one_thread

pytestmark = pytest.mark.usefixtures("unsaved_figures")

ROOMS = "AgentSearch/Rooms-v0"
STEPS = 12


@pytest.fixture(autouse=True)
def _one_thread():
    with one_thread():
        yield


def trained(env):
    return A2C("MlpPolicy", env, seed=0, policy_kwargs={"net_arch": [16]}).learn(10)


def own_loop(model, env):
    """Play an episode under the wrapper, and return its cost."""
    env = FlattenObservation(env)
    observation, info = env.reset(seed=0)
    ended = False
    while not ended:
        action, _ = model.predict(observation, deterministic=True)
        observation, _, terminated, truncated, info = env.step(action)
        ended = terminated or truncated
    return info["distance"]


def inputs_of(model):
    """Return a list that gains each batch of inputs that reaches the model's network."""
    batches = []
    model.policy.features_extractor.register_forward_pre_hook(lambda _, inputs: batches.append(inputs[0].numpy()))
    return batches


@pytest.mark.parametrize(
    ("family", "settings", "trials"),
    [
        ("rooms", {}, 1),
        ("rooms", {"sensing_radius": None, "connectivity": 4}, 1),
        ("terrain", {"sensing_radius": 2, "line_of_sight": True}, 2),
    ],
)
def test_it_is_shown_what_the_wrapper_shows_alone_and_in_a_batch(family, settings, trials):
    problems = [generate_problem(family, 16, key) for key in range(3)]
    model = trained(FlattenObservation(GridEnv(scenario=problems, trials_per_episode=trials, **settings)))
    agent = make_agent(model)
    shown = inputs_of(model)
    walks = []
    for problem in problems:
        own_loop(
            model, GridEnv(scenario=[problem], trials_per_episode=trials, max_episode_steps=6 * trials, **settings)
        )
        walks.append(np.stack(shown))
        shown.clear()
        run_trials(GridEnv(scenario=[problem], max_episode_steps=6, **settings), agent, max_trials=trials)
        np.testing.assert_array_equal(shown, walks[-1])
        shown.clear()
    run_batch_trials(problems, agent, trials=trials, max_episode_steps=6, **settings)
    np.testing.assert_array_equal(shown[1:], np.concatenate(walks, axis=1))  # the first move is a rehearsal


def test_it_is_shown_what_the_wrapper_shows_on_a_graph():
    env = gym.make("AgentSearch/Graph-v0", max_episode_steps=STEPS)
    model = trained(FlattenObservation(env))
    shown = inputs_of(model)
    own_loop(model, env)
    expected = shown.copy()
    shown.clear()
    run_trials(env, make_agent(model), max_trials=1, seed=0)
    np.testing.assert_array_equal(shown, expected)


def test_its_file_plays_in_a_study_and_in_evaluate(cli, tmp_path):
    model = trained(FlattenObservation(gym.make(ROOMS)))
    file = tmp_path / "flat.zip"
    model.save(file)
    problems = [generate_problem("rooms", 16, key, "test") for key in range(3)]
    expected = [own_loop(model, GridEnv(scenario=[each], max_episode_steps=STEPS)) for each in problems]
    study = {"scenario": "rooms", "size": 16, "sample": 3, "trials": 1, "max_episode_steps": STEPS}
    folder = run_study(study | {"agents": [str(file)]}, tmp_path / "study", workers=0, report=False)
    assert load_results(folder)["total_cost"].to_list() == pytest.approx(expected)

    few = ["--on", "suite-v1/rooms", "-n", 2, "--trials", 1, "-j", 0, "--against", "greedy"]
    assert cli("evaluate", file, *few, "-o", tmp_path / "evaluated")[0] == 0
    assert load_results(tmp_path / "evaluated")["error"].to_list() == [None] * 4


def test_the_senses_are_read_from_the_flat_space():
    for name, radius, line_of_sight, trials in product(("Rooms", "Terrain"), (1, 5, None), (False, True), (1, 2)):
        senses = {"sensing_radius": radius, "line_of_sight": line_of_sight}
        env = gym.make(f"AgentSearch/{name}-v0", size=16, trials_per_episode=trials, **senses)
        layout = layout_of(gym.spaces.flatten_space(env.observation_space), 8, "the model")
        assert layout.keys == tuple(env.observation_space)
        assert layout.senses.items() >= (senses | {"terrain": name == "Terrain"}).items()


@pytest.mark.parametrize(
    "other",
    [{"sensing_radius": 2}, {"line_of_sight": True}, {"connectivity": 4}, {"sensing_radius": None, "size": 11}],
    ids=str,
)
def test_other_senses_are_refused_even_if_they_give_as_many_values(other):
    agent = make_agent(trained(FlattenObservation(gym.make(ROOMS))))
    with pytest.raises(InputError, match=f"cannot play with {next(iter(other))}=.*use the settings of its training"):
        run_trials(gym.make(ROOMS, **other), agent)


def test_flat_values_whose_meaning_is_not_certain_are_refused_with_the_remedy(tmp_path):
    def batch():
        return DummyVecEnv([lambda: FlattenObservation(gym.make(ROOMS))])

    for cause, env in {
        "sensing_radius=5 .* or from sensing_radius=None": FlattenObservation(gym.make(ROOMS, size=11)),
        "without FlattenObservation": FlattenObservation(with_aids(gym.make(ROOMS))),
        "trained on Box": FlattenObservation(FilterObservation(gym.make(ROOMS), ["window", "goal"])),
        "own observation": VecFrameStack(batch(), 2),
        "VecNormalize": VecNormalize(batch()),
    }.items():
        trained(env).save(tmp_path / "model")
        with pytest.raises(InputError, match=f"{cause}.*wrap it in a function"):
            make_agent(tmp_path / "model.zip")
