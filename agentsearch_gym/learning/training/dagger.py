"""The `belief` recipe: DAgger (Ross, Gordon and Bagnell, 2011) on the belief. It needs the `learn` extra.

The network is a residual perceptron of width 192 with two blocks. It walks in 924 environments, two thirds of them
mazes, or in 384 if the maps are named. A teacher prices each action, as the sum of three parts:

| Part of the price | Teaches |
|---|---|
| Half of replanning A*'s distance on the network's own belief | The use of what is known |
| Half of the true distance | What unseen space tends to hold |
| 1.2 for each visit to the next cell, and 3 × its recency | The way out of loops |

Once a trial has arrived, the first part keeps to what has been seen. On maps of over 256×256 cells true distances
would take too much memory, so the first part counts in full instead.

The loss is the cross-entropy to a softmax of the prices, plus the expected regret. An example is kept with a chance
of 0.08 + 5 × (1 − the network's highest probability), so that junctions outweigh corridors. The teacher walks at first
and hands over within the first eighth of the training, so the learning curve starts high.

The network is updated on one thread while the environments and the teacher go on to the next step on the others.
Neither reads what the other writes, so a seed gives the same policy on any number of threads.

In play there is only the network, with its belief and the mask of legal moves.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from torch import Tensor
from torch.optim import AdamW

from agentsearch_gym.envs import provenance, sb3
from agentsearch_gym.envs.aids.vector_wrapper import VectorLearningAids
from agentsearch_gym.jit.threads import count_parts, run_together
from agentsearch_gym.learning.aids.wrappers import with_aids
from agentsearch_gym.learning.network import BeliefNetwork, BeliefPolicy
from agentsearch_gym.learning.policies import batched, models, saved
from agentsearch_gym.learning.training.checkpoints import Progress, Score, score
from agentsearch_gym.learning.training.expert import Expert
from agentsearch_gym.problems.generators.crops import Crops
from agentsearch_gym.problems.generators.workshop import generate_problem
from agentsearch_gym.problems.problem import Problem

USUAL_STEPS = 8_000_000
STEPS_FOR_NAMED_IDS = 2_000_000
ENVIRONMENTS = 384  # in all, where the user names the ids


class _Family(NamedTuple):
    """A part of the usual mix, on a family's own maps."""

    name: str
    environments: int
    trials: int  # for each problem


class _Landscape(NamedTuple):
    """A part of the usual mix, on crops of a family's maps that are enlarged and rotated, like the shapes in games."""

    family: str
    size: int  # of the maps that are cropped
    scales: tuple[float, float]  # the least and the most that they are enlarged by
    environments: int
    trials: int


_FAMILIES = (
    _Family("Rooms", environments=20, trials=1),
    _Family("Caves", environments=16, trials=1),
    _Family("Traps", environments=28, trials=2),
    _Family("Maze", environments=600, trials=1),
    _Family("Maze", environments=12, trials=3),
    _Family("Random", environments=100, trials=1),
    _Family("Random", environments=20, trials=3),
)
_LANDSCAPES = (
    _Landscape("caves", size=48, scales=(1.5, 4), environments=44, trials=1),
    _Landscape("caves", size=48, scales=(1.5, 4), environments=24, trials=3),
    _Landscape("rooms", size=48, scales=(1.5, 3), environments=20, trials=2),
    _Landscape("maze", size=24, scales=(4, 10), environments=24, trials=1),
    _Landscape("random", size=32, scales=(3, 8), environments=16, trials=1),
)
_LANDSCAPE_SIZE = 80
_MAPS_A_LANDSCAPE = 100

