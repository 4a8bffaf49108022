"""The recipe on the belief, the files that a training leaves, and what a report says of a policy."""

import csv
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from agentsearch_gym import Problem, generate_problem, make_agent, run_trials
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.learning import run_batch_trials, with_aids
from agentsearch_gym.study.report.contents import report_on
from agentsearch_gym.study.store.joining import read_folders
from tests.worlds import DATA

pytest.importorskip("sb3_contrib")
import torch
from sb3_contrib import MaskablePPO

from agentsearch_gym.envs.sb3 import make_sb3_env
from agentsearch_gym.learning.network import BeliefPolicy
from agentsearch_gym.learning.policies.models import one_thread
from agentsearch_gym.learning.training import checkpoints, dagger, ppo

pytestmark = pytest.mark.usefixtures("unsaved_figures")

TRAPS = ["AgentSearch/Traps-v0"]
PROBLEMS = [generate_problem("traps", 12, key, "test") for key in range(60)]
STORED = DATA / "policy-format-2.zip"  # a BeliefPolicy of width 12, on 12×12 Traps


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dagger, "_MOST_VALIDATION_PROBLEMS", 8)
    with one_thread():
        yield


def spl(model):
    results = run_batch_trials(PROBLEMS, make_agent(model), trials=1, max_episode_steps=50)
    return np.mean([each.reached[0] * each.optimal_cost / each.costs[0] for each in results])


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


def test_a_short_training_learns_and_its_file_plays_alike():
    model = dagger.new_model(TRAPS, size=12)
    assert spl(model) < 0.3
    dagger.train(model, 12_000).save("p.zip")
    assert spl("p.zip") == spl(model) == spl(MaskablePPO.load("p.zip")) > 0.75


def test_a_seed_gives_one_policy_on_any_number_of_threads():
    models = (dagger.new_model(TRAPS, seed, size=8, threads=threads) for seed, threads in ((1, 1), (1, 3), (2, 3)))
    first, again, other = (weights(dagger.train(model, 1000)) for model in models)
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.parametrize("recipe", ["belief", "ppo"])
def test_the_highest_seed_trains(recipe, cli, monkeypatch):
    monkeypatch.setattr(ppo, "ENVIRONMENTS", 16)
    status, *said = cli("train", "traps", "--size", 8, "--recipe", recipe, "--steps", 1, "--seed", 2**24 - 1)
    assert status == 0
    assert ("SPL on validation maps" in "".join(said)) == (recipe == "belief")


@pytest.mark.parametrize(("side", "price"), [(256, 11), (257, 10)])
def test_the_teacher_adds_half_of_an_unseen_detour_unless_the_map_is_large(side, price):
    walls = np.zeros((side, side), bool)
    walls[0, 8] = True  # out of sight, and it makes the 10 steps 12
    envs = gym.make_vec("AgentSearch/Grid-v0", 1, scenario=[Problem(walls, (0, 0), (10, 0))], connectivity=4)
    envs = with_aids(envs, belief=True)
    envs.reset(seed=0)
    assert dagger._Teacher(envs).action_costs().min() == price


@pytest.mark.parametrize(("bias", "share"), [(0, 1), (1000, 0.08)])
def test_a_network_that_is_sure_keeps_few_examples(bias, share):
    model = dagger.new_model(TRAPS, size=12)
    actor = model.policy.mlp_extractor.actor
    actor.weight.data[:], actor.bias.data[:] = 0, bias * torch.arange(8)
    trainer = dagger._Trainer(model, 10_000)
    for _ in range(5):
        trainer._walk(trainer._choose(), [])
    assert trainer.gathered / (5 * model.n_envs) == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_the_network_walks_a_mirrored_problem_in_the_mirror(connectivity):
    def path(walls, start, goal):
        env = GridEnv(walls, start, goal, connectivity=connectivity, max_episode_steps=4)
        return run_trials(env, make_agent(model), max_trials=1, record=True).path()

    env = make_sb3_env(TRAPS, 1, {"belief": True}, connectivity=connectivity)
    model = MaskablePPO(BeliefPolicy, env, policy_kwargs={"width": 12, "blocks": 1}, seed=0)
    walls = np.random.default_rng(0).random((27, 27)) < 0.2  # a whole number of the largest blocks
    walls[9:12, 5:8] = walls[17, 25] = False
    walked = np.array(path(walls, (6, 10), (25, 17)))
    assert np.array_equal(path(walls.T, (10, 6), (17, 25)), walked[:, ::-1])
    assert np.array_equal(path(walls[::-1, ::-1], (20, 16), (1, 9)), 26 - walked)


