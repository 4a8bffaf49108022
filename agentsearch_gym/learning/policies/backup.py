"""A policy with a search agent as its backup, so that it always arrives and converges."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Agent, CompiledAgent, Observation
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.registry import make_agent, without_brackets
from agentsearch_gym.core.space import Sensed, take_in
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.grid.sensing import FREE, View
from agentsearch_gym.grid.terrain import TerrainView
from agentsearch_gym.learning.policies.policy import Policy
from agentsearch_gym.trials.relay import Relay

POLICY_MOVES = "policy_moves"
USUAL_PATIENCE = 1  # chosen by benchmarks/backup.py


class BackedPolicy(Relay):
    """A policy with a search agent behind it. `make_agent(policy, backup=...)` makes one.

    The policy begins a problem's first trial, and the backup is shown all that it sees. Once the policy has made
    `patience` moves in a row that showed no new free cell, the backup takes over, and it plays the later trials too.
    So the pair arrives and converges wherever the backup would. On a graph, and where the whole map is in view, a
    cell is new when it is first stood on. The counter `policy_moves` says how far the policy got.

    Args:
        policy: An agent that makes no claim to converge.
        backup: A compiled agent that converges, as `make_agent` takes it. One that is already made is copied.
        patience: How many such moves the policy may make in a row.
    """

    def __init__(self, policy: Agent, backup: object, patience: int = USUAL_PATIENCE) -> None:
        if policy.converges:
            raise InputError(f"{_name_of(policy)} converges by itself, and only a policy takes a backup")
        self.policy = policy
        self.backup = _checked_backup(backup)
        self.patience = whole_number("patience", patience)

        # Other agents declare these two for their class, but here they depend on the arguments.
        self.spaces = tuple(each for each in policy.spaces if each in self.backup.spaces)  # type: ignore[misc]
        self.counters = tuple(dict.fromkeys([POLICY_MOVES, *policy.counters, *self.backup.counters]))  # type: ignore[misc]
        if not self.spaces:
            raise InputError(f"{_name_of(self.backup)} cannot be its backup: it plays in no {policy.spaces[0]} world")
        self.optimal = self.backup.optimal
        self.real_time = _joint_claim(policy.real_time, self.backup.real_time)
        self.agent_centered = _joint_claim(policy.agent_centered, self.backup.agent_centered)
        self.keeps_count_of = (*policy.keeps_count_of, *self.backup.keeps_count_of)
        # A backup that keeps count has really done no work in a trial that the policy finishes alone.
        self._has_counted = bool(self.backup.keeps_count_of)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.policy!r}, backup={self.backup!r}, patience={self.patience})"

    def apart(self) -> Self:
        """Return a pair to play the next problems with. See `Policy.apart`."""
        policy = self.policy.apart() if isinstance(self.policy, Policy) else self.policy
        return self if policy is self.policy else type(self)(policy, self.backup, self.patience)

    # Problems and trials.

    def check_space(self, kind: str) -> None:
        self.policy.check_space(kind)
        self.backup.check_space(kind)

    def pace(self, work_per_move: int | None) -> None:
        self.policy.pace(work_per_move)
        self.backup.pace(work_per_move)

    def prepare(self, briefing: BaseBriefing) -> None:
        self.policy.get_ready(briefing)
        self.backup.setup_seconds = 0.0
        self.backup.take_on_with(briefing, None if briefing.known_map else briefing.new_sightings())
        self._begin_problem(briefing)

    def carry_over(self, briefing: BaseBriefing) -> None:
        """The backup keeps what it would keep alone, and the policy begins the new problem."""
        self.backup.setup_seconds = 0.0
        self.backup.get_ready(briefing, keep=True)
        self._begin_problem(briefing)

    def _begin_problem(self, briefing: BaseBriefing) -> None:
        self.setup_seconds = self.backup.setup_seconds
        self._discoveries = Discoveries(briefing)
        self._moves_without_news = 0
        self._has_played = False
        self.is_leading = True

    def begin_trial(self, briefing: BaseBriefing, keep: bool = False) -> None:
        super().begin_trial(briefing, keep)
        self._is_first_trial = not self._has_played
        if self._has_played and self.is_leading:  # The policy finished the first trial alone.
            self._begin_backup(self.briefing)
        elif self._has_played:  # The backup's start may still be where it took over.
            self.backup.begin_trial(self.briefing, keep=True)
        elif keep:
            self.policy.begin_trial(self.briefing, keep=True)
        else:
            self.policy.begin_trial(self.briefing)  # A user's override may have no parameter `keep`.

    def review(self, reached_goal: bool) -> bool:
        walking = self.policy if self.is_leading else self.backup
        walking.end_trial(reached_goal)
        self._has_played |= reached_goal
        self.update_tally()
        return not self._is_first_trial and self.backup.converged

    # Moves.

    def lead(self, observation: Observation) -> int | None:
        sensed = self.briefing.read(observation)
        self._has_played = True
        self._show_backup(sensed)
        if self.is_time_to_hand_over(sensed):
            self.policy.end_trial(reached_goal=False)
            self._begin_backup(self.briefing.starting_at(sensed.cell))
            return None
        action = self.policy.act(observation)
        self.tally[POLICY_MOVES] += 1
        self.update_tally()
        return action

    def is_time_to_hand_over(self, sensed: Sensed) -> bool:
        """Take in what was sensed before a move, and tell whether the policy has used up its patience."""
        if self._discoveries.add(sensed):
            self._moves_without_news = 0
        else:
            self._moves_without_news += 1
        return self._moves_without_news >= self.patience

    def _show_backup(self, sensed: Sensed) -> None:
        """A backup's belief about a grid follows its sightings. What it knows of a graph is in its space."""
        driver = self.backup.driver
        if self.backup.briefing.sightings is not None:
            driver.show(self.backup, sensed)
        elif self.briefing.known_map is None:
            take_in(driver.space, sensed)

    def _begin_backup(self, briefing: BaseBriefing) -> None:
        """Have the backup take on a problem with all that it has been shown, and begin its first trial."""
        self.is_leading = False
        self.backup.get_ready(briefing, keep=True)
        self.backup.begin_trial(briefing)

    def update_tally(self) -> None:
        """Add up the counts of those of the two that have played in this trial. A first trial is never quiet."""
        tallies = []
        if self._is_first_trial:
            tallies.append(self.policy.tally)
        if not self.is_leading:
            tallies.append(self.backup.tally)
        totals: dict[str, Any] = {"changed": self.tally["changed"] or self._is_first_trial}
        for tally in tallies:
            for name, count in zip(tally.dtype.names, tally.item(), strict=True):
                totals[name] = totals.get(name, 0) + count
        for name, total in totals.items():
            self.tally[name] = total

    # What it has learned.

    def settled_cost(self) -> float | None:
        return self.backup.settled_cost()

    def learned(self) -> dict[str, NDArray[Any]]:
        return self.backup.learned()

    def believed_map(self) -> NDArray[np.int8] | None:
        return self.backup.believed_map()

    def memory_bytes(self) -> int | None:
        """Return the sum for the two, or None if either does not know its own."""
        policys, backups = self.policy.memory_bytes(), self.backup.memory_bytes()
        return None if policys is None or backups is None else policys + backups