_WIDTH = 192
_BLOCKS = 2
_VISIT_COST = 1.2  # what the teacher adds to the price of a cell for each visit to it
_RECENCY_COST = 3.0  # and what it adds for a visit that has only just been made
_TEMPERATURE = 0.4  # in units of distance
_MOST_REGRET = 4  # in units of distance
_REMEMBERED = 200_000  # the examples that are kept
_BATCH = 256  # the examples in one update
_USES = 2.5  # the mean number of updates that an example takes part in
_KEPT_IF_SURE = 0.08  # the chance that an example is kept if the network has no doubt
_KEPT_A_DOUBT = 5  # the rise of that chance with the network's doubt
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.05
_LED = 1 / 8  # the share of the training over which the teacher hands the walking over
_SHARPNESS = 3  # multiplies the logits from which moves are drawn in training
_NANOSECONDS_A_FIT = 10**7
_MOST_VALIDATION_PROBLEMS = 240
_MOST_CELLS_FOR_TRUE_DISTANCES = 256 * 256  # they take 8 bytes a cell in each environment


def new_model(ids: list[str] | None = None, seed: int = 0, device: str = "cpu", **settings: Any) -> MaskablePPO:
    """Make an untrained model with its environments: by default the usual mix. `settings` are for `gym.make_vec`."""
    adam = {"betas": (0.9, 0.99), "weight_decay": _WEIGHT_DECAY, "fused": True}
    return MaskablePPO(
        BeliefPolicy,
        sb3.SB3VecEnv(*_batches(ids, "train", settings, seed)),
        policy_kwargs={"width": _WIDTH, "blocks": _BLOCKS, "optimizer_class": AdamW, "optimizer_kwargs": adam},
        learning_rate=1e-4,  # DAgger uses neither this nor the next five; they serve a later call of `learn`
        n_steps=32,
        batch_size=512,
        n_epochs=2,
        gamma=0.97,
        gae_lambda=0.9,
        seed=seed,
        device=device,
    )