def test_a_stock_cnn_trains_on_the_image_and_plays():
    env = make_sb3_env(TRAPS, 2, {"belief": True, "image": True}, size=12)
    model = MaskablePPO("CnnPolicy", env, n_steps=4, batch_size=8, n_epochs=1, seed=0).learn(8)
    model.save("cnn.zip")
    env = with_aids(GridEnv(scenario=PROBLEMS[:1]), belief=True, image=True)
    image = env.reset()[0]
    for _ in range(3):
        image = env.step(model.predict(image, action_masks=env.action_masks(), deterministic=True)[0])[0]
    played = run_trials(
        GridEnv(scenario=PROBLEMS[:1], max_episode_steps=3), make_agent("cnn.zip"), max_trials=1, record=True
    )
    assert np.array_equal(played.path()[-1], env.sensed["position"])


def test_a_policy_stored_in_format_2_still_plays_the_same():
    results = run_batch_trials(PROBLEMS[:4], make_agent(STORED), trials=2, diagonal_cost=1.5)
    assert [each.costs.tolist() for each in results] == [[9.0, 9.0], [12.0, 12.0], [11.5, 11.5], [9.5, 9.5]]


@pytest.mark.parametrize(("recipe", "steps"), [("belief", 3840), ("ppo", 12_288)])
def test_an_interrupted_training_goes_on_from_its_checkpoint(recipe, steps, cli, monkeypatch):
    command, note = ["train", "traps", "--size", 8, "--recipe", recipe, "--steps", steps], checkpoints.Journal.note

    def interrupting(journal, taken, total, scores):
        if taken > total / 2:
            raise KeyboardInterrupt
        return note(journal, taken, total, scores)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints.Journal, "note", interrupting)
        assert cli(*command)[0] == 130
    stopped, curve = MaskablePPO.load("policy.zip"), Path("policy.curve.csv").read_text()
    method = dagger if recipe == "belief" else ppo
    journal = checkpoints.Journal(
        method.new_model(TRAPS), Path("policy.zip"), stopped.agentsearch_training["arguments"]
    )
    journal.resume()
    assert torch.equal(weights(journal.model), weights(stopped))
    assert journal.model.policy.optimizer.state
    assert "unfinished training" in cli(*command)[2]
    assert "another seed" in cli(*command, "--resume", "--seed", 1)[2]
    status, _, notices = cli(*command, "--resume")
    assert (status, f"{steps:,} of {steps:,} steps" in notices) == (0, True)
    assert Path("policy.curve.csv").read_text().startswith(curve)
    taken = [int(row["steps"]) for row in csv.DictReader(Path("policy.curve.csv").read_text().splitlines())]
    assert taken == sorted({*taken, steps})
    assert make_agent("policy.zip").training_maps.is_whole
    assert sorted(file.name for file in Path().iterdir()) == ["policy.curve.csv", "policy.zip"]


def test_a_damaged_checkpoint_is_named(cli):
    Path("policy.checkpoint.zip").write_bytes(STORED.read_bytes()[:3000])
    status, _, error = cli("train", "traps", "--resume")
    assert (status, "not a whole checkpoint" in error) == (2, True)


def test_the_way_of_play_is_saved_and_can_be_overruled():
    model = dagger.new_model(TRAPS, size=8)
    actor = model.policy.mlp_extractor.actor
    actor.weight.data[:], actor.bias.data[:] = 0, torch.tensor([0, 1, 1, 1, 0, 0, 1.1, 0])  # likeliest is to turn away
    scores = dagger.choose_play(model, TRAPS, size=8)
    model.save("p.zip")
    assert scores["drawn"] > scores["likeliest"]
    assert (make_agent("p.zip").deterministic, make_agent("p.zip:deterministic=true").deterministic) == (False, True)


def test_two_seeds_cut_their_crops_from_different_maps(monkeypatch):
    monkeypatch.setattr(dagger, "_FAMILIES", ())
    monkeypatch.setattr(dagger, "_MAPS_A_LANDSCAPE", 3)
    first, second = (make_agent(dagger.new_model(seed=seed)).training_maps.maps for seed in (0, 1))
    assert len(first) == len(second) == 12
    assert not first.keys() & second.keys()


def test_the_report_says_what_each_agent_sees_and_which_maps_were_not_new(cli):
    _, *said = cli("train", "--scenario", "maze-32", "--steps", 1, "--max-steps", 5, "-o", "maze.zip")
    assert "SPL on its training problems" in "".join(said)
    agents = ["maze.zip:deterministic=true", "--against", "flrta", "--against", "lrta"]
    sets = ["--on", "maze-32", "--on", "suite-v1/rooms", "-n", 3, "--trials", 1, "--max-steps", 5]
    status, out, _ = cli("evaluate", *agents, *sets, "-j", 0, "-o", "out")
    assert status == 0
    assert " ".join(out.split()).count("trained on the maps of 3 of the 3 problems of") == 1
    (table,) = (
        block for block in report_on(read_folders(["out"])).all_blocks() if getattr(block, "name", "") == "agents"
    )
    assert [row[5:7] for row in table.rows] == [
        ["a map of all that it senses, and its routes", "yes: 3 problems"],
        ["a map of all that it senses, and its values or plans", None],
        ["learned values; no map", None],
    ]
