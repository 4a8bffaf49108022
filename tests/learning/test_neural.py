import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from agentsearch_gym import InputError, generate_problem, make_agent, run_trials
from agentsearch_gym.learning import NeuralPolicy, run_batch_trials
from agentsearch_gym.learning.policies.neural import load_tensors, logits_of

FAMILIES = ("rooms", "caves", "traps", "random")
PROBLEMS = [generate_problem(family, key=key, split="validation") for family in FAMILIES for key in range(10)]


def spl(results):
    return np.mean([each.reached[0] * each.optimal_cost / each.costs[0] for each in results])


def test_a_bundled_policy_has_its_originals_logits_and_record(tmp_path, cli, monkeypatch):
    pytest.importorskip("sb3_contrib")
    import torch

    from agentsearch_gym.learning.policies.models import load_model
    from agentsearch_gym.learning.training import dagger
    from benchmarks.bundle import bundle

    monkeypatch.setattr(dagger, "ENVIRONMENTS", 16)
    monkeypatch.setattr(dagger, "_MOST_VALIDATION_PROBLEMS", 4)
    monkeypatch.setattr(NeuralPolicy, "files", tmp_path / "neural")
    cli("train", "traps", "--size", "12", "--steps", "2000", "--out", str(saved := tmp_path / "p.zip"))
    bundle(saved, NeuralPolicy.files)
    network, tensors, compared = load_model(saved).policy.mlp_extractor, load_tensors(NeuralPolicy.files), []

    class Compared(NeuralPolicy):
        def choose(self, inputs, masks, rows, fresh):
            original = network.forward_actor(torch.from_numpy(inputs)).detach().numpy()
            np.testing.assert_allclose(logits_of(inputs, tensors), original, atol=1e-4)
            actions, legal = super().choose(inputs, masks, rows, fresh), np.where(masks, original, -np.inf)
            compared.extend(legal.max(axis=1) - legal[np.arange(len(rows)), actions])
            return actions

    results = run_batch_trials(PROBLEMS, Compared(), trials=2, max_episode_steps=40)
    assert any(each.reached[0] for each in results), "no second trial had a route to follow"
    assert len(compared) > 1000
    assert max(compared) < 1e-4
    assert Compared().training_maps == make_agent(saved).training_maps


def test_the_bundled_network_is_small_and_is_the_default_trainings():
    assert sum(NeuralPolicy.files.with_suffix(suffix).stat().st_size for suffix in (".npz", ".json")) < 2_000_000
    record = make_agent("neural").record
    assert [record["arguments"][key] for key in ("recipe", "ENV", "steps", "seed")] == ["belief", [], 8_000_000, 0]
    assert record["curve"][-1]["steps"] == record["steps"] >= 8_000_000


def test_the_bundled_network_beats_flrta_in_the_first_trial():
    envs = (gym.make("AgentSearch/Grid-v0", scenario=[each]) for each in PROBLEMS)
    rival = [run_trials(env, make_agent("flrta:lookahead=10"), max_trials=1) for env in envs]
    assert spl(run_batch_trials(PROBLEMS, make_agent("neural"), trials=1)) > spl(rival)


def test_the_bundled_network_walks_alone_as_in_a_batch():
    together = run_batch_trials(PROBLEMS[::8], make_agent("neural"), trials=2)
    for each in together:
        alone = run_trials(gym.make("AgentSearch/Grid-v0", scenario=[each.problem]), make_agent("neural"), max_trials=2)
        assert alone.costs.tolist() == each.costs.tolist()


def test_the_bundled_network_knows_its_training_maps():
    maps = [generate_problem("maze", split=split).map for split in ("train", "validation", "test")]
    trained = make_agent("neural").training_maps
    assert (trained.names_among(maps), trained.can_tell(maps)) == ({maps[0].name}, True)


@pytest.mark.parametrize("senses", [{"sensing_radius": 3}, {"line_of_sight": True}, {"connectivity": 4}], ids=str)
def test_the_bundled_network_refuses_other_senses(senses):
    with pytest.raises(InputError, match=f"neural was trained with {next(iter(senses))}="):
        run_trials(gym.make("AgentSearch/Rooms-v0", **senses), make_agent("neural"))


@pytest.mark.parametrize(("space", "reason"), [("Graph", "are for grids"), ("Terrain", "in a terrain world")])
def test_the_bundled_network_refuses_other_spaces(space, reason):
    with pytest.raises(InputError, match=reason):
        run_trials(gym.make(f"AgentSearch/{space}-v0"), make_agent("neural"))


def test_the_bundled_network_plays_without_pytorch():
    script = """
import sys
sys.modules["torch"] = None
import gymnasium as gym
from agentsearch_gym import make_agent, run_trials
print(run_trials(gym.make("AgentSearch/Rooms-v0"), make_agent("neural"), max_trials=1, seed=0).reached)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=300).strip() == "[ True]"
