"""The environment on a graph."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from agentsearch_gym.core.world import leave_footprint
from agentsearch_gym.envs.base import NO_MOVE, Observation, Picture, SearchEnv
from agentsearch_gym.envs.episodes import Flags, Ints, Reals, Records, answer_step
from agentsearch_gym.envs.settings import EpisodeSettings, check_names
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.graph.briefing import DEAREST_EDGE, GraphBriefing
from agentsearch_gym.graph.choosing import graph_problem_on
from agentsearch_gym.graph.network import Edges, Estimator, Network, estimate
from agentsearch_gym.graph.problem import GraphProblem
from agentsearch_gym.graph.world import GraphWorld, cost_of
from agentsearch_gym.jit import kernel
from agentsearch_gym.problems.generators.streets import STREETS
from agentsearch_gym.problems.graphs import GraphSource, load_graph

Shown: TypeAlias = tuple[Ints, Reals, Reals]
"""The targets, the costs and the estimates of a node's edges."""


class GraphProblems:
    """One problem on a network, or a list of them."""

    step_limit: int | None = None

    def __init__(self, network: Network, start: Hashable, goal: Hashable, scenario: Sequence[object] | None) -> None:
        if scenario is None:
            self.problems = [graph_problem_on(network, start, goal)]
        elif start is None and goal is None:
            self.problems = [_problem_of(network, each) for each in scenario]
        else:
            raise InputError("give either a scenario, or a start and a goal, not both")
        self.count = len(self.problems)
        if self.count == 1:
            self.problems[0].check_reachable()
        else:
            labels = network.components()
            for problem in self.problems:
                if labels[problem.start_node] != labels[problem.goal_node]:
                    raise problem.unreachable()

    def problem(self, key: int) -> GraphProblem:
        return self.problems[whole_number("problem", key, 0, self.count - 1)]


def _problem_of(network: Network, given: object) -> GraphProblem:
    if isinstance(given, GraphProblem):
        if given.network is not network and given.network != network:
            raise InputError(f"a scenario's problems must be on one graph, not {network} and {given.network}")
        return given
    if not isinstance(given, tuple | list | np.ndarray) or len(given) != 2:
        raise InputError(f"a problem on a graph must be a GraphProblem or a pair (start, goal), not {given!r:.60}")
    return GraphProblem(network, *given)


