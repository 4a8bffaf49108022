"""Stock Stable-Baselines3 on terrain and graphs, and policies kept to the space that they were made for."""

import gymnasium as gym
import networkx as nx
import pytest

pytest.importorskip("sb3_contrib")
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from agentsearch_gym import InputError, generate_problem, make_agent, run_trials
from agentsearch_gym.learning.aids.wrappers import with_aids
from agentsearch_gym.learning.policies.batched import run_batch_trials
from agentsearch_gym.learning.policies.function import FunctionPolicy
from agentsearch_gym.learning.policies.saved import SavedPolicy
from tests.worlds import DATA

PLAIN, TERRAIN = generate_problem("rooms", 8), generate_problem("terrain", 8)


def env_on(problem):
    return gym.make("AgentSearch/Grid-v0", scenario=[problem], max_episode_steps=12)


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
def test_stock_algorithms_train_on_a_graph_and_play_there(algorithm, tmp_path):
    env = gym.make("AgentSearch/Graph-v0", graph="streets-5-0", max_episode_steps=10)
    model = algorithm("MultiInputPolicy", env, n_steps=32, batch_size=32, n_epochs=1, device="cpu").learn(32)
    assert len(model.ep_info_buffer) >= 3
    (observation, info), ended = env.reset(), False
    while not ended:
        masks = {"action_masks": info["action_mask"]} if algorithm is MaskablePPO else {}
        observation, _, *endings, info = env.step(model.predict(observation, deterministic=True, **masks)[0])
        ended = any(endings)
    model.save(tmp_path / "town")
    agent = make_agent(tmp_path / "town")
    assert run_trials(env, agent, max_trials=2).costs.tolist() == [info["distance"]] * 2
    with pytest.raises(InputError, match="cannot play in a grid world"):
        run_trials(env_on(PLAIN), agent)
    with pytest.raises(InputError, match="cannot play on one with up to 2"):
        run_trials(gym.make("AgentSearch/Graph-v0", graph=nx.path_graph(3)), agent)


def test_a_model_of_a_graphs_scaled_costs_is_refused():
    env = make_vec_env("AgentSearch/Graph-v0", env_kwargs={"graph": "streets-5-0"})
    model = PPO("MultiInputPolicy", VecNormalize(env, norm_obs_keys=["costs"]), n_steps=2, batch_size=2).learn(2)
    with pytest.raises(InputError, match="scaled by VecNormalize"):
        make_agent(model)


@pytest.mark.parametrize("aids", [True, False])
@pytest.mark.parametrize(("own", "other"), [(PLAIN, TERRAIN), (TERRAIN, PLAIN)])
def test_a_policy_plays_only_where_it_was_trained(own, other, aids):
    env = with_aids(env_on(own)) if aids else env_on(own)
    policy = SavedPolicy(MaskablePPO("MlpPolicy" if aids else "MultiInputPolicy", env, seed=0, device="cpu"))
    (batched,) = run_batch_trials([own], policy, trials=1, max_episode_steps=12)
    assert batched.costs.tolist() == run_trials(env_on(own), policy, max_trials=1).costs.tolist()
    with pytest.raises(InputError, match="trained with terrain="):
        run_trials(env_on(other), policy)
    with pytest.raises(InputError, match="trained with terrain="):
        run_batch_trials([other], policy)


def test_a_function_plays_on_terrain_only_if_it_says_so():
    with pytest.raises(InputError, match="cannot play"):
        run_batch_trials([TERRAIN], make_agent(lambda observation: 0))
    wary = FunctionPolicy(lambda seen: int(seen["costs"][4, 5] < seen["costs"][5, 6]) * 2, terrain=True)
    assert run_trials(env_on(TERRAIN), wary, max_trials=1).moves[0]


def test_a_policy_that_was_stored_when_all_costs_were_bytes_plays_the_same():
    """It has random weights on the costs of a whole 32×32 map, and none on anything else."""
    policy, settings = (
        make_agent(DATA / "policy-format-1-terrain.zip"),
        {"sensing_radius": None, "max_episode_steps": 1},
    )
    envs = (
        gym.make("AgentSearch/Grid-v0", scenario=[generate_problem("terrain", 32, key)], **settings)
        for key in range(20)
    )
    moves = [run_trials(env, policy, max_trials=1, record=True).recorded_moves[0] for env in envs]
    assert "".join(map(str, moves)) == "27342402762230227332"
