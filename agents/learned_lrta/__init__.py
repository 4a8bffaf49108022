"""Learned LRTA*: our own agent, which is unpublished. It is LSS-LRTA* with a learned choice of where to go.

Until it first reaches the goal, it runs LSS-LRTA*'s lookahead and learning before every move, and takes one step
towards the frontier cell with the lowest score. Ties go to the cell generated first. A score is a weighted sum of
`Features`. Each has two weights, one for an agent that is advancing and one for an agent that is lost, and the longer
it has come no nearer to the goal, the more the second counts.

It follows a plain LSS-LRTA* plan instead where the goal is the best node, from a cell that it has already left by
score `MOST_SCORED_STEPS` times, and for good once it has reached the goal.

That makes it complete whatever the weights. A finite map allows only finitely many scored steps, over all trials,
whether or not they are cut off. The scores never enter h, which only LSS-LRTA*'s learning changes, so h stays
admissible and consistent. After the last scored step the agent is therefore LSS-LRTA* with such an h, which reaches
the goal and converges on an optimal path. A trial with a scored step is never quiet.

A move takes at most `lookahead` expansions and as many updates. The definitions do not count choosing among the
frontier as work, so it has two counters of its own: the cells `scored`, and the cells `probed` beyond them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.learned_lrta.weights import BUNDLED, WeightsSource, load_weights
from agentsearch_gym.agents.search.belief import is_known_wall, is_unseen
from agentsearch_gym.agents.search.heuristic_agent import EstimateSource
from agentsearch_gym.agents.search.plan import drop_plan
from agentsearch_gym.envs.provenance import UNKNOWN_MAPS, TrainingMaps
from agentsearch_gym.jit import record_type, unsigned
from agentsearch_gym.problems.generators.workshop import FAMILIES

MOST_SCORED_STEPS = 16  # the most that may be taken from one cell
HALF_LOST = 50  # the moves without coming nearer to the goal at which a feature's two weights count alike
RAY = 12  # the length, in cells, of the ray that is cast beyond a frontier cell
TURN_RATE, COURSE_RATE, DRIFT_RATE = 0.25, 0.04, 0.005


class Features(NamedTuple):
    """What is known of a frontier cell. Each value lies from −1 to 1.

    u is the unit vector from the agent to the cell. The ray goes on from the cell along u.
    """

    excess: float  # its f, less the least f on the frontier
    rise: float  # how far its h has risen, less the rise at the agent's cell
    reach: float  # its cost from the agent
    walls: float  # the share of its moves that are known to be illegal
    visits: float  # the scored steps taken from it
    recency: float  # how lately it was expanded; 0 if never
    age: float  # how much earlier than the agent's cell it was first generated
    goalward: float  # u · the direction of the goal
    turn: float  # u · a fast moving average of the moves
    course: float  # u · a slower one
    drift: float  # u · the slowest one
    wallward: float  # u · the direction of the walls beside the expanded cells
    clear: float  # the share of the ray that lies before a known wall
    unseen: float  # 1 if the ray comes to an unknown cell before a wall
    trodden: float  # the share of the ray's cells that lookaheads have generated
    rise_ahead: float  # the most that h has risen on the ray


_MARK = record_type(
    first_h=np.int64,  # the cell's h when it was first generated
    generated_at=np.int64,  # the clock at that time, or 0 if it has not been generated
    expanded_at=np.int64,  # the clock when it was last expanded, or 0
    scored_steps=np.int64,  # the steps that the agent took from it by score
)


class Scorer(NamedTuple):
    weights: NDArray[np.float64]  # [feature, 2]: the weight while advancing, and while lost
    marks: NDArray[np.void]  # a _MARK for each cell
    headings: NDArray[np.float64]  # the (x, y) of `turn`, `course` and `drift`
    state: tk.Record


class LearnedMemory(NamedTuple):
    belief: tk.Belief
    h: tk.Heuristic
    search: tk.Lookahead
    plan: tk.Plan
    tally: tk.Record
    scorer: Scorer


@tk.kernel
def squash(value: float, half: float) -> float:
    """Map any number into (−1, 1), with `half` going to ½."""
    return value / (abs(value) + half)


@tk.kernel
def direction(grid: tk.Lattice, view: tk.View, cell: int) -> tuple[float, float]:
    """Return the unit vector from the agent to another cell."""
    x, y = tk.position_of(grid, cell)
    dx, dy = float(x) - view.x, float(y) - view.y
    length = math.sqrt(dx * dx + dy * dy)
    return dx / length, dy / length


@tk.kernel
def rise_of(memory: LearnedMemory, cell: int) -> int:
    """Return how far a cell's h has risen since the cell was first generated."""
    return int(tk.h_value(memory.h, cell) - memory.scorer.marks[unsigned(cell)].first_h)