class Discoveries:
    """The free cells that have been seen on one problem or, where no window can show more, those stood on."""

    def __init__(self, briefing: BaseBriefing) -> None:
        senses = briefing.senses()
        has_window = bool(senses.get("sensing_radius") or senses.get("line_of_sight"))
        self._seen_free = np.zeros(briefing.extent, bool) if has_window else None
        self._stood_on: set[int] = set()

    def add(self, sensed: Sensed) -> bool:
        """Take in what was sensed, and tell whether any of it is new."""
        if self._seen_free is None:
            is_new = sensed.cell not in self._stood_on
            self._stood_on.add(sensed.cell)
            return is_new
        view = sensed.view if isinstance(sensed, TerrainView) else sensed
        assert isinstance(view, View)
        rows, columns = view.window.shape
        top, left = max(view.top, 0), max(view.left, 0)
        seen = self._seen_free[top : view.top + rows, left : view.left + columns]
        on_map = view.window[top - view.top :, left - view.left :][: seen.shape[0], : seen.shape[1]]
        before = np.count_nonzero(seen)
        seen |= on_map == FREE
        return bool(np.count_nonzero(seen) > before)


def _checked_backup(given: object) -> CompiledAgent[Any]:
    try:
        if isinstance(given, Agent):
            backup = deepcopy(given)
        else:
            backup = make_agent(without_brackets(given) if isinstance(given, str) else given)
    except InputError as error:
        raise InputError(f"its backup: {error}") from None
    if not backup.converges:
        raise InputError(f"{_name_of(backup)} cannot be a backup, since it never converges; try sector-lrta or flrta")
    if not isinstance(backup, CompiledAgent):
        raise InputError(f"{_name_of(backup)} cannot be a backup, since it is not compiled; try sector-lrta or flrta")
    return backup


def _name_of(agent: Agent) -> str:
    return agent.printed_name or type(agent).__name__


def _joint_claim(policys: bool | None, backups: bool | None) -> bool | None:
    """A claim holds of the pair if both make it, and fails if either denies it. Otherwise it is not stated."""
    if policys is False or backups is False:
        return False
    return True if policys and backups else None
