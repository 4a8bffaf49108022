import json
import shlex
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from agentsearch_gym import InputError, generate_problem, load_results, make_agent, run_study, run_trials
from agentsearch_gym.envs.aids.features import LABEL
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.grid.moves import make_movement
from agentsearch_gym.learning import run_batch_trials, with_aids
from agentsearch_gym.problems.generators.suite import suite_problems
from agentsearch_gym.problems.generators.workshop import Workshop
from agentsearch_gym.study.user_code.portable import PortableAgent
from tests.worlds import DATA

pytest.importorskip("sb3_contrib")
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

from agentsearch_gym.envs.sb3 import make_sb3_env
from agentsearch_gym.learning.policies.models import one_thread
from agentsearch_gym.learning.training import dagger, ppo
from agentsearch_gym.learning.training.ppo import new_model, train

pytestmark = pytest.mark.usefixtures("unsaved_figures")

IDS = [name for name in gym.registry if name.startswith("AgentSearch/") and name != "AgentSearch/Graph-v0"]
ROOMS = "AgentSearch/Rooms-v0"
TRAPS = Workshop.of("traps", 8, "train", make_movement())._replace(avoids_twins=False)  # as STORED was played on
PROBLEMS = [TRAPS.problem(key) for key in range(4)]
STORED = DATA / "policy-format-1.zip"  # MaskablePPO at radius 1 with one layer of 16, on 8×8 Traps


@pytest.fixture(autouse=True)
def _one_thread():
    with one_thread():
        yield


@pytest.fixture
def _small_recipes(monkeypatch):
    """Shrink the recipes, for tests that do not need a policy to learn."""
    monkeypatch.setattr(ppo, "ENVIRONMENTS", 16)
    monkeypatch.setattr(dagger, "ENVIRONMENTS", 8)
    monkeypatch.setattr(dagger, "_MOST_VALIDATION_PROBLEMS", 4)


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


def costs(results):
    return [each.costs.tolist() for each in results]


@pytest.mark.parametrize("name", IDS)
@pytest.mark.usefixtures("_small_recipes")
def test_the_command_trains_on_every_id_and_the_policy_plays_there(name, cli, tmp_path):
    status, _, notices = cli("train", name, "--recipe", "ppo", "--steps", 1, "--out", tmp_path / "made" / "p")
    assert status == 0
    assert "Trained for 1,024 steps" in notices  # two rollouts, of 32 steps in each of 16 environments
    saved = tmp_path / "made" / "p.zip"
    assert not torch.equal(weights(MaskablePPO.load(saved)), weights(new_model(name)))
    result = run_trials(gym.make(name, max_episode_steps=20), make_agent(saved), max_trials=1, seed=0, record=True)
    assert np.diff(result.path(), axis=0).any(axis=1).all()  # the masks are in use, so no move is illegal


def test_the_command_refuses_graphs(cli, tmp_path):
    status, _, errors = cli("train", "AgentSearch/Graph-v0", "--out", tmp_path / "p")
    assert (status, errors) == (2, "error: policies train on grids and terrain, not on graphs\n")


def test_a_short_training_learns_to_solve_unseen_maps():
    def solved(model):
        results = run_batch_trials(suite_problems("suite-v1/rooms")[:100], make_agent(model), trials=1)
        return np.mean([each.reached[0] for each in results])

    model, shown = new_model(), []
    assert solved(model) < 0.2
    assert solved(train(model, 100_000, lambda *progress: shown.append(progress))) > 0.7
    assert shown[-1][:2] == (102_400, 102_400)
    assert np.mean([is_solved for *_, scores in shown for is_solved, _ in scores]) > 1 / 3


@pytest.mark.usefixtures("_small_recipes")
def test_a_seed_gives_one_policy():
    first, again, other = (weights(train(new_model(seed=seed, sensing_radius=1), 1)) for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.usefixtures("_small_recipes")
def test_the_printed_command_runs_with_the_settings_of_the_training(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = ["--radius", 2, "--line-of-sight", "--connectivity", 4]
    command = shlex.split(cli("train", "caves", "--steps", 1, "-o", "it's; mine.zip", *settings)[1])
    status, out, _ = cli(*command[1:], "--on", "suite-v1/caves", "-n", 2, "--trials", 1, "-j", 0, "--against", "flrta")
    assert status == 0
    assert "it's; mine.zip" in out
    status, _, error = cli("evaluate", "it's; mine.zip", "--on", "suite-v1/caves", "-o", "refused")
    assert status == 2
    assert "trained with sensing_radius=2, line_of_sight=True, connectivity=4, and cannot play with" in error
    assert not Path("refused").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "policy.zip exists"),
        (["room", "-o", "new"], "did you mean 'rooms'"),
        (["-o", "new", "--steps", 0], "steps must be at least 1"),
        (["-o", "new", "--recipe", "belif"], "did you mean 'belief'"),
        (["-o", "new", "--device", "gpu"], "cannot use the device"),
        (["-o", "new", "--resume"], "no new.checkpoint.zip"),
        (["-o", "new", "--recipe", "ppo", "--radius", 150], "the limit is 8 GiB"),
        (["-o", "."], "is a folder"),
        (["rooms", "--scenario", "maze-32"], "--scenario goes with grid"),
    ],
)
def test_bad_input_to_train_is_named_and_loses_nothing(arguments, cause, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("policy.zip").write_text("mine")
    status, _, error = cli("train", *arguments)
    assert (status, cause in error) == (2, True)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"policy.zip": "mine"}


