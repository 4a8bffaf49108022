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
        self.width = width
        self.blocks = blocks
        self.draws = draws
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
        self._side = 2 * features.radius + 1
        tables = _tables(features)
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)
        actions = features.connectivity
        # Beside the turned view, `turn` gives two inputs for each action.
        self.register_buffer("mean", torch.zeros(tables["order"].shape[1] + 2 * actions))
        self.latent_dim_pi = actions
        self.latent_dim_vf = 64
        self.first = nn.Linear(len(self.mean), width)
        inner = 2 * width // 3
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, inner), nn.ReLU(), nn.Linear(inner, width))
            for _ in range(blocks)
        )
        self.last = nn.Sequential(nn.LayerNorm(width), nn.ReLU())
        self.actor = nn.Linear(width, actions)
        self.critic = nn.Sequential(nn.Linear(width, self.latent_dim_vf), nn.ReLU())

    def beside(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """Return for each action the visits to the cell that it leads to, and their recency."""
        plane = self._side**2
        visits = _counts(views[:, VISITS * plane + self.neighbours])
        recency = views[:, RECENCY * plane + self.neighbours]
        return visits, recency

    def turn(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """Return the network's inputs for the turned views, and the world's action for each action in a turned view."""
        plane = self._side**2
        east, south = views[:, -2 * VECTORS], views[:, 1 - 2 * VECTORS]
        symmetries = (east < 0) + 2 * (south < 0) + 4 * (south.abs() > east.abs())
        turned = views.gather(1, self.order[symmetries]).mul_(self.gains[symmetries])
        actions = self.actions[symmetries]

        # High visit counts look alike in the view, so each neighbour's is also given relative to the agent's cell's.
        visits, _ = self.beside(views)
        visits_here = _counts(views[:, VISITS * plane + plane // 2, None])
        differences = torch.where(visits > 0, (visits - visits_here).clamp(-3, 3) + 1, 0)
        # The neighbours' values for the route look alike too, so each is also given relative to the best of them.
        route = views[:, ROUTE * plane + self.neighbours]
        best_route = route.amax(1, keepdim=True).clamp(min=1e-9)
        ranks = 2 * (route / best_route) ** 8

        inputs = torch.cat([turned, differences.gather(1, actions), ranks.gather(1, actions)], 1)
        return inputs.sub_(self.mean), actions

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
    if symmetry & 1:
        x = -x
    if symmetry & 2:
        y = -y
    return x, y


def _tables(features: FeatureSettings) -> dict[str, Tensor]:
    """Work out the tables that `BeliefNetwork` turns a view with. Its attributes say what each holds."""
    side = 2 * features.radius + 1
    stride = 8 // features.connectivity  # four actions stand for every second move
    steps = list(zip(DX[::stride].tolist(), DY[::stride].tolist(), strict=True))
    order = []
    gains = []
    actions = []
    for symmetry in range(8):
        inputs = _inputs(features, symmetry)
        order.append([place for place, _ in inputs])
        gains.append([gain for _, gain in inputs])
        actions.append([steps.index(_turned_back(dx, dy, symmetry)) for dx, dy in steps])
    centre = side * side // 2
    return {
        "order": torch.tensor(order),
        "gains": torch.tensor(gains),
        "actions": torch.tensor(actions),
        "neighbours": torch.tensor([centre + dy * side + dx for dx, dy in steps]),
    }


def _gain(level: int, layer: int, blocks_away: int) -> float:
    """Weigh a block's input. Near blocks, the finest scale, visits and the route weigh more, and are learned first."""
    weight = 1
    if level == 0:
        weight *= 2
    if layer in (VISITS, ROUTE):
        weight *= 2
    return weight / float(np.sqrt(max(blocks_away, 1)))


def _inputs(features: FeatureSettings, symmetry: int) -> list[tuple[int, float]]:
    """List each input's place in the view, and its gain."""
    radius = features.radius
    side = 2 * radius + 1
    senses_that_far = features.sensing_radius is None or features.sensing_radius >= radius
    sees_all_nearby = senses_that_far and not features.line_of_sight
    inputs = []
    for plane, (level, layer) in enumerate(product(range(len(SCALES)), range(len(LAYERS)))):
        reach = min(_REACH[level][layer], radius)
        is_always_blank = sees_all_nearby and level == 0 and layer == UNKNOWN
        if reach == 0 or is_always_blank:
            continue
        for y, x in product(range(-reach, reach + 1), repeat=2):
            dx, dy = _turned_back(x, y, symmetry)
            place = (plane * side + radius + dy) * side + radius + dx
            inputs.append((place, _gain(level, layer, blocks_away=max(abs(x), abs(y)))))
    first = len(SCALES) * len(LAYERS) * side * side
    for vector, axis in product(range(VECTORS), ((1, 0), (0, 1))):
        dx, dy = _turned_back(*axis, symmetry)  # the axis of the world that this one is, and its sign
        inputs.append((first + 2 * vector + abs(dy), 2.0 * (dx + dy)))
    return inputs
