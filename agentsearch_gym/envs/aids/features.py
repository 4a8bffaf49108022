"""The settings that decide what a policy's features mean, and the observations that features are made from.

There are two kinds of features: the present window (`window.py`) and the belief (`belief.py`). Both are centred on
the agent, and neither depends on the map's size. Training and evaluation use the same code, which never sees the map.
"""

import math
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Observation
from agentsearch_gym.envs.aids.belief_view import image_shape, view_size
from agentsearch_gym.errors import InputError, true_or_false, whole_number
from agentsearch_gym.grid.briefing import observed_costs
from agentsearch_gym.grid.sensing import LARGEST_RADIUS

FORMAT = 2
"""The version of the label that describes the features in a saved policy. Without the belief it is still 1."""

LABEL = "agentsearch_features"
"""The attribute of the observation space that holds the settings. Stable-Baselines3 saves it with a model."""

USUAL_RADIUS = 5  # for the belief, and where the whole map is sensed
LARGEST_BELIEF_RADIUS = 64

Features: TypeAlias = NDArray[np.float32 | np.uint8]
"""Flat features are float32, and images are uint8."""


class Sensed(NamedTuple):
    """A batch of observations, as the arrays that kernels take."""

    windows: NDArray[np.int8]
    visible: NDArray[np.int8]  # read only with line of sight
    costs: NDArray[np.uint8]  # read only on terrain
    positions: NDArray[np.int64]
    goals: NDArray[np.int64]

    def cut(self, part: slice) -> "Sensed":
        return Sensed(
            windows=self.windows[part],
            visible=self.visible[part],
            costs=self.costs[part],
            positions=self.positions[part],
            goals=self.goals[part],
        )


class FeatureSettings(NamedTuple):
    """All that decides what the features and the actions mean. `features_for` makes one.

    Attributes:
        sensing_radius: The environment's, or None where the whole map is sensed.
        line_of_sight: Whether walls hide what lies behind them.
        connectivity: The number of actions, 4 or 8.
        radius: How far the features reach from the agent, in cells or in the belief's blocks.
        visits: Whether the features include visit counts.
        repeated_trials: Whether an episode has several trials.
        terrain: Whether cells have costs.
        belief: Whether the features are the belief, and not the present window.
        image: Whether the belief is given as an image.
    """

    sensing_radius: int | None
    line_of_sight: bool
    connectivity: int
    radius: int
    visits: bool
    repeated_trials: bool = False
    terrain: bool = False
    belief: bool = False
    image: bool = False

    @classmethod
    def checked(
        cls, radius: object = None, visits: object = True, belief: object = False, image: object = False, **world: Any
    ) -> Self:
        """Make the settings from four arguments as a user gave them, and from the others as an environment has them."""
        visits = true_or_false("visits", visits)
        belief = true_or_false("belief", belief)
        image = true_or_false("image", image)
        if image and not belief:
            raise InputError("only the belief comes as an image: give belief=True as well")
        if belief and (world["terrain"] or not visits):
            raise InputError("the belief always has visits and never costs: it takes no terrain or visits=False")
        radius = _belief_radius(radius) if belief else _window_radius(radius, world["sensing_radius"])
        return cls(radius=radius, visits=visits, belief=belief, image=image, **world)

    @classmethod
    def of_space(cls, space: spaces.Space[object], name: str = "the model") -> Self | None:
        """Read the settings off a space that `space()` made, or return None for any other. `name` is for messages."""
        label = dict(getattr(space, LABEL, {}))
        if not label:
            return None
        version = label.pop("format")
        if version > FORMAT:
            raise InputError(f"{name}: its features have format {version}, and this version reads {FORMAT}: upgrade")
        return cls(**label)

    def space(self) -> spaces.Box:
        """Make the observation space, labelled with these settings."""
        space = spaces.Box(0, 255, self.shape, np.uint8) if self.image else spaces.Box(-1, 1, self.shape, np.float32)
        # The later settings are left out where they are off, so that plain features keep the label of format 1.
        later = "terrain", "belief", "image"
        settings = {name: value for name, value in self._asdict().items() if value or name not in later}
        setattr(space, LABEL, {"format": FORMAT if self.belief else 1} | settings)
        return space

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one agent's features."""
        if self.image:
            return image_shape(self.radius)
        if self.belief:
            return (view_size(self.radius),)
        planes = 1  # the walls
        if self.line_of_sight:
            planes += 1
        if self.visits:
            planes += 2 if self.repeated_trials else 1
        if self.terrain:
            planes += 1
        other_values = 5 if self.repeated_trials else 4  # two pairs for the goal, and perhaps `new_trial`
        return (planes * (2 * self.radius + 1) ** 2 + other_values,)

    @property
    def nbytes(self) -> int:
        """The memory that one agent's features take."""
        bytes_a_value = 1 if self.image else 4
        return bytes_a_value * math.prod(self.shape)

    @property
    def can_see_padding(self) -> bool:
        """Whether these features would tell the padding of a map among larger ones from the space beyond any map."""
        return self.line_of_sight and self.sensing_radius is None

    @staticmethod
    def without_padding(observations: Observation, shapes: NDArray[np.int64]) -> Observation:
        """Show the padding in a batch as walls that are out of sight, given each map's height and width."""
        _, height, width = observations["window"].shape
        is_below = np.arange(height) >= shapes[:, :1]
        is_beside = np.arange(width) >= shapes[:, 1:]
        is_padding = is_below[:, :, None] | is_beside[:, None, :]
        window = np.where(is_padding, 1, observations["window"])
        visible = np.where(is_padding, 0, observations["visible"])
        return {**observations, "window": window, "visible": visible}

    def read(self, observations: Observation, count: int) -> Sensed:
        """Check that a batch of `count` observations fits these settings, since kernels trust what they are given."""
        windows = np.ascontiguousarray(observations["window"], np.int8)
        visible = np.ascontiguousarray(observations["visible"], np.int8) if self.line_of_sight else windows
        positions = np.ascontiguousarray(observations["position"], np.int64)
        goals = np.ascontiguousarray(observations["goal"], np.int64)
        if not (windows.ndim == 3 and windows.shape == visible.shape and len(windows) == count):
            raise InputError(f"features need the environment's own window, not one of shape {windows.shape[1:]}")
        radius = self.sensing_radius
        if radius and windows.shape[1:] != (2 * radius + 1, 2 * radius + 1):
            raise InputError(f"a window of shape {windows.shape[1:]} does not fit sensing_radius={radius}")
        if "costs" in observations and not self.terrain:
            raise InputError("these features have no costs, so they do not serve terrain")
        costs = observed_costs(observations, windows.shape) if self.terrain else windows.view(np.uint8)
        return Sensed(windows=windows, visible=visible, costs=costs, positions=positions, goals=goals)


def _belief_radius(given: object) -> int:
    if given is None:
        return USUAL_RADIUS
    return whole_number("radius", given, 2, LARGEST_BELIEF_RADIUS)


def _window_radius(given: object, sensing_radius: int | None) -> int:
    if given is None:
        return sensing_radius or USUAL_RADIUS
    return whole_number("radius, which cannot exceed what is sensed,", given, 1, sensing_radius or LARGEST_RADIUS)
