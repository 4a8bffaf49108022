"""What an agent is: `Agent` for plain Python, and `CompiledAgent` for rules written as kernels."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from threading import get_ident
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.briefing import AnySightings, BaseBriefing
from agentsearch_gym.core.briefing import Observation as Observation
from agentsearch_gym.core.driver import Driver
from agentsearch_gym.core.driver.turns import NEEDS_ROOM as NEEDS_ROOM
from agentsearch_gym.core.driver.turns import NO_ROUTE as NO_ROUTE
from agentsearch_gym.core.driver.turns import Memory as Memory
from agentsearch_gym.core.driver.turns import bound_to
from agentsearch_gym.core.occupancy import occupied_bytes
from agentsearch_gym.core.pickling import OneVersionOnly
from agentsearch_gym.core.reprs import repr_by_parameters
from agentsearch_gym.core.space import GRID
from agentsearch_gym.core.tally import clear_tally, new_tally
from agentsearch_gym.core.watch import OnSurprise
from agentsearch_gym.errors import InputError, InputWarning
from agentsearch_gym.jit import Kernel, Record, kernel

_users: dict[int, int] = {}  # maps the id of an agent or an environment to the thread that is using it


@contextmanager
def sole_use(thing: object) -> Iterator[None]:
    """Refuse other threads the use of an agent or an environment. Kernels release the GIL and check no indices."""
    outermost = _users.get(id(thing)) != get_ident()
    if _users.setdefault(id(thing), get_ident()) != get_ident():
        raise _in_use(thing)
    try:
        yield
    finally:
        if outermost:
            del _users[id(thing)]


def _in_use(thing: object) -> InputError:
    return InputError(f"this {type(thing).__name__} is in use by another thread; give each thread one of its own")


class Agent(OneVersionOnly, ABC):
    """An agent in plain Python. Write `prepare` and `act`, and set `self.tally.changed` whenever it learns.

    Attributes:
        briefing: The problem that its memory is about.
        tally: This trial's counters. `expansions`, `generated` and `updates` count work; an agent that counts none,
            or only the first, gets no work or game time in the results. `learned` sums the rises in h, and
            `g_updates` counts the changes to g.
        converged: Whether it claimed convergence at the end of its latest trial.
        setup_seconds: Time spent by the latest `prepare` on work that serves many problems, such as building a
            hierarchy. It is reported apart from the search.
    """

    printed_name: ClassVar[str] = ""
    """The algorithm's name as papers print it, for figures."""
    paper: ClassVar[str] = ""
    """The paper that the algorithm comes from."""
    guarantee: ClassVar[str] = ""
    """What the algorithm promises, as `agentsearch agents` lists it."""
    optimal = False
    """Whether it claims to walk an optimal path once it has converged."""
    converges: ClassVar[bool] = True
    """Whether it ever claims to have converged. If not, it plays a fixed number of trials under a step limit."""
    real_time: bool | None = None
    """Whether its work for one move has a bound that does not depend on the map. None if it does not say."""
    agent_centered: bool | None = None
    """Whether it thinks only about cells within a bounded distance of itself."""
    counters: ClassVar[tuple[str, ...]] = ()
    """The names of counters of its own. Each is a number in `tally`, and reaches the results."""
    keeps_count_of: tuple[str, ...] = ()
    """Which of "learned" and "g_updates" it counts in `tally`. Any other has no figure while it stays at 0."""
    spaces: ClassVar[tuple[str, ...]] = (GRID,)
    """Which of "grid", "terrain" and "graph" it serves. A subclass with rules of its own must say so again."""
    on_surprise: ClassVar[OnSurprise] = OnSurprise.BEGINS_ANEW
    """What a compiled agent needs when the world changes. The default is right for every agent."""

    briefing: Any
    tally: Record
    converged = False
    setup_seconds = 0.0
    _has_counted = False  # whether it has ever counted work; if so, a run with no work really took none
    _in_trial = False
    _thread = 0  # the thread that began the latest trial
    _ousted: frozenset[int] = frozenset()  # the threads whose trials another thread has broken off

    def __init__(self) -> None:
        """An agent's parameters are those of its constructor. It need not call this one."""

    def __repr__(self) -> str:
        return repr_by_parameters(self)

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        has_rules_of_its_own = vars(cls).keys() & {"act", "act_kernel", "prepare", "new_memory"}
        if has_rules_of_its_own:  # what its parent claims may then be untrue of it
            for claim in {"spaces", "real_time", "agent_centered", "printed_name", "on_surprise"} - vars(cls).keys():
                setattr(cls, claim, getattr(Agent, claim))

    @abstractmethod
    def prepare(self, briefing: Any) -> None:
        """Set up an empty memory for a new problem."""

    def carry_over(self, briefing: Any) -> None:
        """Under `keep=True`, keep what still holds for another start or goal on the same map. By default nothing."""
        if self.converges:
            warnings.warn(f"{type(self).__name__} has no `carry_over`, so it keeps nothing", InputWarning, stacklevel=2)
        self.prepare(briefing)

    @abstractmethod
    def act(self, observation: Observation) -> int:
        """Learn from the observation and return an action."""

    def review(self, reached_goal: bool) -> bool:
        """Tell, at the end of a trial, whether it has converged: by default, if it arrived and changed nothing."""
        return reached_goal and not self.tally.changed

    def pace(self, work_per_move: int | None) -> None:
        """Learn, before a run begins, how much work a move may take without waiting. By default this is ignored."""

    def settled_cost(self) -> float | None:
        """Once converged, return the cost of its later trials, if they differ from the last one that it walked."""
        return None

    def learned(self) -> dict[str, NDArray[Any]]:
        """Return what it has learned, as arrays indexed [y, x] or by node. Pictures show "h", "dead", "sectors"."""
        return {}

    def believed_map(self) -> NDArray[np.int8] | None:
        """On a grid, return what it takes each cell for, indexed [y, x]: 0 free, 1 blocked, 2 unknown. Or None."""
        return None

    def memory_bytes(self) -> int | None:
        """Return the bytes that its attributes occupy, by the rule of `occupied_bytes`, or None if that is unknown.

        Override this if that rule cannot weigh what the agent learns.
        """
        return occupied_bytes(self, [self._ousted, *self.briefing.given()])

    def begin_trial(self, briefing: BaseBriefing, keep: bool = False) -> None:
        """Call this after each `reset`. Memory is kept if the problem is the same, and dropped if not.

        Args:
            briefing: The environment's `briefing`.
            keep: On another problem of the same map, keep what still holds.
        """
        with sole_use(self):
            self._ousted -= {get_ident()}
            if self._in_trial:
                self.end_trial(reached_goal=False)
                self._ousted |= {self._thread} - {get_ident()}
            if briefing != getattr(self, "briefing", None):
                self._take_on(briefing, keep)
            clear_tally(self.tally)
            self._in_trial = True
            self._thread = get_ident()

    def get_ready(self, briefing: BaseBriefing, keep: bool = False) -> None:
        """Set up its memory ahead of a first trial, so that a world that it cannot serve is refused now.

        The memory is empty or, with `keep`, has what still holds.
        """
        with sole_use(self):
            self._take_on(briefing, keep)

    def forget_problem(self) -> None:
        """Have the next trial begin with an empty memory, even if it is on the problem that was just played."""
        vars(self).pop("briefing", None)

    def end_trial(self, reached_goal: bool) -> None:
        """Call this when a trial ends, at the goal or cut off."""
        with sole_use(self):
            self._require_trial()
            self.record_verdict(self.review(bool(reached_goal)) and reached_goal)

    def record_verdict(self, converged: bool) -> None:
        """Note the end of a trial that has been reviewed, here or in the compiled loop."""
        self.converged = bool(converged) and self.converges
        self._in_trial = False

    def check_space(self, kind: str) -> None:
        """Refuse a kind of space that it does not serve."""
        if kind not in self.spaces:
            name = self.printed_name or type(self).__name__
            raise InputError(f"{name} cannot play in a {kind} world: its `spaces` are {', '.join(self.spaces)}")

    def brief(self, briefing: BaseBriefing) -> BaseBriefing:
        """Return the briefing that `prepare` is to get."""
        return briefing

    def _take_on(self, briefing: BaseBriefing, keep: bool) -> None:
        self.check_space(briefing.kind)
        earlier = getattr(self, "briefing", None)
        self.forget_problem()  # so that an interrupted `prepare` is done again
        self.converged = False
        if keep and earlier is not None and briefing.is_same_world(earlier):
            own = self.brief(briefing.with_space_of(earlier))
            self.carry_over(own)
        else:
            self.tally = new_tally(self.counters)
            own = self.brief(replace(briefing, estimate=None))
            self.prepare(own)
        self.briefing = own

    def _require_trial(self) -> None:
        if get_ident() in self._ousted:
            raise _in_use(self)
        if not self._in_trial:
            raise InputError("no trial is under way: call agent.begin_trial(env.unwrapped.briefing) after reset")


