"""Policies as agents. A policy makes no claim to converge, and may choose for many problems at once."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from agentsearch_gym.core.agent import Agent, Observation
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.space import GRID, TERRAIN
from agentsearch_gym.envs.aids.features import Features, FeatureSettings
from agentsearch_gym.envs.aids.rules import Encoder, new_encoder
from agentsearch_gym.envs.aids.vector_wrapper import batch_of_one
from agentsearch_gym.envs.episodes import ONE_ROW, Flags, Ints, Rows
from agentsearch_gym.envs.provenance import UNKNOWN_MAPS
from agentsearch_gym.errors import InputError

WORK = ("expansions", "generated", "updates")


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
        work = self.work
        if work is None:
            work = np.zeros((self._choosing_for, len(WORK)), np.int64)
        for column, given in enumerate((expansions, generated, updates)):
            counts = np.asarray(given)
            are_whole = counts.dtype.kind in "iu"
            fits_the_rows = counts.shape in ((), (len(work),))
            if not (are_whole and fits_the_rows and counts.min() >= 0):
                raise InputError(f"{WORK[column]} must be a count, or one for each of {len(work)} rows")
            work[:, column] += counts.astype(np.int64)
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
        sees = f"{side}×{side} cells of the present window"
        if not features.visits:
            return sees, "no map"
        if self.repeated_trials:
            return sees, "its visits, across trials; no map"
        return sees, "its visits, within a trial; no map"

    def prepare_batch(self, briefings: Sequence[BaseBriefing]) -> None:
        """Do for a batch of problems what `prepare` does for one."""
        self.forget_problem()  # the one that it last played alone
        features = self.begin_problems(briefings)
        self._encoder: Encoder | None = None
        if features:
            self.repeated_trials = self.repeated_trials or features.repeated_trials
            features = features._replace(repeated_trials=bool(self.repeated_trials))
            self._encoder = new_encoder(features, len(briefings), changing=briefings[0].changing)
        self._everyone = np.arange(len(briefings))
        self._shapes = np.array([briefing.extent for briefing in briefings])
        self._in_view = briefings[0].in_view
        self._has_moved = False  # on these problems
        self._is_new_trial = False  # true from the start of a trial until its first move
        self._arrived = False  # in its latest trial, when it plays alone

    def begin_batch_trial(self, arrived: Flags) -> None:
        """Begin a trial of every problem. `arrived` marks those whose last trial reached the goal."""
        self._is_new_trial = True
        if self._encoder:
            self._encoder.begin_trial(self._everyone, arrived)

    def act_on_batch(self, observations: Observation, masks: Flags, rows: Rows) -> Ints:
        """Work out the rows' inputs, call `choose`, and check the actions that it returns."""
        inputs = self._inputs_from(observations, rows)
        forgets_between_trials = not self.repeated_trials
        fresh = not self._has_moved or (self._is_new_trial and forgets_between_trials)
        self.work = None
        self._choosing_for = len(rows)
        chosen = self.choose(inputs, masks, rows, fresh)
        self._has_moved = True
        self._is_new_trial = False
        return self._as_actions(chosen, masks)

    def _inputs_from(self, observations: Observation, rows: Rows) -> Observation | Features:
        """Take in the rows' observations, and return what `choose` is to be shown."""
        if self.repeated_trials:
            observations = {**observations, "new_trial": np.full((len(rows), 1), self._is_new_trial, np.int8)}
        if self._encoder is None:
            return observations
        if self._encoder.settings.can_see_padding:
            observations = FeatureSettings.without_padding(observations, self._shapes[rows])
        self._encoder.take_in(observations, rows)
        return self._encoder.view(rows)

    def _as_actions(self, chosen: ArrayLike, masks: Flags) -> Ints:
        """Check what `choose` returned, and return it as an action for each row."""
        actions = np.asarray(chosen)
        highest = masks.shape[1] - 1
        is_one_each = actions.dtype.kind in "iu" and actions.size == len(masks)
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
