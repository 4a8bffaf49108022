"""The network that `agentsearch train` fits to the belief, as a policy for MaskablePPO."""

from itertools import product
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from agentsearch_gym.envs.aids.belief_view import LAYERS, RECENCY, ROUTE, SCALES, UNKNOWN, VECTORS, VISITS
from agentsearch_gym.envs.aids.features import FeatureSettings
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.moves import DX, DY

_REACH = ((5, 5, 3, 4, 4), (5, 5, 4, 0, 2), (3, 3, 3, 0, 0))
"""By scale and layer: how many blocks the network reads each way, or 0 for none. Saved policies depend on this."""


class BeliefPolicy(MaskableActorCriticPolicy):
    """A `BeliefNetwork` as a Stable-Baselines3 policy. Saved policies name this class, so it must keep its path.

    Args:
        *arguments: Those of `MaskableActorCriticPolicy`.
        width: The size of the network's hidden state.
        blocks: The number of its residual blocks.
        draws: Whether it is to draw its actions when it plays as an agent, and not take the likeliest.
        **others: The keyword arguments of `MaskableActorCriticPolicy`.
    """

    mlp_extractor: "BeliefNetwork"  # type: ignore[assignment]

    def __init__(self, *arguments: Any, width: int, blocks: int, draws: bool = False, **others: Any) -> None:
        self.width, self.blocks, self.draws = width, blocks, draws
        others["ortho_init"] = False
        super().__init__(*arguments, **others)
        self.action_net = nn.Identity()

    def _build_mlp_extractor(self) -> None:
        features = FeatureSettings.of_space(self.observation_space)
        if features is None or not features.belief or features.image:
            raise InputError("BeliefPolicy needs the flat observation of with_aids(env, belief=True)")
        self.mlp_extractor = BeliefNetwork(features, self.width, self.blocks)


class BeliefNetwork(nn.Module):
    """A residual perceptron on the view, turned so that the goal lies between east and south-east.

    The grid's eight symmetries thus need no learning, and cost no arithmetic.
    """

    order: Tensor  # [symmetry, input]: where in the view each input is
    gains: Tensor  # [symmetry, input]: what each input is multiplied by
    actions: Tensor  # [symmetry, action of the turned view]: the world's action
    neighbours: Tensor  # [action]: the place in a plane that each action leads to
    mean: Tensor  # the mean of the inputs at the start of training

    def __init__(self, features: FeatureSettings, width: int, blocks: int) -> None:
        super().__init__()
        self._side = side = 2 * features.radius + 1
        steps = list(zip(DX.tolist(), DY.tolist(), strict=True))[:: 8 // features.connectivity]
        order, gains = zip(*(zip(*_inputs(features, symmetry), strict=True) for symmetry in range(8)), strict=True)
        actions = [[steps.index(_turned_back(*step, symmetry)) for step in steps] for symmetry in range(8)]
        neighbours = [side * side // 2 + dy * side + dx for dx, dy in steps]
        for name, table in {"order": order, "gains": gains, "actions": actions, "neighbours": neighbours}.items():
            self.register_buffer(name, torch.tensor(table), persistent=False)
        self.register_buffer("mean", torch.zeros(len(order[0]) + 2 * len(steps)))
        self.latent_dim_pi, self.latent_dim_vf = len(steps), 64
        self.first = nn.Linear(len(self.mean), width)
        inner = 2 * width // 3
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, inner), nn.ReLU(), nn.Linear(inner, width))
            for _ in range(blocks)
        )
        self.last = nn.Sequential(nn.LayerNorm(width), nn.ReLU())
        self.actor = nn.Linear(width, len(steps))
        self.critic = nn.Sequential(nn.Linear(width, self.latent_dim_vf), nn.ReLU())

    def beside(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """Return for each action the visits to the cell that it leads to, and their recency."""
        plane = self._side**2
        return _counts(views[:, VISITS * plane + self.neighbours]), views[:, RECENCY * plane + self.neighbours]

    def turn(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """Return the network's inputs for the turned views, and the world's action for each action in a turned view."""
        plane = self._side**2
        east, south = views[:, -2 * VECTORS], views[:, 1 - 2 * VECTORS]
        symmetries = (east < 0) + 2 * (south < 0) + 4 * (south.abs() > east.abs())
        turned = views.gather(1, self.order[symmetries]).mul_(self.gains[symmetries])
        # High visit counts look alike in the view, so each neighbour's is also given relative to the agent's cell's.
        visits, here = self.beside(views)[0], _counts(views[:, VISITS * plane + plane // 2, None])
        differences, actions = ((visits - here).clamp(-3, 3) + 1) * (visits > 0), self.actions[symmetries]
        route = views[:, ROUTE * plane + self.neighbours]
        ranks = 2 * (route / route.amax(1, keepdim=True).clamp(min=1e-9)) ** 8  # likewise for the route
        return torch.cat([turned, differences.gather(1, actions), ranks.gather(1, actions)], 1).sub_(self.mean), actions

    def hidden(self, inputs: Tensor) -> Tensor:
        state = self.first(inputs)
        for block in self.blocks:
            state = state + block(state)
        hidden: Tensor = self.last(state)
        return hidden

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits, and the critic's last layer. Imitation leaves the critic untrained, so it is cut off."""
        inputs, actions = self.turn(views)
        hidden = self.hidden(inputs)
        logits = self.actor(hidden)
        return logits.scatter(1, actions, logits), self.critic(hidden.detach())

    def forward_actor(self, views: Tensor) -> Tensor:
        return self.forward(views)[0]

    def forward_critic(self, views: Tensor) -> Tensor:
        return self.forward(views)[1]


def _counts(visits: Tensor) -> Tensor:
    """Turn values of the finest layer of visits, c / (c + 2), back into the counts c."""
    return 2 * visits / (1 - visits)


def _turned_back(x: int, y: int, symmetry: int) -> tuple[int, int]:
    """Turn a vector of the turned view into the world's. A symmetry's bits flip x, flip y and swap the axes."""
    if symmetry & 4:
        x, y = y, x
    return -x if symmetry & 1 else x, -y if symmetry & 2 else y


def _inputs(features: FeatureSettings, symmetry: int) -> list[tuple[int, float]]:
    """List each input's place in the view, and its gain. Near blocks weigh more, so that they are learned first."""
    radius, side, inputs = features.radius, 2 * features.radius + 1, []
    sees_all_nearby = not features.line_of_sight and (features.sensing_radius or radius) >= radius
    for plane, (scale, layer) in enumerate(product(range(len(SCALES)), range(len(LAYERS)))):
        reach = min(_REACH[scale][layer], radius)
        if reach and not (sees_all_nearby and (scale, layer) == (0, UNKNOWN)):
            for y, x in product(range(-reach, reach + 1), repeat=2):
                dx, dy = _turned_back(x, y, symmetry)
                gain = (1 + (scale == 0)) * (1 + (layer in (VISITS, ROUTE))) / float(np.sqrt(max(abs(x), abs(y), 1)))
                inputs.append(((plane * side + radius + dy) * side + radius + dx, gain))
    first = len(SCALES) * len(LAYERS) * side * side
    for vector, axis in product(range(VECTORS), ((1, 0), (0, 1))):
        dx, dy = _turned_back(*axis, symmetry)
        inputs.append((first + 2 * vector + abs(dy), 2.0 * (dx + dy)))
    return inputs