@tk.kernel
def cast_ray(memory: LearnedMemory, cell: int, ux: float, uy: float) -> tuple[float, float, float, float]:
    """Return the last four features. The ray reads only the belief, and stops at the first unknown cell."""
    belief, grid = memory.belief, memory.belief.grid
    x, y = tk.position_of(grid, cell)
    clear = trodden = rise = 0
    unseen = False
    while clear < RAY and not unseen:
        at_x, at_y = x + 0.5 + (clear + 1) * ux, y + 0.5 + (clear + 1) * uy
        if not (0 <= at_x < grid.width and 0 <= at_y < grid.height):
            break
        at = tk.cell_at(grid, int(at_x), int(at_y))
        if is_known_wall(belief, at):
            break
        unseen = is_unseen(belief, at)
        clear += 1
        if memory.scorer.marks[at].generated_at:
            trodden += 1
            rise = max(rise, rise_of(memory, at))
    probed = clear if unseen else clear + 1  # the wall that stopped the ray was probed too
    memory.tally.probed += min(probed, RAY)
    rise_ahead = squash(rise / grid.straight, 4)
    if unseen:
        return 1.0, 1.0, trodden / RAY, rise_ahead
    return clear / RAY, 0.0, trodden / RAY, rise_ahead


@tk.kernel
def find_walls(search: tk.Lookahead, belief: tk.Belief) -> tuple[float, float]:
    """Sum the interior's illegal moves into a vector that points to the walls, and is shorter than 1."""
    x = y = 0.0
    for node in tk.all_nodes(search):
        if not tk.in_frontier(search, node):
            illegal = belief.grid.moves - tk.possible_moves(belief, tk.cell_of(search, node))
            for move in tk.each_move(illegal):
                x, y = x + tk.DX[move], y + tk.DY[move]
    scale = math.sqrt(x * x + y * y) + 3
    return x / scale, y / scale


@tk.kernel
def features_of(memory: LearnedMemory, view: tk.View, node: int, least_f: int, walls: tuple[float, float]) -> Features:
    belief, h, search, grid = memory.belief, memory.h, memory.search, memory.belief.grid
    marks, headings, state = memory.scorer.marks, memory.scorer.headings, memory.scorer.state
    cell = tk.cell_of(search, node)
    local = tk.local_of(search, node)
    ux, uy = direction(grid, view, cell)
    goal_x, goal_y = direction(grid, view, h.target)
    clear, unseen, trodden, rise_ahead = cast_ray(memory, cell, ux, uy)
    mark = marks[cell]
    recency = 1 - squash(state.clock - mark.expanded_at, 100) if mark.expanded_at else 0.0
    return Features(
        excess=squash((local + tk.h_value(h, cell) - least_f) / grid.straight, 2),
        rise=squash((rise_of(memory, cell) - rise_of(memory, view.cell)) / grid.straight, 4),
        reach=squash(local / grid.straight, 4),
        walls=1 - tk.count_moves(tk.possible_moves(belief, cell)) / tk.count_moves(grid.moves),
        visits=squash(mark.scored_steps, 1),
        recency=recency,
        age=squash(marks[view.cell].generated_at - mark.generated_at, 30),
        goalward=ux * goal_x + uy * goal_y,
        turn=ux * headings[0, 0] + uy * headings[0, 1],
        course=ux * headings[1, 0] + uy * headings[1, 1],
        drift=ux * headings[2, 0] + uy * headings[2, 1],
        wallward=ux * walls[0] + uy * walls[1],
        clear=clear,
        unseen=unseen,
        trodden=trodden,
        rise_ahead=rise_ahead,
    )


@tk.kernel
def best_scored(memory: LearnedMemory, view: tk.View, best: int) -> int:
    """Return the frontier node with the lowest score. `best` is the one with the least f."""
    search, weights, state = memory.search, memory.scorer.weights, memory.scorer.state
    least_f, _ = tk.search_order(search, memory.h, best)
    lost = squash(state.stalled, HALF_LOST)
    walls = find_walls(search, memory.belief)
    lowest = math.inf
    for node in tk.all_nodes(search):
        if tk.in_frontier(search, node):
            features = features_of(memory, view, node, least_f, walls)
            score = 0.0
            for index in range(len(features)):
                score += features[index] * ((1 - lost) * weights[index, 0] + lost * weights[index, 1])
            if score < lowest:
                best, lowest = node, score
            memory.tally.scored += 1
    return best