class GraphEnv(SearchEnv):
    """Reach a goal on a graph whose edges are learned by standing on their ends. An episode is one trial.

    ## Action space
    `Discrete(d)`, where d is the most edges that a node has. Action i takes the current node's edge i.

    ## Observation space
    A `Dict`. `node` and `goal` hold one number each; `network.id_of` gives the id for a number. `targets`, `costs` and
    `estimates` have an entry for each action: the node that the edge leads to, the edge's cost, and the first estimate
    from there to the goal. Past the node's last edge they are -1, 0 and 0.

    ## Rewards
    Minus the edge's cost. An action with no edge stays put, and costs as much as the node's dearest edge.

    ## Episode end
    Terminated at the goal, and truncated only by a step limit.

    ## Information
    `action_mask`, the `distance` walked so far, `is_success`, and when the episode ends, `optimal_cost`.

    ## Arguments
    - `graph` ("streets"), `cost`, `undirected`: as for `load_graph`.
    - `start`, `goal`: nodes' ids; by default two that lie far apart. Or `scenario`: a list of pairs of ids, or of
      `GraphProblem`s, to draw from.
    - `sensing_radius`: 1, or None to give agents the whole graph in their briefing.
    - `trials_per_problem`, `trials_per_episode`, `max_episode_steps`: as for `GridEnv`, as are the options of `reset`.
    - `render_mode`: "ansi", or "rgb_array" where the nodes have coordinates.

    ## Version history
    - v0: the first.
    """

    problem: GraphProblem
    world: GraphWorld

    def __init__(
        self,
        graph: GraphSource = None,
        start: Hashable | None = None,
        goal: Hashable | None = None,
        scenario: Sequence[GraphProblem | Sequence[Hashable]] | None = None,
        cost: str | None = None,
        undirected: bool = False,
        sensing_radius: int | None = 1,
        **others: Any,
    ) -> None:
        if others.pop("changing", False) or others.pop("slip", 0):
            raise InputError("changing and slip go with a grid; a graph stays fixed, and no move on it goes astray")
        check_names(others, ["graph", "start", "goal", "scenario", "cost", "undirected"])
        settings = EpisodeSettings(sensing_radius=sensing_radius, **others)
        radius = settings.sensing_radius
        if radius not in (1, None):
            raise InputError(f"on a graph, sensing_radius must be 1, or None (all) for the whole graph, not {radius}")
        if scenario is not None:
            if not isinstance(scenario, list | tuple | np.ndarray) or len(scenario) == 0:
                raise InputError("on a graph, a scenario must be a list of one or more pairs (start, goal)")
            if graph is None and isinstance(scenario[0], GraphProblem):
                graph = scenario[0].network
        if graph is None:
            graph = STREETS
        self.network = network = load_graph(graph, cost, undirected)
        if network.xy is None:
            self.metadata = self.metadata | {"render_modes": ["ansi"]}
            if settings.render_mode == "rgb_array":
                raise InputError(f"{network.name}: its nodes have no x and y, so the only render_mode is 'ansi'")
        problems = GraphProblems(network, start, goal, scenario)
        self._set_up_episodes(problems, settings, moves=range(network.most_edges))
        self.observation_space = _observation_space(network, settings)  # type: ignore[assignment]

    @property
    def briefing(self) -> GraphBriefing:
        """What an agent may know before its first move."""
        return GraphBriefing.of(self.problem, self.settings.sensing_radius)

    def action_masks(self) -> Flags:
        """Mark the legal actions. MaskablePPO looks for a method of this name."""
        degree = int(self.network.degrees[self.world.walker.cell])
        return np.arange(len(self.moves)) < degree

    def render(self) -> Picture | None:
        from agentsearch_gym.graph.rendering import GraphScene

        if self.render_mode is None:
            return None
        scene = GraphScene(self.problem, self.world, self.settings.sensing_radius)
        return scene.text() if self.render_mode == "ansi" else scene.frame()

    def _new_world(self) -> GraphWorld:
        return GraphWorld.of(self.network, self.problem.start_node, self.problem.goal_node)

    def _move(self, move: int) -> tuple[Observation, NDArray[np.int8], float, float, int, bool, bool]:
        world = self.world
        width = len(self.moves)
        targets = np.full(width, -1, np.int64)
        costs = np.zeros(width)
        estimates = np.zeros(width)
        shown = targets, costs, estimates
        node, reward, distance, steps, terminated, truncated = _step.entry(
            world.walkers, world.ground, world.last_trial, self.network.estimator, move, self._steps_allowed, shown
        )
        observation: Observation = {
            "costs": costs,
            "estimates": estimates,
            "goal": np.array([self.problem.goal_node], np.int64),
            "node": np.array([node], np.int64),
            "targets": targets,
        }
        if self.settings.trials_per_episode > 1:
            observation["new_trial"] = np.array([steps == 0], np.int8)
        mask = (targets >= 0).view(np.int8)
        return observation, mask, reward, distance, steps, terminated, truncated


def _observation_space(network: Network, settings: EpisodeSettings) -> spaces.Dict:
    width = (network.most_edges,)
    last = network.size - 1
    parts: dict[str, spaces.Space[object]] = {
        "node": spaces.Box(0, last, (1,), np.int64),
        "goal": spaces.Box(0, last, (1,), np.int64),
        "targets": spaces.Box(-1, last, width, np.int64),
        "costs": spaces.Box(0, DEAREST_EDGE / network.unit, width, np.float64),
        "estimates": spaces.Box(0, DEAREST_EDGE / network.unit, width, np.float64),
    }
    if settings.trials_per_episode > 1:
        parts["new_trial"] = spaces.Box(0, 1, (1,), np.int8)
    return spaces.Dict(parts)


@kernel
def _step(
    walkers: Records, edges: Edges, trodden: NDArray[np.uint32], estimator: Estimator, move: int, limit: int, out: Shown
) -> tuple[int, float, float, int, bool, bool]:
    """Move, fill in the edges, and return all else that `step` needs."""
    walker = walkers[0]
    reward = 0.0
    terminated = truncated = False
    if move != NO_MOVE:
        reward, terminated, truncated = answer_step(edges, walker, move, limit)
        leave_footprint(walker, trodden)
    targets, costs, estimates = out
    for action, entry in enumerate(range(edges.first[walker.cell], edges.first[walker.cell + 1])):
        targets[action] = edges.targets[entry]
        costs[action] = edges.costs[entry] / walker.unit
        estimates[action] = estimate(estimator, targets[action], walker.goal) / walker.unit
    return walker.cell, reward, cost_of(walker), walker.steps, terminated, truncated
