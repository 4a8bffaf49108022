"""Policies as agents. A policy makes no claim to converge, and may choose for many problems at once."""

import inspect
import os
import pickle
import threading
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike

from agentsearch_gym.core.agent import Agent, Observation
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.space import ALL_SPACES, GRAPH, GRID, TERRAIN
from agentsearch_gym.envs.base import ILLEGAL_ACTION
from agentsearch_gym.envs.episodes import ONE_ROW, Flags, Ints, Rows
from agentsearch_gym.envs.provenance import UNKNOWN_MAPS
from agentsearch_gym.errors import InputError, InputWarning, true_or_false, whole_number
from agentsearch_gym.learning.aids.features import Features, FeatureSettings
from agentsearch_gym.learning.aids.rules import new_encoder
from agentsearch_gym.learning.aids.wrappers import batch_of_one
from agentsearch_gym.learning.policies.text import as_text, quoted

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

_registering = threading.Lock()  # cloudpickle's list of modules is global
WORK = ("expansions", "generated", "updates")
INVALID_REPLIES = "invalid_replies"  # the counter of a function that is shown text


class Policy(Agent):
    """An agent that can play a batch of problems at once, trial by trial. Alone, it plays a batch of one.

    A subclass writes `begin_problems` and `choose`. A policy makes no claim to converge. It plays `max_trials` trials,
    or 10, and gets a step limit if the environment has none.

    Attributes:
        batched: Whether it may be given more than one problem at a time.
        repeated_trials: Whether it was made for episodes of several trials. It then gets the observations or the
            features of such episodes, and keeps its state and its visit counts between the trials of a problem.
            Asking `features_for` for those features sets it too.
        training_maps: What it was trained on, so that a report can tell which problems were not new to it.
        work: What the latest `choose` reported through `count_work`, indexed [row, counter], or None.
    """

    converges = False
    batched = True
    repeated_trials = False
    training_maps = UNKNOWN_MAPS
    work: Ints | None = None

    @abstractmethod
    def begin_problems(self, briefings: Sequence[BaseBriefing]) -> FeatureSettings | None:
        """Forget everything, and get ready for a batch of problems.

        Args:
            briefings: One for each problem. All have the same rules and senses. Refuse those that do not suit
                the policy with an `InputError`.

        Returns:
            The features that `choose` wants, from `features_for`, or None for the observations as they are.
        """

    @abstractmethod
    def choose(self, inputs: Any, masks: Flags, rows: Rows, fresh: bool) -> ArrayLike:
        """Choose an action for each of the problems that are still being played.

        Args:
            inputs: Their features, or their observations as a dict of arrays.
            masks: Their legal actions, indexed [row, action].
            rows: Their numbers among the briefings that `begin_problems` got.
            fresh: Whether to clear a recurrent state. It is true on the first move of each trial, or only of the
                first trial under `repeated_trials`.

        Returns:
            An action for each of the rows.
        """

    def count_work(self, expansions: ArrayLike = 0, generated: ArrayLike = 0, updates: ArrayLike = 0) -> None:
        """Within `choose`, add to the work of this move, for the tables that compare a policy with search.

        Each count is one number for all the rows, or one for each.

        Args:
            expansions: Nodes expanded, or their equal.
            generated: Nodes generated.
            updates: Values updated.
        """
        work = np.zeros((self._choosing_for, len(WORK)), np.int64) if self.work is None else self.work
        for column, given in enumerate(map(np.asarray, (expansions, generated, updates))):
            if given.dtype.kind not in "iu" or given.shape not in ((), (len(work),)) or given.min() < 0:
                raise InputError(f"{WORK[column]} must be a count, or one for each of {len(work)} rows")
            work[:, column] += given.astype(np.int64)
        self.work = work

    def apart(self) -> Self:
        """Return a policy to play the next problems with, such that their play does not affect later problems."""
        return self

    def memory_bytes(self) -> int | None:
        """Return None, for unknown, since what a policy learns may lie in tensors, in modules or in a batch's pool.

        A subclass may say. Its answer is recorded only where it plays one problem at a time.
        """
        return None

    def check_space(self, kind: str) -> None:
        """Refuse terrain unless `spaces` names it, but let a policy for plain grids try a graph.

        Code for plain grids would silently ignore the costs of terrain, whereas on a graph it fails at once.
        """
        if kind == TERRAIN or set(self.spaces) != {GRID}:
            super().check_space(kind)

    def information(self) -> tuple[str, str]:
        """Return two phrases for the report, what it sees and what it keeps, once it has been prepared."""
        if self._encoder is None:
            return self._in_view, "only what its own code does"
        features = self._encoder.settings
        side = 2 * features.radius + 1
        if features.belief:
            return f"{side}×{side} blocks of its map, at three scales", "a map of all that it senses, and its routes"
        visits = f"its visits, {'across trials' if self.repeated_trials else 'within a trial'}"
        return f"{side}×{side} cells of the present window", f"{visits}; no map" if features.visits else "no map"

    def prepare_batch(self, briefings: Sequence[BaseBriefing]) -> None:
        """Do for a batch of problems what `prepare` does for one."""
        vars(self).pop("briefing", None)  # so that the next problem that it plays alone is a new one
        if features := self.begin_problems(briefings):
            self.repeated_trials = self.repeated_trials or features.repeated_trials
            features = features._replace(repeated_trials=bool(self.repeated_trials))
        self._encoder = new_encoder(features, len(briefings), changing=briefings[0].changing) if features else None
        self._everyone, self._in_view = np.arange(len(briefings)), briefings[0].in_view
        self._has_moved = self._is_new_trial = self._arrived = False
        self._shapes = np.array([briefing.extent for briefing in briefings])

    def begin_batch_trial(self, arrived: Flags) -> None:
        """Begin a trial of every problem. `arrived` marks those whose last trial reached the goal."""
        self._is_new_trial = True
        if self._encoder:
            self._encoder.begin_trial(self._everyone, arrived)

    def act_on_batch(self, observations: Observation, masks: Flags, rows: Rows) -> Ints:
        """Work out the rows' inputs, call `choose`, and check the actions that it returns."""
        if self.repeated_trials:
            observations = {**observations, "new_trial": np.full((len(rows), 1), self._is_new_trial, np.int8)}
        inputs: Observation | Features = observations
        if self._encoder:
            if self._encoder.settings.can_see_padding:
                observations = FeatureSettings.without_padding(observations, self._shapes[rows])
            self._encoder.take_in(observations, rows)
            inputs = self._encoder.view(rows)
        fresh = not self._has_moved or (self._is_new_trial and not self.repeated_trials)
        self.work, self._choosing_for = None, len(rows)
        chosen = self.choose(inputs, masks, rows, fresh)
        self._has_moved, self._is_new_trial = True, False
        return self._as_actions(chosen, masks)

    def _as_actions(self, chosen: ArrayLike, masks: Flags) -> Ints:
        actions = np.asarray(chosen)
        highest, is_one_each = masks.shape[1] - 1, actions.dtype.kind in "iu" and actions.size == len(masks)
        if not (is_one_each and 0 <= actions.min() <= actions.max() <= highest):
            given = " ".join(repr(chosen).split())
            raise InputError(f"a policy must give each observation an action from 0 to {highest}, not {given:.80}")
        return actions.astype(np.int64).reshape(-1)

    def prepare(self, briefing: BaseBriefing) -> None:
        self.prepare_batch([briefing])

    def begin_trial(self, briefing: BaseBriefing, keep: bool = False) -> None:
        super().begin_trial(briefing, keep)
        self.begin_batch_trial(np.array([self._arrived]))

    def end_trial(self, reached_goal: bool) -> None:
        super().end_trial(reached_goal)
        self._arrived = bool(reached_goal)

    def act(self, observation: Observation) -> int:
        self._require_trial()
        if not (isinstance(observation, dict) and observation.keys() >= self.briefing.observation_keys):
            raise InputError("an agent needs the environment's own observation; a policy works out its features itself")
        if self._encoder:  # features would misread other values, or another goal, so check for those
            self.briefing.read(observation)
        masks = self.briefing.legal_actions(observation)[None]
        action = int(self.act_on_batch(batch_of_one(observation), masks, ONE_ROW)[0])
        if self.work is not None:
            for name, count in zip(WORK, self.work[0], strict=True):
                self.tally[name] += count
        return action