@tk.kernel
def mark_lookahead(scorer: Scorer, search: tk.Lookahead, h: tk.Heuristic) -> None:
    """Advance the clock, and note which cells the latest lookahead generated and expanded."""
    scorer.state.clock += 1
    for node in tk.all_nodes(search):
        mark = scorer.marks[tk.cell_of(search, node)]
        if mark.generated_at == 0:
            mark.generated_at = scorer.state.clock
            mark.first_h = tk.h_value(h, tk.cell_of(search, node))
        if not tk.in_frontier(search, node):
            mark.expanded_at = scorer.state.clock


@tk.kernel
def note_move(scorer: Scorer, grid: tk.Lattice, view: tk.View, goal: int, move: int) -> None:
    """Bring the moving averages up to date, and the count of moves since the agent was nearest to the goal."""
    state, headings = scorer.state, scorer.headings
    reached = tk.neighbour(grid, view.cell, move)
    ux, uy = direction(grid, view, reached)
    for index, rate in enumerate((TURN_RATE, COURSE_RATE, DRIFT_RATE)):
        headings[index, 0] += rate * (ux - headings[index, 0])
        headings[index, 1] += rate * (uy - headings[index, 1])
    distance = tk.open_distance(grid, reached, goal)
    state.stalled = 0 if distance < state.nearest else state.stalled + 1
    state.nearest = min(state.nearest, distance)


@tk.kernel
def act(memory: LearnedMemory, view: tk.View) -> int:
    belief, h, search, plan, scorer = memory.belief, memory.h, memory.search, memory.plan, memory.scorer
    scoring = not scorer.state.handed_over
    by_score = False
    if not tk.sense_and_check(plan, belief, view):
        best = tk.look_ahead(search, belief, h, view.cell)
        if best == tk.NO_NODE:
            return tk.NO_ROUTE
        if scoring:
            mark_lookahead(scorer, search, h)
            goal_is_best = tk.cell_of(search, best) == h.target
            by_score = not goal_is_best and scorer.marks[view.cell].scored_steps < MOST_SCORED_STEPS
        if by_score:
            best = best_scored(memory, view, best)
        tk.plan_path(plan, search, best)
        tk.learn_h(search, h)
    move = tk.next_move(plan)
    if by_score:
        scorer.marks[view.cell].scored_steps += 1
        memory.tally.changed = True
        drop_plan(plan)
    if scoring:
        note_move(scorer, belief.grid, view, h.target, move)
    return move


@tk.kernel
def review(memory: LearnedMemory, reached_goal: bool) -> bool:
    state = memory.scorer.state
    state.handed_over |= reached_goal
    state.stalled = 0
    state.nearest = tk.INFINITY
    memory.scorer.headings[:] = 0.0
    return tk.review_planner(memory, reached_goal)


class LearnedLRTAStar(tk.LookaheadAgent):
    """LSS-LRTA* whose first trial is steered by a learned score of the frontier.

    Args:
        lookahead: The most expansions for one move. The bundled weights were trained at 10.
        weights: "learned", "hand" for a rule that was not trained, a TOML file, or a dict by feature.
        heuristic: The initial h, as for LSS-LRTA*.
        heuristic_weight: What the initial h is multiplied by.
    """

    printed_name = "Learned LRTA*"
    paper = "Our own, and unpublished"
    guarantee = "Reaches a reachable goal, and converges on an optimal path."
    optimal = real_time = agent_centered = True
    counters = ("scored", "probed")
    on_surprise = tk.OnSurprise.CARRIES_ON
    act_kernel = act
    review_kernel = review

    def __init__(
        self,
        lookahead: int = 10,
        weights: WeightsSource = "learned",
        heuristic: EstimateSource = None,
        heuristic_weight: float = 1,
    ) -> None:
        super().__init__(lookahead, heuristic, heuristic_weight)
        self.weights = load_weights(weights, Features._fields)

    @property
    def training_maps(self) -> TrainingMaps:
        """The maps on which the bundled weights were chosen. For other weights or a user's h, they are unknown."""
        if not any(np.array_equal(self.weights, load_weights(name, Features._fields)) for name in BUNDLED):
            return UNKNOWN_MAPS
        families = frozenset(f"{family}-32-train" for family in FAMILIES)
        return TrainingMaps(families, is_whole=isinstance(self.heuristic, str | None))

    def new_memory(self, briefing: tk.Briefing, tally: tk.Record) -> LearnedMemory:  # type: ignore[override]
        state = tk.new_record(
            handed_over=False,
            clock=0,  # the lookaheads so far
            nearest=tk.INFINITY,  # the least open distance to the goal in this trial
            stalled=0,  # the moves since then
        )
        scorer = Scorer(weights=self.weights, marks=briefing.grid.zeros(_MARK), headings=np.zeros((3, 2)), state=state)
        plain = tk.LookaheadMemory.empty(self.lookahead, briefing, tally)
        return LearnedMemory(**plain._asdict(), scorer=scorer)