def own_loop(model, env):
    """Play an episode as Stable-Baselines3's docs do, and return the cost of each of its trials."""
    observation, state, ended, walked = env.reset()[0], None, False, []
    while not ended:
        action, state = model.predict(observation, state, deterministic=True)
        observation, _, terminated, truncated, info = env.step(action)
        ended = terminated or truncated
        walked += [info["trial_cost"]] if "trial_cost" in info else [info["distance"]] * ended
    return walked


@pytest.mark.parametrize(
    ("algorithm", "aids", "trials"),
    [
        (PPO, False, 1),
        (A2C, True, 1),
        (DQN, True, 1),
        (RecurrentPPO, True, 1),
        (RecurrentPPO, False, 3),
        (RecurrentPPO, True, 3),
    ],
)
def test_any_saved_model_plays_as_in_its_own_loop_alone_and_in_a_batch(algorithm, aids, trials, tmp_path):
    env = make_sb3_env(ROOMS, 4, aids, size=8, sensing_radius=2, trials_per_episode=trials)
    kind = ("Mlp" if aids else "MultiInput") + "Lstm" * (algorithm is RecurrentPPO) + "Policy"
    small = {"buffer_size": 100} if algorithm is DQN else {"n_steps": 32}
    if algorithm is RecurrentPPO:
        small |= {"n_epochs": 1, "policy_kwargs": {"lstm_hidden_size": 16}}
    model = algorithm(kind, env, seed=0, **small).learn(32)
    for parameter in model.policy.parameters():  # large weights make every action depend on the recurrent state
        torch.nn.init.normal_(parameter)
    model.save(tmp_path / "model")
    expected = []
    for problem in PROBLEMS:
        env = GridEnv(scenario=[problem], sensing_radius=2, trials_per_episode=trials, max_episode_steps=15 * trials)
        expected.append(own_loop(model, with_aids(env) if aids else env) * (3 // trials))
    agent, settings = make_agent(f"{tmp_path}/model.zip"), {"sensing_radius": 2, "max_episode_steps": 15}
    assert costs(run_batch_trials(PROBLEMS, agent, trials=3, **settings)) == expected
    assert costs(run_trials(GridEnv(scenario=[each], **settings), agent, max_trials=3) for each in PROBLEMS) == expected
    with pytest.raises(InputError, match=r"was trained with (sensing_radius=2|window=\(5, 5\))"):
        run_trials(gym.make(ROOMS), agent)


def test_drawn_actions_follow_the_seed_and_leave_pytorchs_generator_alone():
    before = torch.get_rng_state()
    first, again, other = (
        costs(run_batch_trials(PROBLEMS, make_agent(STORED, deterministic=False, seed=seed), sensing_radius=1))
        for seed in (0, 0, 1)
    )
    assert first == again != other
    assert torch.equal(before, torch.get_rng_state())


def test_a_policy_stored_in_format_1_still_plays_the_same():
    results = run_batch_trials(PROBLEMS, make_agent(STORED), trials=1, sensing_radius=1, diagonal_cost=1.5)
    assert costs(results) == [[21.0], [10.5], [47.5], [13.0]]
    with zipfile.ZipFile(STORED) as archive:  # the settings can be read without running any code
        assert json.loads(archive.read("data"))["observation_space"][LABEL]["sensing_radius"] == 1


def test_models_that_cannot_be_given_their_input_are_refused(tmp_path):
    newer = with_aids(gym.make(ROOMS))
    getattr(newer.observation_space, LABEL)["format"] = 3
    for cause, env in {
        "format 3, and this version reads 2": newer,
        "wrap it in a function": gym.wrappers.NormalizeObservation(gym.wrappers.FlattenObservation(gym.make(ROOMS))),
        "VecNormalize": VecNormalize(make_sb3_env(ROOMS, 2)),
    }.items():
        A2C("MlpPolicy", env, seed=0).learn(1).save(tmp_path / "model")
        with pytest.raises(InputError, match=cause):
            make_agent(tmp_path / "model.zip")


@pytest.mark.parametrize("algorithm", [A2C, DQN])
@pytest.mark.parametrize("aids", [True, False])
def test_a_model_of_scaled_observations_is_refused_however_it_was_saved_again(algorithm, aids, tmp_path):
    def rooms():
        return make_sb3_env(ROOMS, 2, aids, sensing_radius=1)

    small, file = {"buffer_size": 100} if algorithm is DQN else {}, tmp_path / "model"
    algorithm("MlpPolicy" if aids else "MultiInputPolicy", VecNormalize(rooms()), seed=0, **small).learn(8).save(file)
    for env in (None, VecNormalize(rooms()), rooms()):
        (model := algorithm.load(file, env)).save(tmp_path / "again")
        for saved in (model, tmp_path / "again"):
            with pytest.raises(InputError, match="VecNormalize"):
                make_agent(saved)


def test_a_model_whose_observations_were_never_scaled_plays_on(tmp_path):
    env = make_sb3_env(ROOMS, 2, sensing_radius=1)
    A2C("MlpPolicy", env, seed=0).learn(8).save(tmp_path / "plain")
    rewards_only = A2C("MlpPolicy", VecNormalize(env, norm_obs=False), seed=0).learn(8)
    expected = costs(run_batch_trials(PROBLEMS, make_agent(rewards_only), trials=1, sensing_radius=1))
    rewards_only.set_env(env)
    with pytest.raises(InputError, match="unscaled=true"):
        make_agent(rewards_only)
    assert (
        costs(run_batch_trials(PROBLEMS, make_agent(rewards_only, unscaled=True), trials=1, sensing_radius=1))
        == expected
    )
    assert make_agent(A2C.load(tmp_path / "plain", env)).deterministic


@pytest.mark.parametrize("name", ["walker", "walker.v2"])
def test_commands_find_a_model_by_the_name_that_saved_it(name, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    A2C("MlpPolicy", make_sb3_env(ROOMS, 1)).save(name)
    assert cli("run", "maze-32", "-a", name, "--max-trials", 1, "--max-steps", 3)[0] == 0
    runs = load_results(
        run_study({"scenario": "maze-32", "sample": 1, "trials": 1, "agents": [name]}, "out", workers=0, report=False)
    )
    assert runs.select("agent", "error").rows() == [(name, None)]


@pytest.mark.usefixtures("_small_recipes")
def test_the_command_that_training_on_terrain_prints_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = shlex.split(cli("train", "terrain", "--steps", 1, "--radius", 1)[1])
    assert cli(*command[1:], "-n", 2, "--trials", 1, "-j", 0, "-o", "out")[0] == 0
    assert set(load_results("out")["scenario"]) == {"terrain 32×32"}


def test_files_that_are_no_models_are_named(tmp_path):
    (tmp_path / "cut.zip").write_bytes(STORED.read_bytes()[:3000])
    for name, members in {"other.zip": ["notes.txt"], "broken.zip": ["data", "policy.pth"]}.items():
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member in members:
                archive.writestr(member, "{}")
    causes = {"none": "no file", "cut": "as a zip archive", "other": "not a model", "broken": "cannot be loaded"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            make_agent(f"{tmp_path}/{name}.zip")


def test_a_study_finds_a_policy_beside_its_file_and_knows_it_by_its_contents(tmp_path):
    (tmp_path / "p.zip").write_bytes(STORED.read_bytes())
    study = tmp_path / "s.toml"
    study.write_text('scenario = "traps"\nsize = 8\nsample = 5\nsensing_radius = 1\nagents = ["p"]')
    runs = load_results(run_study(study, tmp_path / "out", workers=1, report=False))
    problems = [generate_problem("traps", 8, key, "test") for key in range(5)]
    expected = run_batch_trials(problems, make_agent(STORED), sensing_radius=1)
    assert runs["total_cost"].to_list() == [each.total_cost for each in expected]
    assert runs.select("trials", "max_episode_steps", "converged").unique().rows() == [(10, 256, False)]

    travelling = PortableAgent.named("policy", {"path": "p"}, tmp_path)
    PPO("MlpPolicy", make_sb3_env(ROOMS, 2, sensing_radius=1)).save(tmp_path / "p")
    with travelling.in_use() as loaded:
        assert costs(run_batch_trials(problems, loaded.make(), sensing_radius=1)) == costs(expected)
    retrained = load_results(run_study(study, tmp_path / "out", workers=0, report=False))
    expected = run_batch_trials(problems, make_agent(tmp_path / "p.zip"), sensing_radius=1)
    assert retrained["total_cost"].to_list() == [each.total_cost for each in expected] != runs["total_cost"].to_list()