class FunctionPolicy(Policy):
    """Any function from an observation to an action, as an agent.

    The function also gets each of these that it has a parameter for:

    | Parameter | Value |
    |---|---|
    | `action_mask` | True for each legal action |
    | `new_problem` | True on the first move of a problem, when the function should clear its state |
    | `new_trial` | True on the first move of each trial |
    | `rows` | With `batched=True`, the numbers of the problems that are still being played |

    If it takes no `new_problem`, then `evaluate`, studies and `run_batch_trials` play each problem, or each batch,
    with a fresh copy of it. The copy includes its closure, the variables that it uses from its own module, and a
    callable object's attributes. So its state lasts through a problem's trials and no further, your own variables are
    left as they were, and a random generator of its own starts each problem alike. State in a class or in other
    modules is not copied. A function that cannot be copied, such as one that holds a lock, is refused until it takes
    `new_problem`. `run_trials` calls the function itself, and makes no copy.

    Args:
        function: The policy. On a graph it gets the observation as it is.
        features: Give it the features of `with_aids` in place of the environment's own observation.
        radius: How far those features reach, as for `with_aids`.
        visits: Whether they include visit counts.
        batched: It takes a batch of observations and returns an action for each, so evaluation is far faster.
        repeated_trials: It was written for episodes of several trials, so its input includes `new_trial`.
        terrain: It was written for terrain, and plays only there. Its input then has the costs.
        belief: Give it the belief of `with_aids` as its features.
        image: Give it that belief as an image.
        text: Give it the observation as text, in any space, and take the name of a move back. Any other reply is
            played as an illegal move, and counted in `invalid_replies`.

    Attributes:
        notify: Is given a message about the first invalid reply. By default it warns.
    """

    def __init__(
        self,
        function: Callable[..., ArrayLike],
        /,
        features: bool = False,
        radius: int | None = None,
        visits: bool = True,
        batched: bool = False,
        repeated_trials: bool = False,
        terrain: bool = False,
        belief: bool = False,
        image: bool = False,
        text: bool = False,
    ) -> None:
        self.text = true_or_false("text", text)
        spaces = (TERRAIN,) if true_or_false("terrain", terrain) else ALL_SPACES if text else (GRID,)
        vars(self).update(spaces=spaces, counters=(INVALID_REPLIES,) if text else ())
        self.function = function
        belief, image = true_or_false("belief", belief), true_or_false("image", image)
        self._aids = {"radius": radius, "visits": visits, "belief": belief, "image": image}
        self.features = true_or_false("features", features) or belief or image
        self.batched = true_or_false("batched", batched)
        self.repeated_trials = true_or_false("repeated_trials", repeated_trials)
        self._parameters = list(inspect.signature(function).parameters)[1:]
        if text and (self.features or batched):
            raise InputError("text=True shows one observation at a time, so it takes no features, belief or batched")
        self.notify: Callable[[str], object] = partial(warnings.warn, category=InputWarning)
        self._quoted: set[str] = set()  # the copies that `apart` makes share this, so that only one gives notice

    def apart(self) -> Self:
        """A function that is not told when a problem begins would carry its state over, so a copy of it plays."""
        if "new_problem" in self._parameters:
            return self
        policy = copy(self)
        policy.function = copy_with_state(self.function)
        return policy

    def begin_problems(self, briefings: Sequence[BaseBriefing]) -> FeatureSettings | None:
        return features_for(briefings, **self._aids) if self.features else None

    def choose(self, inputs: Any, masks: Flags, rows: Rows, fresh: bool) -> ArrayLike:
        if not self.batched:
            inputs, masks = inputs[0] if self.features else {key: inputs[key][0] for key in inputs}, masks[0]
        if self.text:
            inputs, self._names = as_text(inputs, masks, self.briefing)
        told = {"action_mask": masks, "new_problem": not self._has_moved, "new_trial": self._is_new_trial, "rows": rows}
        return self.function(inputs, **{name: told[name] for name in self._parameters if name in told})

    def _as_actions(self, chosen: ArrayLike, masks: Flags) -> Ints:
        if not self.text:
            return super()._as_actions(chosen, masks)
        if isinstance(chosen, str) and (name := chosen.strip().upper()) in self._names:
            return np.array([self._names.index(name)])
        self.tally[INVALID_REPLIES] += 1
        if not self._quoted:
            self._quoted.add(reply := quoted(chosen))
            self.notify(f"the reply {reply} names no move. Such replies are illegal moves, counted as invalid_replies")
        return np.array([ILLEGAL_ACTION])


