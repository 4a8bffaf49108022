"""Work and game time, counted alike for every agent."""

import math

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest

from agentsearch_gym import InputError, make_agent, run_trials
from agentsearch_gym.agents import toolkit as tk
from tests.trials.test_resources import East, lane
from tests.trials.test_run_trials import BOTH_LOOPS, trap


@tk.kernel
def step(memory, view):
    move, f = tk.best_neighbour(memory.h, view.cell, view.legal)
    tk.raise_h(memory.h, view.cell, f)
    memory.tally.diagonal_steps += move % 2
    memory.tally.expansions += memory.search.depth - 1
    return move


class Stepper(tk.LookaheadAgent):
    """LRTA* that says of each step that it took `lookahead` − 1 expansions."""

    counters = ("diagonal_steps",)
    act_kernel = step


def counts(result):
    return np.array([result.expansions, result.generated, result.updates]).tolist()


@BOTH_LOOPS
@pytest.mark.parametrize("agent", [("lss-lrta", 1), (Stepper, 1), (Stepper, 2)])
def test_the_same_walk_counts_the_same_whoever_counts_it(agent, compiled):
    same = run_trials(trap(sensing_radius=None), make_agent(agent[0], lookahead=agent[1]), compiled=compiled)
    assert counts(same) == counts(run_trials(trap(sensing_radius=None), make_agent("lrta")))
    assert same.expansions.tolist() == same.updates.tolist() == same.moves.tolist()


@BOTH_LOOPS
def test_an_agents_own_counts_reach_the_result(compiled):
    result = run_trials(trap(), Stepper(4), compiled=compiled)
    assert result.expansions.tolist() == (3 * result.moves).tolist()
    assert result.counters["diagonal_steps"].tolist() == result.diagonals.tolist()
    assert result.summary()["total_diagonal_steps"] == result.diagonals.sum()


@pytest.mark.parametrize("counters", ["steps", ("two words",), ("moves",), ("size",)])
def test_bad_counters(counters):
    with pytest.raises(InputError, match="counter"):
        run_trials(trap(), type("Bad", (Stepper,), {"counters": counters})())


@BOTH_LOOPS
@pytest.mark.parametrize("budget", [1, 7, 20])
def test_waits_are_those_of_each_move(budget, compiled):
    env, agent, waits, spent, arrived = trap(), make_agent("flrta"), 0, 0, False
    observation, _ = env.reset()
    agent.begin_trial(env.unwrapped.briefing)
    while not arrived:
        observation, _, arrived, _, _ = env.step(agent.act(observation))
        before, spent = spent, agent.tally.expansions + agent.tally.updates
        waits += max(0, math.ceil((spent - before) / budget) - 1)
    result = run_trials(trap(), make_agent("flrta"), work_per_move=budget, compiled=compiled)
    assert result.waits[0] == waits > 0
    assert result.summary()["first_game_time"] == pytest.approx(result.costs[0] + waits)
    assert result.costs.tolist() == run_trials(trap(), make_agent("flrta")).costs.tolist()


def test_what_an_agent_does_not_count_is_not_given_as_zero():
    class Hasty(tk.Agent):
        def prepare(self, briefing):
            pass

        def act(self, observation):
            self.tally.expansions += 1
            return 2

    row = run_trials(trap(max_episode_steps=5), Hasty(), work_per_move=1).summary()
    assert (row["total_expansions"], row["total_work"], row["total_game_time"]) == (5, None, None)


def test_an_agent_that_counts_nothing_has_no_work_unless_it_never_moved():
    result = run_trials(lane(), East(), work_per_move=1)
    assert result.work is result.waits is result.game_times is None
    row = result.summary()
    assert {row[name] for name in ("total_work", "peak_work", "first_waits", "total_game_time")} == {None}
    assert run_trials(lane(length=1), make_agent("lrta"), work_per_move=1).summary()["total_game_time"] == 0


def test_counts_that_an_agent_does_not_keep_have_no_figure():
    result = run_trials(lane(), East())
    assert result.learned is result.g_updates is None
    names = "learned", "g_updates", "first_expansions", "total_expansions", "peak_expansions"
    assert [result.summary()[name] for name in names] == [None] * 5
    assert list(result.curve()) == ["cost", "moves", "revisits", "reached"]


@pytest.mark.parametrize(("name", "learned"), [("lrta", 0), ("lss-lrta", 0), ("dstar-lite", None), ("greedy", None)])
def test_nothing_learned_is_zero_only_for_an_agent_that_counts_it(name, learned):
    assert run_trials(lane(), make_agent(name)).summary()["learned"] == learned


def test_an_agent_that_has_counted_its_learning_once_has_a_figure_from_then_on():
    def learn(agent, x):
        agent.tally.learned += x not in agent.table
        agent.table[x] = 1

    env, agent = lane(), East(learn)
    first, later = run_trials(env, agent), run_trials(env, agent)
    assert (first.learned.tolist(), later.learned.tolist(), later.g_updates) == ([5], [0], None)


def test_a_later_run_along_a_known_path_truly_takes_no_work():
    env, agent = trap(), make_agent("tbaa")
    run_trials(env, agent)
    later = run_trials(env, agent, work_per_move=100)
    assert (later.summary()["total_work"], later.summary()["total_game_time"]) == (0, later.total_cost)


@pytest.mark.parametrize("unit", [80, 0.08])
def test_on_a_graph_a_wait_costs_the_median_edge(unit):
    road = nx.Graph()
    road.add_weighted_edges_from([(0, 1, unit), (1, 2, 2 * unit), (2, 3, 9 * unit)])
    env = gym.make("AgentSearch/Graph-v0", graph=road, start=0, goal=3, sensing_radius=None)
    result = run_trials(env, make_agent("lrta"), work_per_move=1, max_trials=1)
    assert result.waits[0] == result.moves[0]
    assert result.game_times[0] == pytest.approx(result.costs[0] + result.moves[0] * 2 * unit)
