"""What teammates share, and how each of their agents is asked for a move."""

from collections import deque
from collections.abc import Callable
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numba
import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Agent, CompiledAgent, act_on
from agentsearch_gym.core.paths import PathSearch
from agentsearch_gym.core.space import possible_moves
from agentsearch_gym.core.watch import NOT_IDLE, new_watch_state
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.lattice import open_distance
from agentsearch_gym.grid.map import GridMap, Position
from agentsearch_gym.grid.sensing import BLOCKED, View
from agentsearch_gym.grid.sightings import LASTING, NO_COSTS, SEEN_BLOCKED, Sightings, forget_walls, see_window
from agentsearch_gym.grid.terrain import TerrainView
from agentsearch_gym.jit import Kernel
from agentsearch_gym.navigator.reports import Turn, look_around, see_cells

WAIT = -1
_NO_CELLS = np.zeros(0, np.int64)


class Team:
    """What one `Navigator` and its teammates have in common.

    Attributes:
        is_compiled: Whether the agents' kernel is called directly, under a watch. If not, they get observations.
        now: The time, which goes up by one at each step of any unit.
        heading_for: For each goal, the latest unit that set out for it, whose h the next can share.
        lock: Lets one thread at a time work on the team.
    """

    def __init__(self, briefing: Briefing, agent: Any, prior: GridMap | None, forget_after: int | None) -> None:
        self.briefing, self.grid, self.forget_after, self.now = briefing, briefing.grid, forget_after, 0
        self._agents_class, self.is_compiled = type(agent), type(agent).act is CompiledAgent.act
        self._search, side = PathSearch.on(self.grid), 2 * (briefing.sensing_radius or 0) + 1
        self._window, self._costs = np.zeros((side, side), np.int8), np.zeros((side, side), np.uint8)
        self._reported = deque[tuple[int, NDArray[np.int64]]]()  # the walls that may expire, by their time
        self._unwatched = new_watch_state(briefing, False)  # stands in for the record of a watch
        self.__setstate__({})
        agent.begin_trial(briefing)
        agent.end_trial(reached_goal=False)
        self.sightings: Sightings = agent.briefing.sightings if self.is_compiled else briefing.new_sightings()
        if prior is not None:
            self.sightings.take_for_granted(prior)
            self.grid.as_map(self.sightings.seen_at)[prior.blocked] = LASTING
        if self.is_compiled:
            agent.carry_over(agent.briefing)  # only to load the kernels that a new goal needs
            agent.prepare(agent.briefing)
            agent.begin_trial(briefing)
            agent.watch.search, agent.watch.state.trials = self._search, 0
        self._load_kernels(agent)
        self.pass_time()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | dict.fromkeys(["heading_for", "lock", "_loaded", "_act_on"])

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.heading_for, self.lock = WeakValueDictionary[Position, Any](), Lock()
        self._loaded: dict[object, Callable[..., Any]] = {}
        self._act_on: Any = self.is_compiled and self._agents_class.bind(act_on)

    def pass_time(self) -> None:
        self.now = self.sightings.clock.now = self.now + 1

    def forget_until(self, latest: int) -> None:
        """Forget the walls that have not been reported since the time `latest`."""
        while self._reported and self._reported[0][0] <= latest:
            time, walls = self._reported.popleft()
            self._call(forget_walls, self.sightings, walls, time)

    def see_window(self, window: NDArray[np.int8], left: int, top: int, costs: NDArray[np.uint8]) -> None:
        self._call(see_window, self.sightings, window, left, top, costs)
        if self.forget_after:
            x, y = max(left, 0), max(top, 0)
            on_map = window[y - top : self.grid.height - top, x - left : self.grid.width - left]
            rows, columns = np.array((on_map == BLOCKED).nonzero(), np.int64)
            self._may_expire(self.grid.cell((x, y)) + rows * self.grid.stride + columns)

    def see_cells(self, blocked: list[int], free: list[int]) -> None:
        walls = np.array(blocked, np.int64)
        self._call(see_cells, self.sightings, walls, np.array(free, np.int64))
        if self.forget_after and blocked:
            self._may_expire(walls)

    def _may_expire(self, walls: NDArray[np.int64]) -> None:
        if self._reported and self._reported[-1][0] == self.now:  # so that the list does not grow in a paused game
            walls = np.union1d(walls, self._reported.pop()[1])
        self._reported.append((self.now, walls))

    def distance(self, one: Position, other: Position) -> float:
        """Return the distance between two cells on an empty map."""
        return open_distance(self.grid, self.grid.cell(one), self.grid.cell(other)) / self.grid.straight

    def ask(self, agent: Any, turn: Turn) -> int:
        """Return an agent's move or WAIT. It is shown its goal and its own cell as free, even if units are there."""
        view, needs_thought, is_occupied = self._look_around(agent, turn)
        if not is_occupied:
            return self._ask(agent, turn, view, needs_thought)
        sightings, (_, _, goal, last_step) = self.sightings, turn
        occupied = {cell: sightings.seen_at[cell] for cell in (goal, view.cell) if sightings.seen[cell] & SEEN_BLOCKED}
        self.see_cells([], list(occupied))
        move = self._ask(agent, turn, *self._look_around(agent, turn)[:2])
        for cell, seen_at in occupied.items():
            if seen_at > last_step:
                self.see_cells([cell], [])
                sightings.seen_at[cell] = seen_at
            if cell == goal and move != WAIT and not possible_moves(sightings, view.cell) >> move & 1:
                move = WAIT
        return move

    def _look_around(self, agent: Any, turn: Turn) -> tuple[View, bool, bool]:
        state, window = agent.watch.state if self.is_compiled else self._unwatched, self._window
        place, needs_thought, is_occupied = self._call(look_around, self.sightings, state, turn, window, self._costs)
        return View(window, *place), needs_thought, is_occupied

    def _ask(self, agent: Any, turn: Turn, view: View, needs_thought: bool) -> int:
        if not self.is_compiled:
            return self._ask_plain(agent, turn, view)
        watch = agent.watch
        watch.time_in_sight = self.now - turn[-1]
        if needs_thought:
            watch.reconsider(agent)
        while True:
            if needs_thought:  # a wall beside the unit may have been forgotten
                view = self._look_around(agent, turn)[0]
            move, taken = self._call(self._act_on, *self._question(agent, view))
            if taken >= 0:
                return int(taken) if watch.state["idle_move"] == NOT_IDLE else WAIT
            agent.deal_with(move)
            needs_thought = True

    def _question(self, agent: Any, view: View) -> tuple[object, ...]:
        """Return the arguments for `act_on`."""
        sensed = TerrainView(view, self._costs) if self.briefing.terrain else view
        return agent.memory, agent.watch.briefing.space, agent.watch.blind_lookout, sensed

    def _ask_plain(self, agent: Agent, turn: Turn, view: View) -> int:
        _, _, goal, last_step = turn
        if not view.legal and not self.sightings.doubt(self._search, view.cell, goal, self.now - last_step, 16):
            view = self._look_around(agent, turn)[0]
        if not view.legal:
            return WAIT
        places = {"position": np.array((view.x, view.y)), "goal": np.array(agent.briefing.goal)}
        costs = {"costs": self._costs.copy()} if self.briefing.terrain else {}
        move = self.briefing.movement.move_of(int(agent.act({"window": self._window.copy()} | places | costs)))
        return move if 0 <= move < 8 and view.legal >> move & 1 else WAIT

    def _call(self, kernel: Kernel[..., Any], *arguments: object) -> Any:
        """Call a kernel's code directly. Numba would work out the types at each call, which is slow."""
        return (self._loaded.get(kernel) or self._load(kernel, *arguments))(*arguments)

    def _load(self, kernel: Kernel[..., Any], *arguments: object) -> Callable[..., Any]:
        entry: Any = kernel.entry
        self._loaded[kernel] = entry if numba.config.DISABLE_JIT else entry.compile(tuple(map(numba.typeof, arguments)))
        return self._loaded[kernel]

    def _load_kernels(self, agent: Any) -> None:
        """Compile or load each kernel that a tick may need, by calls that change nothing."""
        sightings, goal, cell = self.sightings, self.briefing.goal, self.briefing.goal_cell
        self._load(look_around, sightings, self._unwatched, (0, 0, 0, 0), self._window, self._costs)
        self._load(see_window, sightings, self._window, 0, 0, NO_COSTS)
        self._load(see_cells, sightings, _NO_CELLS, _NO_CELLS)
        self._load(forget_walls, sightings, _NO_CELLS, 0)
        if self.is_compiled:
            self._load(self._act_on, *self._question(agent, View(self._window, 0, 0, 0, 0, 0, 0)))
        sightings.doubt(self._search, cell, cell, 1, 0)
        sightings.idle_move(cell, cell)
        possible_moves(sightings, cell)
        self.distance(goal, sightings.position(cell))