class SavedPolicy(Policy):
    """A Stable-Baselines3 model, recurrent or not, as an agent.

    **Where it may play.** A model trained through `with_aids` carries its observation settings, even when plain
    `model.save` stores it. It is refused under another sensing radius, line of sight or connectivity, but the map's
    size and the diagonal cost may differ. A model of the plain `Dict` observation is checked by its shapes, and on a
    graph by its number of actions. Any other, such as one trained under `VecNormalize`, is refused: wrap it in a
    function that makes its input.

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
        deterministic = not self._model.draws if deterministic is None else deterministic
        self.deterministic, self.seed = true_or_false("deterministic", deterministic), whole_number("seed", seed, 0)
        self.repeated_trials, self.training_maps = self._model.repeated_trials, self._model.training_maps

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._model.name!r}, deterministic={self.deterministic})"

    def begin_problems(self, briefings: Sequence[BaseBriefing]) -> FeatureSettings | None:
        from agentsearch_gym.learning.policies.models import Player

        for briefing in briefings:
            if senses := briefing.senses():
                self._model.check(senses, briefing.extent)
        seed = None if self.deterministic else briefings[0].seed_from(self.seed)
        self._player = Player(self._model.policy, len(briefings), seed)
        return self._model.features

    def choose(self, inputs: Any, masks: Flags, rows: Rows, fresh: bool) -> ArrayLike:
        if masks.shape[1] != self._model.actions:
            raise InputError(
                f"{self._model.name} was trained on a graph with up to {self._model.actions} edges at a node, "
                f"and cannot play on one with up to {masks.shape[1]}"
            )
        return self._player.predict(inputs, masks, rows, fresh)


def check_senses(name: str, trained: Mapping[str, object], senses: Mapping[str, object]) -> None:
    """Refuse to let a network play with other senses than those of its training."""
    if differing := [key for key in trained if key in senses and trained[key] != senses[key]]:
        then, now = (", ".join(f"{key}={each[key]}" for key in differing) for each in (trained, senses))
        raise InputError(f"{name} was trained with {then}, and cannot play with {now}")


def copy_with_state(function: Callable[..., ArrayLike]) -> Callable[..., ArrayLike]:
    """Copy a function or a callable object, with its closure and what it uses of its own module's variables."""
    inner = function.func if isinstance(function, partial) else function
    module = inspect.getmodule(inner) if inspect.isfunction(inner) else None
    try:
        with _registering, ExitStack() as stack:
            if module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            copied: Callable[..., ArrayLike] = pickle.loads(cloudpickle.dumps(function))
    except Exception as error:  # pickling runs the code of whatever the function refers to
        raise InputError(
            f"the policy cannot be copied ({error}), so any state of its own would pass from one problem to the next; "
            "give it a parameter `new_problem`, and clear its state when that is true"
        ) from None
    return copied


@contextmanager
def needing_the_learn_extra() -> Iterator[None]:
    """Turn a failed import into a message that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: pip install 'agentsearch-gym[learn]'") from None


def features_for(briefings: Sequence[BaseBriefing], **aids: Any) -> FeatureSettings:
    """Describe the features that a `Policy` wants, for its `begin_problems` to return.

    Args:
        briefings: Those that `begin_problems` got. They must be of a grid.
        **aids: `radius`, `visits`, `belief` and `image`, as for `with_aids`; and `repeated_trials`, which a policy
            whose attribute of that name is true need not give.

    Returns:
        The settings of the features that `with_aids` gives with these arguments.
    """
    if not (senses := briefings[0].senses()):
        raise InputError("features and the belief are for grids; on a graph, a policy takes the observation as it is")
    return FeatureSettings.checked(**(senses | aids))
