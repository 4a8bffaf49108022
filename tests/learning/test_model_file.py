"""A saved policy loads without running anything from its file, or is refused."""

import base64
import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest

from agentsearch_gym import InputError, load_results, make_agent, run_study
from tests.worlds import DATA

pytest.importorskip("sb3_contrib")
import torch
from sb3_contrib import QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor

from agentsearch_gym.envs.sb3 import make_sb3_env
from agentsearch_gym.learning.policies.models import load_model, one_thread

pytestmark = pytest.mark.usefixtures("unsaved_figures")

# PPO with random weights on the plain observation, from when the windows were MultiBinary spaces.
PLAIN = DATA / "policy-format-1-plain.zip"
PLAIN_SETTINGS = {"size": 8, "sensing_radius": 1, "line_of_sight": True}
PLAIN_ACTIONS = "1714017120611124246612161217112111211717"
NEEDED = ["policy_class", "policy_kwargs", "observation_space", "action_space", "_last_obs"]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with one_thread():
        yield


class Payload:
    """Unpickling this leaves a marker."""

    def __reduce__(self):
        return os.mkdir, ("marker",)


def serialized(value):
    return {":serialized:": base64.b64encode(cloudpickle.dumps(value)).decode()}


def altered(settings=(), members=()):
    """Copy the stored policy with some of its settings or members replaced."""
    with zipfile.ZipFile(PLAIN) as source, zipfile.ZipFile("altered.zip", "w") as copy:
        contents = {name: source.read(name) for name in source.namelist()}
        contents["data"] = json.dumps(json.loads(contents["data"]) | dict(settings))
        for name, content in (contents | dict(members)).items():
            copy.writestr(name, content)
    return "altered.zip"


def actions(agent):
    """Return the agent's first action on each of many problems."""
    env, chosen = gym.make("AgentSearch/Traps-v0", **PLAIN_SETTINGS), ""
    source = env.unwrapped.source
    source.workshop = source.workshop._replace(avoids_twins=False)  # as when PLAIN_ACTIONS were recorded
    for key in range(40):
        observation, _ = env.reset(options={"problem": key})
        agent.begin_trial(env.unwrapped.briefing)
        chosen += str(agent.act(observation))
        agent.end_trial(False)
    return chosen


def test_a_policy_stored_with_the_old_spaces_plays_the_same_also_from_numpy_1():
    assert actions(make_agent(PLAIN)) == PLAIN_ACTIONS
    older = json.loads((DATA / "spaces-numpy-1.json").read_text())  # pickled under NumPy 1.26 and Gymnasium 0.29
    assert actions(make_agent(altered(older))) == PLAIN_ACTIONS


@pytest.mark.parametrize("aids", [True, False])
@pytest.mark.parametrize(
    ("algorithm", "arguments"),
    [
        (PPO, {"activation_fn": torch.nn.LeakyReLU, "net_arch": {"pi": [np.int64(8)], "vf": (4,)}}),
        (PPO, {"optimizer_class": torch.optim.AdamW, "optimizer_kwargs": {"betas": (0.8, 0.9)}, "ortho_init": False}),
        (A2C, {"optimizer_class": RMSpropTFLike, "share_features_extractor": False}),
        (DQN, {"activation_fn": torch.nn.SiLU}),
        (QRDQN, {"n_quantiles": 5, "activation_fn": torch.nn.Identity}),
        (TRPO, {}),
        (MaskablePPO, {"activation_fn": torch.nn.GELU}),
        (RecurrentPPO, {"lstm_hidden_size": 8, "n_lstm_layers": 2, "lstm_kwargs": {"bias": False}}),
    ],
)
def test_stock_networks_load_as_they_were_saved(algorithm, arguments, aids):
    env = make_sb3_env("AgentSearch/Traps-v0", 2, aids, **PLAIN_SETTINGS)
    kind = ("Mlp" if aids else "MultiInput") + "Lstm" * (algorithm is RecurrentPPO) + "Policy"
    arguments = arguments | {"features_extractor_class": FlattenExtractor if aids else CombinedExtractor}
    small = {"buffer_size": 10} if algorithm in (DQN, QRDQN) else {}
    model = algorithm(kind, env, policy_kwargs=arguments, seed=0, **small).learn(0)
    model.save("model.zip")
    loaded = load_model("model.zip").policy
    assert (repr(loaded), loaded.observation_space) == (repr(model.policy), model.observation_space)
    assert actions(make_agent("model.zip")) == actions(make_agent(model))