def _batches(ids: list[str] | None, split: str, settings: dict[str, Any], seed: int = 0) -> list[VectorLearningAids]:
    """Make the vector environments of the named ids, or else of the usual mix, with the belief."""
    batch = partial(_batch, split=split, settings=settings)
    batches = []
    if ids:
        quarter = max(ENVIRONMENTS // len(ids) // 4, 1)
        for name in ids:
            batches.append(batch(name, environments=3 * quarter, trials=1))
            batches.append(batch(name, environments=quarter, trials=2))
        return batches
    for family in _FAMILIES:
        batches.append(batch(f"AgentSearch/{family.name}-v0", family.environments, family.trials))
    keys = range(seed * _MAPS_A_LANDSCAPE, (seed + 1) * _MAPS_A_LANDSCAPE)
    for landscape in _LANDSCAPES:
        maps = [generate_problem(landscape.family, landscape.size, key, split).map for key in keys]
        crops = Crops(maps, _LANDSCAPE_SIZE, landscape.scales, rotate=True)
        batches.append(batch("AgentSearch/Grid-v0", landscape.environments, landscape.trials, crops=crops))
    return batches


def _batch(
    name: str, environments: int, trials: int, split: str, settings: dict[str, Any], crops: Crops | None = None
) -> VectorLearningAids:
    given = {key: value for key, value in settings.items() if value is not None}
    usual: dict[str, Any]
    if "Grid-v0" in name:
        given.pop("size", None)
        usual = {"max_episode_steps": 300, "generator": crops} if crops else {"max_episode_steps": 1024}
    else:  # a maze's own limit would fill the examples with a few hopeless walks
        usual = {"split": split, "max_episode_steps": 8 * given.get("size", 32)}
    envs = gym.make_vec(name, environments, autoreset_mode="SameStep", trials_per_problem=trials, **(usual | given))
    return with_aids(envs, belief=True)


def train(model: MaskablePPO, steps: int, progress: Progress | None = None) -> MaskablePPO:
    """Go on until the model has taken `steps` steps, rounded up to one for every environment."""
    total = math.ceil(steps / model.n_envs) * model.n_envs
    with models.one_thread():
        trainer = _Trainer(model, total)
        while model.num_timesteps < total:
            scores = trainer.step()
            if progress:
                progress(model.num_timesteps, total, scores)
    return model


def choose_play(model: MaskablePPO, ids: list[str] | None = None, **settings: Any) -> dict[str, float]:
    """Decide on validation maps whether the policy is to draw its actions, and return the SPL of both ways.

    A scenario has no validation maps, so its own problems serve. The model keeps the choice, and so does its file.
    """
    problems: list[Problem] = []
    batches = _batches(ids, "validation", settings)
    environments = sum(batch.num_envs for batch in batches)
    for batch in batches:
        source = provenance.attribute_of_each(batch, "source")[0]
        count = math.ceil(batch.num_envs * _MOST_VALIDATION_PROBLEMS / environments)
        problems += [source.problem(key % source.count) for key in range(len(problems), len(problems) + count)]
    world = {key: settings[key] for key in settings.keys() - {"size", "scenario"}}
    scores = {}
    for way, deterministic in (("likeliest", True), ("drawn", False)):
        results = batched.run_batch_trials(problems, saved.SavedPolicy(model, deterministic), trials=1, **world)
        spls = [score(each.reached[0], each.costs[0], each.optimal_cost)[1] for each in results]
        scores[way] = float(np.mean(spls))
    draws = scores["drawn"] > scores["likeliest"]
    model.policy.draws = draws  # type: ignore[assignment]
    model.policy_kwargs["draws"] = draws
    return scores


class _Teacher:
    """The experts for one vector environment, whose prices for the actions are averaged."""

    def __init__(self, batch: VectorLearningAids) -> None:
        self.experts = [Expert(batch, knows="belief", cautious=True)]
        source = provenance.attribute_of_each(batch, "source")[0]
        if math.prod(source.shape) <= _MOST_CELLS_FOR_TRUE_DISTANCES:
            self.experts.append(Expert(batch, knows="map"))

    def action_costs(self) -> NDArray[np.floating]:
        return np.asarray(np.mean([expert.advise().action_costs for expert in self.experts], axis=0))


class _Situation(NamedTuple):
    """Where the environments stand, as the network sees it. Each tensor has a row for each environment."""

    inputs: Tensor  # the network's, from the turned view
    actions: Tensor  # the world's action for each action of the turned view
    regrets: Tensor  # for each action of the turned view: its price less the least, or inf if it is illegal


class _Trainer:
    """A run of DAgger: the environments, their teachers, and a ring buffer of examples."""

    def __init__(self, model: MaskablePPO, total: int) -> None:
        self.model = model
        self.total = total
        self.network: BeliefNetwork = model.policy.mlp_extractor  # type: ignore[assignment]
        self.batches = model.env.batches  # type: ignore[union-attr]
        self.teachers = [_Teacher(batch) for batch in self.batches]
        self.splits = np.cumsum([batch.num_envs for batch in self.batches])[:-1]
        seeds = np.random.SeedSequence([model.seed or 0, model.num_timesteps]).generate_state(1 + len(self.batches))
        self.random = torch.Generator(model.device).manual_seed(int(seeds[0]))
        self.threads = count_parts(2, _NANOSECONDS_A_FIT, self.batches[0].unwrapped.threads)
        views = [batch.reset(seed=int(seed) << 20)[0] for batch, seed in zip(self.batches, seeds[1:], strict=True)]
        if not model.num_timesteps:
            first_inputs, _ = self.network.turn(self._joined(views))
            self.network.mean += first_inputs.mean(0)
        self.situation = self._assess(views)
        self.room = min(total, _REMEMBERED)
        self.inputs = torch.zeros(self.room, len(self.network.mean), dtype=torch.half, device=model.device)
        self.regrets = torch.zeros(self.room, self.network.latent_dim_pi, device=model.device)
        self.gathered = 0  # the examples of this run
        self.owed = 0.0  # the uses of them that are due

    def step(self) -> list[Score]:
        """Take a step in each environment, learn what the teacher made of it, and score the episodes that end."""
        chosen = self._choose()
        scores: list[Score] = []
        self.model.num_timesteps += len(chosen)
        run_together([lambda: self._walk(chosen, scores), self._fit], self.threads)
        return scores

    def _assess(self, parts: list[NDArray[np.floating]]) -> _Situation:
        """Have the teachers price the actions. `parts` holds the views of each batch."""
        views = self._joined(parts)
        inputs, actions = self.network.turn(views)
        visits, recency = self.network.beside(views)
        costs = self._joined([teacher.action_costs() for teacher in self.teachers])
        prices = costs + _VISIT_COST * visits + _RECENCY_COST * recency
        regrets = prices - prices.amin(1, keepdim=True)
        return _Situation(inputs=inputs, actions=actions, regrets=regrets.gather(1, actions))

    def _choose(self) -> NDArray[np.int64]:
        """Remember examples from the present situation, and draw an action for each environment."""
        inputs, actions, regrets = self.situation
        # There are two halves on one thread too, since sums can round differently in a batch of another size.
        logits_in_play = torch.no_grad()(self._logits)
        halves = run_together([partial(logits_in_play, half) for half in inputs.chunk(2)], self.threads)
        own_logits = torch.cat(halves).masked_fill(regrets.isinf(), -torch.inf)
        self._remember(inputs, regrets, doubts=1 - own_logits.softmax(1).amax(1))

        is_led = self._uniform(len(inputs), 1) > self.model.num_timesteps / (_LED * self.total)
        logits = torch.where(is_led, -regrets / _TEMPERATURE, own_logits)
        chances = (_SHARPNESS * logits).softmax(1)
        drawn = chances.multinomial(1, generator=self.random)
        return actions.gather(1, drawn)[:, 0].cpu().numpy()

    def _logits(self, inputs: Tensor) -> Tensor:
        torch.set_num_threads(1)  # each thread has this setting for itself
        logits: Tensor = self.network.actor(self.network.hidden(inputs))
        return logits

    def _walk(self, chosen: NDArray[np.int64], scores: list[Score]) -> None:
        """Take the actions, add to the scores, and assess the next situation. None of this reads the weights."""
        views = []
        for batch, part in zip(self.batches, np.split(chosen, self.splits), strict=True):
            view, *_, info = batch.step(part)
            views.append(view)
            if "final_info" in info:
                final = info["final_info"]
                ended = info["_final_info"]
                scores += map(score, final["is_success"][ended], final["distance"][ended], final["optimal_cost"][ended])
        self.situation = self._assess(views)

    def _remember(self, inputs: Tensor, regrets: Tensor, doubts: Tensor) -> None:
        """Keep mainly the examples that the network is unsure of: a junction teaches more than a corridor."""
        is_kept = self._uniform(len(doubts)) < _KEPT_IF_SURE + _KEPT_A_DOUBT * doubts
        count = int(is_kept.sum())
        places = torch.arange(self.gathered, self.gathered + count, device=doubts.device) % self.room
        self.inputs[places] = inputs[is_kept].half()
        self.regrets[places] = regrets[is_kept]
        self.gathered += count
        # Updates wait until there are enough examples, since the first few would only be learned by heart.
        if self.gathered > self.room / 12:
            self.owed += _USES * count

    def _fit(self) -> None:
        """Update the network as often as the new examples call for."""
        optimizer = self.model.policy.optimizer
        done = self.model.num_timesteps / self.total
        # The rate rises over the first twentieth of the training, and falls to 0 over the last two thirds.
        learning_rate = _LEARNING_RATE * min(20 * done, 1, 1.5 * (1 - done))
        while self.owed > 0:
            self.owed -= _BATCH
            drawn = (self._uniform(_BATCH) * min(self.gathered, self.room)).long()
            inputs = self.inputs.index_select(0, drawn).float()
            regrets = self.regrets.index_select(0, drawn)
            log_chances = self._logits(inputs).masked_fill(regrets.isinf(), -1e4).log_softmax(1)
            taught_chances = (-regrets / _TEMPERATURE).softmax(1)
            cross_entropy = -(taught_chances * log_chances).sum(1)
            expected_regret = (log_chances.exp() * regrets.clamp(max=_MOST_REGRET)).sum(1)
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.zero_grad()
            (cross_entropy + expected_regret).mean().backward()  # type: ignore[no-untyped-call]
            optimizer.step()

    def _joined(self, parts: list[NDArray[np.floating]]) -> Tensor:
        return torch.as_tensor(np.concatenate(parts), dtype=torch.float32, device=self.model.device)

    def _uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.random, device=self.model.device)
