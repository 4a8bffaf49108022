"""`neural`: the bundled network of `agentsearch train`, played without PyTorch.

`neural.npz` holds the tensors of a `BeliefNetwork` under their own names, and `neural.json` its training record.
benchmarks/bundle.py writes both. `logits_of` repeats that network's `forward`, and a test holds the two together.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.envs import episodes, provenance
from agentsearch_gym.envs.aids.belief_view import LAYERS, ROUTE, SCALES, VECTORS, VISITS
from agentsearch_gym.envs.aids.features import FeatureSettings
from agentsearch_gym.jit import kernel
from agentsearch_gym.learning.policies.policy import Policy
from agentsearch_gym.learning.policies.senses import check_senses, features_for

Floats: TypeAlias = NDArray[np.float32]
Tensors: TypeAlias = Mapping[str, Floats]  # but for the tables `order`, `actions` and `neighbours`, which hold indices


class NeuralPolicy(Policy):
    """The default network of `agentsearch train`, bundled. It needs no PyTorch.

    It takes its likeliest legal move. It plays only with the senses of its training: a sensing radius of 5, eight
    moves, and no line of sight. A problem's moves are the same in any batch.

    Attributes:
        record: How it was trained: the command's `arguments`, the learning `curve`, the `maps` and the `system`.
    """

    printed_name = "Neural"
    files = Path(__file__).with_suffix("")  # the path of its two files, without their suffixes

    def __init__(self) -> None:
        self.record = json.loads(self.files.with_suffix(".json").read_text(encoding="utf-8"))
        self._tensors = load_tensors(self.files)
        maps = self.record["maps"]
        self.training_maps = provenance.TrainingMaps(
            families=frozenset(maps["families"]), maps=maps["maps"], is_whole=maps["is_whole"]
        )

    def begin_problems(self, briefings: Sequence[BaseBriefing]) -> FeatureSettings:
        check_senses("neural", self.record["features"], briefings[0].senses())
        return features_for(briefings, belief=True, radius=self.record["features"]["radius"])

    def choose(self, inputs: Floats, masks: episodes.Flags, rows: episodes.Rows, fresh: bool) -> NDArray[np.intp]:
        legal_logits = np.where(masks, logits_of(inputs, self._tensors), -np.inf)
        return np.asarray(legal_logits.argmax(axis=1))


@cache
def load_tensors(files: Path) -> Tensors:
    """Read the network. Each matrix of weights is indexed [input, output], which is PyTorch's transposed."""
    with np.load(files.with_suffix(".npz")) as stored:
        return dict(stored)


def logits_of(views: Floats, tensors: Tensors) -> Floats:
    """Return the network's logit for each of the world's actions, from a batch of beliefs."""

    def linear(name: str, inputs: Floats) -> Floats:
        outputs = np.empty((len(inputs), len(tensors[f"{name}.bias"])), np.float32)
        _linear(inputs, tensors[f"{name}.weight"], tensors[f"{name}.bias"], outputs)
        return outputs

    def normalised(name: str, state: Floats) -> Floats:
        centred: Floats = state - state.mean(axis=1, keepdims=True)
        spread: Floats = np.sqrt((centred * centred).mean(axis=1, keepdims=True) + 1e-5)
        return centred / spread * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    inputs, actions = _turned(views, tensors)
    state = linear("first", inputs)
    # In a residual block, layer 0 normalises, 1 is linear, 2 is a ReLU and 3 is linear.
    blocks = [name.removesuffix(".3.bias") for name in tensors if name.endswith(".3.bias")]
    for block in blocks:
        inner = linear(f"{block}.1", normalised(f"{block}.0", state))
        state += linear(f"{block}.3", np.maximum(inner, 0))
    logits = linear("actor", np.maximum(normalised("last.0", state), 0))
    return np.take_along_axis(logits, actions.argsort(axis=1), axis=1)


def _turned(views: Floats, tensors: Tensors) -> tuple[Floats, episodes.Ints]:
    """Do as `BeliefNetwork.turn`, but leave the mean in. The first bias allows for it, so most inputs stay 0."""
    planes = views[:, : -2 * VECTORS].reshape(len(views), len(SCALES) * len(LAYERS), -1)
    east, south = views[:, -2 * VECTORS], views[:, 1 - 2 * VECTORS]
    symmetries = (east < 0) + 2 * (south < 0) + 4 * (abs(south) > abs(east))
    order, actions, neighbours = (np.asarray(tensors[name], np.int64) for name in ("order", "actions", "neighbours"))
    rows = np.arange(len(views))[:, None]
    turned = views[rows, order[symmetries]] * tensors["gains"][symmetries]

    beside = neighbours[actions[symmetries]]
    visits = _counts(planes[rows, VISITS, beside])
    visits_here = _counts(planes[:, VISITS, planes.shape[2] // 2, None])
    differences = np.where(visits > 0, (visits - visits_here).clip(-3, 3) + 1, 0)
    route = planes[rows, ROUTE, beside]
    best_route = np.maximum(route.max(axis=1, keepdims=True), 1e-9)
    ranks = 2 * (route / best_route) ** 8
    return np.concatenate([turned, differences, ranks], axis=1), actions[symmetries]


def _counts(visits: Floats) -> Floats:
    """Turn values of the finest layer of visits, c / (c + 2), back into the counts c."""
    return 2 * visits / (1 - visits)


@kernel
def _linear(inputs: Floats, weights: Floats, bias: Floats, outputs: Floats) -> None:
    """Apply a layer, skipping the inputs that are 0.

    NumPy's own product would start threads that compete with a study's workers, and round differently in each batch.
    """
    for row in range(len(inputs)):
        sums = outputs[row]
        for output in range(len(sums)):
            sums[output] = bias[output]
        for index in range(len(weights)):
            value = inputs[row, index]
            if value != 0:
                for output in range(len(sums)):
                    sums[output] += value * weights[index, output]