def test_the_order_of_the_observations_parts_is_kept():
    space = load_model(PLAIN).policy.observation_space
    backwards = gym.spaces.Dict(list(space.items())[::-1])
    assert list(load_model(altered({"observation_space": serialized(backwards)})).policy.observation_space) == [
        *backwards
    ]


def test_code_in_a_part_that_playing_does_not_need_is_left_unread():
    with zipfile.ZipFile(PLAIN) as archive:
        names = json.loads(archive.read("data")).keys() - NEEDED | {"extra"}
    space = gym.spaces.Discrete(8)
    space._np_random = space.extra = Payload()
    arguments = {"net_arch": [8], "activation_fn": torch.nn.ReLU, "optimizer_class": Payload()}
    settings = dict.fromkeys(names, Payload()) | {"action_space": space, "policy_kwargs": arguments}
    members = dict.fromkeys(["policy.optimizer.pth", "pytorch_variables.pth", "more.pth"], pickle.dumps(Payload()))
    agent = make_agent(altered({name: serialized(value) for name, value in settings.items()}, members))
    assert actions(agent) == PLAIN_ACTIONS
    assert not Path("marker").exists()


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        *((name, Payload(), rf"its {name} uses '\w+.mkdir'") for name in NEEDED),
        ("policy_kwargs", {"net_arch": {"pi": [Payload()]}}, r"policy_kwargs\['net_arch'\]\['pi'\] uses"),
        ("policy_kwargs", {Payload(): 1}, "mkdir"),
        ("policy_kwargs", {"activation_fn": lambda: Path("marker").mkdir()}, "code is stored in the file"),
        ("policy_kwargs", {"activation_fn": torch.load}, "torch.serialization.load"),
        ("policy_class", os.mkdir, "mkdir"),
        ("_last_obs", np.array([Payload()]), "other than numbers"),
        ("observation_space", gym.spaces.Tuple([]), "Tuple"),
    ],
)
def test_code_in_a_needed_setting_is_refused_with_the_reason(name, value, reason):
    with pytest.raises(InputError, match=f"{reason}.*altered.zip:trust=true"):
        make_agent(altered({name: serialized(value)}))
    assert not Path("marker").exists()


@pytest.mark.parametrize("name", ["th", "th.load", "np", "warnings.warn", "FlattenExtractor"])
def test_nothing_else_is_reached_through_a_stock_module(name):
    pickled = f"\x80\x04cstable_baselines3.common.policies\n{name}\n.".encode("latin-1")
    with pytest.raises(InputError, match="no part of a stock"):
        make_agent(altered({"policy_class": {":serialized:": base64.b64encode(pickled).decode()}}))


@pytest.mark.parametrize("zipped", [True, False])
def test_code_among_the_weights_is_refused(zipped):
    torch.save({"weight": Payload()}, weights := io.BytesIO(), _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match="other than plain weights"):
        make_agent(altered(members={"policy.pth": weights.getvalue()}))
    assert not Path("marker").exists()


def test_a_network_of_ones_own_needs_trust_in_python_on_the_command_line_and_in_a_study(cli):
    class Doubled(FlattenExtractor):
        def forward(self, observations):
            return 2 * observations

    env = make_sb3_env("AgentSearch/Traps-v0", 1, **PLAIN_SETTINGS)
    model = PPO("MlpPolicy", env, policy_kwargs={"features_extractor_class": Doubled}, seed=0)
    model.save("own.zip")
    assert actions(make_agent("own.zip", trust=True)) == actions(make_agent(model))
    with pytest.raises(InputError, match="features_extractor_class"):  # having been trusted once is not enough
        make_agent("own.zip")
    with pytest.raises(InputError, match="trust must be true or false"):
        make_agent("own.zip:trust=no")

    options = ["--radius", 1, "--line-of-sight", "--on", "suite-v1/traps", "-n", 2, "--trials", 1, "-j", 0]
    status, _, error = cli("evaluate", "own.zip", *options, "--against", "greedy")
    assert (status, "trust=true" in error) == (2, True)
    assert cli("evaluate", "own.zip:trust=true", *options, "--against", "greedy")[0] == 0

    settings = 'scenario = "traps"\nsize = 8\nsample = 2\nsensing_radius = 1\nline_of_sight = true\n'
    Path("s.toml").write_text(f'{settings}agents = ["own.zip:trust=true"]')
    assert len(load_results(run_study("s.toml", "out", workers=0, report=False))) == 2
