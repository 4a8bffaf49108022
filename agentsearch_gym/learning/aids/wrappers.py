"""`with_aids`: the learning aids, round a single environment or a vector one.

The spec of a wrapped environment names `LearningAids`, and datasets store such specs, so that class keeps its path.
"""

from typing import Any, SupportsFloat, overload

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from agentsearch_gym.core.agent import Observation
from agentsearch_gym.envs.aids.features import Features
from agentsearch_gym.envs.aids.rules import Aids
from agentsearch_gym.envs.aids.vector_wrapper import VectorLearningAids, batch_of_one
from agentsearch_gym.envs.base import Info
from agentsearch_gym.envs.episodes import ONE_ROW, Flags, Ints
from agentsearch_gym.envs.provenance import note_steps


@overload
def with_aids(env: gym.Env[Observation, int], **aids: float | None) -> "LearningAids": ...
@overload
def with_aids(env: VectorEnv[Observation, Ints, Any], **aids: float | None) -> "VectorLearningAids": ...
def with_aids(env: Any, **aids: float | None) -> "LearningAids | VectorLearningAids":
    """Give an environment features for a network, a shaped reward and `action_masks()`.

    `info["distance"]` and every other reported cost stay as they were.

    **The window's features** are the default. With side = 2 × radius + 1, they are, in this order:

    | Values | Meaning | Present |
    |---|---|---|
    | side² | 1 for a wall | always |
    | side² | 1 for a cell in sight | with line of sight |
    | side² | c / (c + 2) for a cell stood on c times in this trial | unless `visits=False` |
    | side² | The same for the episode's earlier trials | likewise, with repeated trials |
    | side² | log(cost) / log(255) | on terrain |
    | 2 | The unit vector towards the goal | always |
    | 2 | The offset to the goal over radius + 1, clipped to ±1 | always |
    | 1 | 1 on the first observation of a trial | with repeated trials |

    **The belief** is the agent's own map, built from its observations with no search. It has three scales, whose
    blocks are s = 1, 3 and 9 cells a side and are fixed to the map. Each scale shows `radius` blocks each way from the
    agent's own, in five layers. The planes come first, indexed [scale, layer, y, x]:

    | Layer | Value for a block |
    |---|---|
    | Walls | The share of its cells seen to be blocked |
    | Unknown | The share never seen |
    | Visits | c / (c + 2s), after c visits in this trial |
    | Recency | 8s / (8s + d), where d has been walked since the last of those visits; 0 if there was none |
    | Route | 6s / (6s + d), with d as below; 0 if no earlier trial that arrived passed through it |

    For the route, d is how much further such trials walked from this block than from the best block in view.
    Nine (x, y) pairs follow the planes: the unit vector to the goal; the offset to the goal at each scale, clipped to
    the view; the last move, and moving averages of the moves at rates 0.25 and 0.03; and the agent's place in its
    block at the two coarse scales. As an image, each plane is a `uint8` channel, enlarged to at least 36 pixels for a
    stock `CnnPolicy`, and a last channel repeats the pairs.

    The belief is kept while the problem stays the same, and is dropped by a new problem or a seed. On a single fixed
    problem it is therefore kept for good. Under doors or `changing`, each cell is as it was last seen.
    What only a trial's last observation showed is not kept, since an agent's `act` never gets that one.
    An episode of several trials always begins with an empty belief. With
    `sensing_radius=None` it holds the whole map from the first move, at 18 bytes a cell. Otherwise its memory grows
    with what has been seen, and an observation takes the same time on any map. It holds no costs, so it refuses
    terrain.

    **The reward** is

        scale × (−cost + shaping × (d − discount × d') − revisit_penalty) + goal_bonus

    where d and d' are the distances to the goal on an empty map, before and after the move. Shaping leaves the optimal
    policy unchanged if `discount` is the learner's own. The penalty does change it, so judge a policy by distance.

    | Aid | Default | Meaning |
    |---|---|---|
    | `radius` | The sensing radius, or 5 where all is sensed | How far the features reach; at most the sensing radius |
    | `visits` | True | Whether the window's features include visit counts |
    | `belief` | False | Show the belief. Its `radius` is 5 by default, and may be 2 to 64 whatever is sensed |
    | `image` | False | Give the belief as an image |
    | `scale` | 0.05 | Multiplies all of the reward but the bonus |
    | `shaping`, `discount` | 1, 1 | Weigh the progress towards the goal |
    | `revisit_penalty` | 2 | Is paid on a cell already stood on in this trial |
    | `goal_bonus` | 1 | Is earned at the goal |
    | `threads` | The batch's | The most threads that work out the features, which are the same for any number |

    Args:
        env: A single or a vector environment on a grid, whose observation no other wrapper has changed.
        **aids: Any of those in the table above.

    Returns:
        The wrapped environment.
    """
    return VectorLearningAids(env, **aids) if isinstance(env, VectorEnv) else LearningAids(env, **aids)


class LearningAids(gym.Wrapper[Any, int, Any, int], gym.utils.RecordConstructorArgs):
    """The wrapper that `with_aids` puts round a single environment.

    Attributes:
        sensed: The latest observation, as it was before it became features.
    """

    def __init__(self, env: gym.Env[Observation, int], **aids: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, **aids)
        gym.Wrapper.__init__(self, env)
        self.aids = Aids(env, env.observation_space, 1, **aids)
        self.observation_space = self.aids.space
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Features, Info]:
        self.sensed, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self.aids.forget(ONE_ROW)
        self.aids.begin(batch_of_one(self.sensed), ONE_ROW)
        return self.aids.encoder.view(ONE_ROW)[0], info

    def step(self, action: int) -> tuple[Features, SupportsFloat, bool, bool, Info]:
        self.sensed, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        note_steps(self.aids.space, self._steps)
        arrived = np.array([terminated or info.get("trial_solved", False)])
        rewards = self.aids.follow(batch_of_one(self.sensed), ONE_ROW, np.array([reward], float), arrived)
        return self.aids.encoder.view(ONE_ROW)[0], float(rewards[0]), terminated, truncated, info

    def action_masks(self) -> Flags:
        """Mark the legal actions."""
        return np.asarray(self.env.get_wrapper_attr("action_masks")())