M = TypeVar("M", bound=Memory)


@kernel
def was_quiet(memory: Memory, reached_goal: bool) -> bool:
    """The usual test of convergence: a whole trial that changed nothing."""
    return reached_goal and not memory.tally.changed


class CompiledAgent(Agent, Generic[M]):
    """An agent whose rules are kernels, so that `run_trials` can play it without Python in the loop.

    Give it `new_memory` and `act_kernel`, and `review_kernel` if there is more to do at the end of a trial
    than to test whether it was quiet.

    The toolkit's searches count their own work. If a kernel adds to `tally.expansions` directly, it must add all of the
    move's expansions, since the greater of the two counts stands.
    """

    act_kernel: ClassVar[Kernel[[Any, Any], int]]
    """Takes the memory and a view, and returns a move, or NO_ROUTE."""
    review_kernel: ClassVar[Kernel[[Any, bool], bool]] = was_quiet
    """Takes the memory and whether the goal was reached, and returns whether the agent has converged."""
    retraces_its_moves: ClassVar[bool] = False
    """Whether it is lost after a move that goes astray. The driver then walks it back to where it meant to be."""

    @abstractmethod
    def new_memory(self, briefing: Any, tally: Record) -> M:
        """Make an empty memory whose `tally` is this one."""

    @cached_property
    def memory(self) -> M:
        """What `new_memory` made for the latest problem."""
        raise InputError(f"{type(self).__name__} has no memory until its first trial")

    @cached_property
    def driver(self) -> Driver:
        """What looks after that memory as the world changes. See `core/driver`."""
        raise InputError(f"{type(self).__name__} has no driver until its first trial")

    def kept_memory(self, earlier: M, new: M) -> M:
        """Under `keep=True`, fill a new memory with what still holds: by default the belief, and a goal's h."""
        pairs = zip(earlier, new, strict=True)  # type: ignore[call-overload]
        parts = [part.kept_from(old) if hasattr(part, "kept_from") else part for old, part in pairs]
        return type(new)(*parts)

    def shared_memory(self, other: M, new: M) -> M:
        """Fill a new memory with what it can share with another that has the same sightings: h, for the same goal.

        The other is a teammate's, or its own from before a surprise. An agent with a `kept_memory` of its own may
        have an h that depends on the rest of its memory, so by default it shares nothing.
        """
        if type(self).kept_memory is not CompiledAgent.kept_memory:
            return new
        return self.kept_memory(other, new)

    def take_share_of(self, other: M) -> bool:
        """Fill its memory by `shared_memory`, and tell whether that shared anything."""
        own = self.memory
        self.memory = self.shared_memory(other, own)
        return self.memory is not own

    def believed_map(self) -> NDArray[np.int8] | None:
        return self.driver.believed_map(self)

    def memory_bytes(self) -> int | None:
        return occupied_bytes(self.memory, self.briefing.given())

    def planned_moves(self, cell: int) -> list[int]:
        """Return the moves that it means to take from the cell that its latest move leads to, for a unit's `route`.

        By default they are those of its memory's `plan`, if that is a `Plan`.
        """
        moves_from = getattr(getattr(self.memory, "plan", None), "moves_from", None)
        return [] if moves_from is None else list(moves_from(cell))

    def prepare(self, briefing: Any) -> None:
        self.memory = self.new_memory(briefing, self.tally)

    def carry_over(self, briefing: Any) -> None:
        earlier = self.memory
        self.prepare(briefing)
        self.memory = self.kept_memory(earlier, self.memory)

    def begin_trial(self, briefing: BaseBriefing, keep: bool = False) -> None:
        super().begin_trial(briefing, keep)
        self.driver.begin_trial()

    def act(self, observation: Observation) -> int:
        with sole_use(self):
            self._require_trial()
            briefing: BaseBriefing = self.briefing
            sensed = briefing.read(observation)
            if sensed.cell == briefing.goal_cell:  # there is nothing to plan, and the environment takes no move here
                return 0
            move = self.driver.next_move(self, look=partial(self.driver.show, self, sensed))
            return briefing.action_of(move)

    def review(self, reached_goal: bool) -> bool:
        """Run `review_kernel`. A trial with a surprise, or with a move that went astray, cannot show convergence."""
        return self.driver.end_trial(self, reached_goal)

    def make_room(self) -> None:
        """Replace `self.memory` by a larger one, since kernels cannot. See NEEDS_ROOM."""
        raise InputError(f"{type(self).__name__} returned NEEDS_ROOM ({NEEDS_ROOM}), but has no `make_room`")

    def take_on_with(self, briefing: BaseBriefing, sightings: AnySightings | None) -> None:
        """Take on a problem with an empty memory, whose belief follows these sightings. Others may fill them too."""
        if sightings is not briefing.sightings:
            briefing = replace(briefing, sightings=sightings)
        super()._take_on(briefing, keep=False)
        self.driver = Driver(self, self.briefing)

    def new_teammate(self) -> Self:
        """Return another agent on this problem, which shares the sightings, and h if `shared_memory` allows it."""
        mate = copy(self)
        mate._in_trial = False
        mate.prepare(self.briefing)
        mate.driver = Driver(mate, self.briefing)
        mate.driver.go_on_from(self.driver, kept_memory=False)
        mate.driver.share(mate, self, self.driver)
        return mate

    def _take_on(self, briefing: BaseBriefing, keep: bool) -> None:
        earlier: BaseBriefing | None = getattr(self, "briefing", None)
        if keep and earlier is not None and briefing.is_same_world(earlier) and self.driver.is_in_world_of(briefing):
            last_driver = self.driver
            keeps_memory = last_driver.can_keep_memory(self)
            super()._take_on(replace(briefing, sightings=earlier.sightings), keeps_memory)
            self.driver = Driver(self, self.briefing)
            self.driver.go_on_from(last_driver, keeps_memory)
        elif briefing.changing or (briefing.slippery and not briefing.known_map):
            self.take_on_with(briefing, briefing.new_sightings())
        else:
            self.take_on_with(briefing, sightings=None)

    @classmethod
    def bind(cls, template: Kernel[..., Any]) -> Kernel[..., Any]:
        """Return a copy of a kernel in which `take_turn` and `review_kernel` are this agent's."""
        return bound_to(template, cls.act_kernel, cls.review_kernel)
