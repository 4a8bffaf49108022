"""A Stable-Baselines3 model, played as an agent. PyTorch is imported only when one is loaded."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import ArrayLike

from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.space import ALL_SPACES, GRAPH, GRID, TERRAIN
from agentsearch_gym.envs.aids.features import FeatureSettings
from agentsearch_gym.envs.episodes import Flags, Rows
from agentsearch_gym.errors import InputError, true_or_false, whole_number
from agentsearch_gym.learning.extra import needing_the_learn_extra
from agentsearch_gym.learning.policies.policy import Policy

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm


class SavedPolicy(Policy):
    """A Stable-Baselines3 model, recurrent or not, as an agent.

    **Where it may play.** A model trained through `with_aids` carries its observation settings, even when plain
    `model.save` stores it. It is refused under another sensing radius, line of sight or connectivity, but the map's
    size and the diagonal cost may differ. A model of the plain `Dict` observation is checked by its shapes, and on a
    graph by its number of actions. So is one trained under Gymnasium's `FlattenObservation`, which is shown the same
    flat values as in its training. Any other, such as one trained under `VecNormalize`, is refused: wrap it in a
    function that makes its input. That includes a flattened window that could be either the whole map or the cells
    round the agent, as with radius 5 on 11×11 maps.

    **What is loaded.** Stable-Baselines3 pickles a model's settings, so its own `load` runs whatever code a file
    holds. This class takes the weights, the spaces and the plain settings, and builds the network from installed
    classes. Without `trust`, it treats the parts of a file as follows:

    - It loads the stock policies of PPO, A2C, DQN, MaskablePPO, RecurrentPPO, QRDQN and TRPO, and any from
      `agentsearch train`. In `policy_kwargs` it loads numbers, text, lists, dicts, a `torch.nn` activation class and a
      stock features extractor.
    - It leaves unread the optimizer, schedules, buffers and all else that only training needs.
    - It refuses, and names the setting: a policy class, extractor, activation or space of the author's own; a lambda
      or a `partial`; and anything but weights in `policy.pth`.

    Args:
        path: The file that `model.save` or `agentsearch train` wrote, or the model itself.
        deterministic: Whether to take the likeliest action, or else draw one. By default it takes the likeliest,
            unless its training found drawing better.
        seed: Decides the drawn actions.
        trust: Unpickle the parts that would be refused. Give it only for a file that you would run as a script.
        unscaled: Vouch that it was trained on observations as they are. A model that was given another environment,
            and has not learned there, may no longer show that, and is refused without this.
    """

    spaces: ClassVar[tuple[str, ...]] = ALL_SPACES  # each instance narrows this to where it was trained

    def __init__(
        self,
        path: "str | os.PathLike[str] | BaseAlgorithm",
        deterministic: bool | None = None,
        seed: int = 0,
        trust: bool = False,
        unscaled: bool = False,
    ) -> None:
        with needing_the_learn_extra():
            from agentsearch_gym.learning.policies.models import load_model

        self._model = load_model(path, true_or_false("trust", trust))
        if self._model.may_be_scaled and not true_or_false("unscaled", unscaled):
            raise InputError(
                f"{self._model.name} was given another environment after its training, and no longer shows whether "
                "VecNormalize scaled its observations. If so, wrap it in a function that makes its input; "
                "if not, give unscaled=true"
            )
        self.spaces = (GRAPH,) if self._model.is_for_graphs else (GRID, TERRAIN)  # type: ignore[misc]
        if deterministic is None:
            deterministic = not self._model.draws
        self.deterministic = true_or_false("deterministic", deterministic)
        self.seed = whole_number("seed", seed, 0)
        self.repeated_trials = self._model.repeated_trials
        self.training_maps = self._model.training_maps

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._model.name!r}, deterministic={self.deterministic})"

    def begin_problems(self, briefings: Sequence[BaseBriefing]) -> FeatureSettings | None:
        for briefing in briefings:
            self._model.check(briefing)
        seed = None if self.deterministic else briefings[0].seed_from(self.seed)
        self._player = self._model.new_player(len(briefings), seed)
        return self._model.features

    def choose(self, inputs: Any, masks: Flags, rows: Rows, fresh: bool) -> ArrayLike:
        if masks.shape[1] != self._model.actions:
            raise InputError(
                f"{self._model.name} was trained on a graph with up to {self._model.actions} edges at a node, "
                f"and cannot play on one with up to {masks.shape[1]}"
            )
        return self._player.predict(self._model.as_trained_on(inputs), masks, rows, fresh)
