"""What agents make of observations that belie what they saw before, or what they were told."""

import pickle
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest

from agentsearch_gym import InputError, UnreachableGoalError, make_agent, run_trials
from agentsearch_gym.agents import toolkit as tk
from tests.worlds import graph_env, make

MAP_KEEPERS = ["lss-lrta", "flrta", "ribs", "dstar-lite", "tbaa", "sector-lrta", "astar", "hpa", "pra"]
TWO_DOORS = ["...#...", ".......", "...#...", "...#...", "...#...", "......."]


class Shows(gym.ObservationWrapper):
    """Paints a cell of the first observation, which the next one puts right."""

    def __init__(self, env, key, cell, value):
        super().__init__(env)
        self.lie = key, cell, value

    def observation(self, observation):
        if self.lie:
            (key, (x, y), value), self.lie = self.lie, None
            radius = self.unwrapped.settings.sensing_radius
            left, top = (0, 0) if radius is None else observation["position"] - radius
            observation[key][y - top, x - left] = value
        return observation


@pytest.mark.parametrize("radius", [5, None])
@pytest.mark.parametrize("name", MAP_KEEPERS)
def test_a_doorway_that_looked_blocked_for_one_move_is_used_in_the_end(name, radius):
    env = Shows(make(TWO_DOORS, (0, 1), (6, 1), sensing_radius=radius), "window", (3, 1), 1)
    result = run_trials(env, make_agent(name), max_moves=5000)
    assert (result.converged, result.final_cost) == (True, 6)


@pytest.mark.parametrize("radius", [5, None])
@pytest.mark.parametrize("name", ["lss-lrta", "dstar-lite"])
def test_a_cost_that_looked_high_for_one_move_is_put_right(name, radius):
    env = make(TWO_DOORS, (0, 1), (6, 1), costs=np.ones((6, 7), int), sensing_radius=radius)
    result = run_trials(Shows(env, "costs", (3, 1), 200), make_agent(name), max_moves=5000)
    assert (result.converged, result.final_cost) == (True, 6)


def walk(agent, env, briefing):
    (observation, _), arrived, places = env.reset(), False, []
    agent.begin_trial(briefing)
    while not arrived:
        observation, _, arrived, _, _ = env.step(agent.act(observation))
        places.append(tuple(observation["position"].tolist()))
        assert len(places) < 200
    agent.end_trial(reached_goal=True)
    return places


def test_act_puts_right_what_the_compiled_loop_learned_and_the_compiled_loop_goes_on_from_there():
    learned_on, agent = make(TWO_DOORS, (0, 1), (6, 1)), make_agent("lss-lrta")
    run_trials(learned_on, agent)
    shut = make([TWO_DOORS[0], "...#...", *TWO_DOORS[2:]], (0, 1), (6, 1))
    assert (3, 5) in walk(agent, shut, learned_on.unwrapped.briefing)
    assert (agent.converged, agent.believed_map()[1, 3]) == (False, 1)
    back = run_trials(learned_on, pickle.loads(pickle.dumps(agent)), compiled=True)
    assert (back.converged, back.final_cost) == (True, 6)


def test_only_a_world_that_may_change_is_doubted():
    sealed, agent = Shows(make(["..."], (0, 0), (2, 0)), "window", (1, 0), 1), make_agent("dstar-lite")
    with pytest.raises(UnreachableGoalError):
        run_trials(sealed, agent)
    sealed = Shows(make(["..."], (0, 0), (2, 0), changing=True), "window", (1, 0), 1)
    assert run_trials(sealed, agent).final_cost == 2


@pytest.mark.parametrize("value", [100, 255, 256, 2, -1, 0.5, np.nan])
def test_a_window_with_other_values_than_its_space_allows_is_refused(value):
    env, agent = make(TWO_DOORS, (0, 1), (6, 1)), make_agent("lrta")
    observation, _ = env.reset()
    agent.begin_trial(env.unwrapped.briefing)
    with pytest.raises(InputError, match=rf"only 0 \(free\) and 1 \(blocked\), not {value}"):
        agent.act(observation | {"window": np.where(observation["window"], np.array(value), 0)})
    assert agent.act(observation | {"window": observation["window"].astype(float)}) == 2


@pytest.mark.parametrize("env", [make(TWO_DOORS, (0, 1), (6, 1)), graph_env(1)[0]], ids=["grid", "graph"])
def test_another_goal_than_the_briefings_is_refused(env):
    agent, (observation, _) = make_agent("lrta"), env.reset()
    agent.begin_trial(env.unwrapped.briefing)
    with pytest.raises(InputError, match=r"observed goal .* is not the briefing's"):
        agent.act(observation | {"goal": observation["goal"] - 1})


@pytest.mark.parametrize(("key", "message"), [("window", "not 100"), ("goal", "is not the briefing's")])
def test_a_policy_whose_features_would_misread_an_observation_refuses_it(key, message):
    env, agent = make(TWO_DOORS, (0, 1), (6, 1)), make_agent("neural")
    observation, _ = env.reset()
    agent.begin_trial(env.unwrapped.briefing)
    with pytest.raises(InputError, match=message):
        agent.act(observation | {key: observation[key] * 100})


class Tucked(NamedTuple):
    parts: tk.LookaheadMemory  # its belief and its h are not at the top of its memory
    tally: tk.Record


@tk.kernel
def act_on_tucked_memory(memory, view):
    belief, h, search, plan, _ = memory.parts
    tk.sense(belief, view)
    best = tk.look_ahead(search, belief, h, view.cell)
    if best == tk.NO_NODE:
        return tk.NO_ROUTE
    tk.learn_h(search, h)
    tk.plan_path(plan, search, best)
    return tk.next_move(plan)


class OutsideAgent(tk.CompiledAgent):
    act_kernel = act_on_tucked_memory

    def new_memory(self, briefing, tally):
        return Tucked(tk.LookaheadMemory.empty(10, briefing, tally), tally)


def test_an_outside_agent_that_knows_nothing_of_changes_follows_them():
    env, agent = make(TWO_DOORS, (0, 1), (6, 1), connectivity=4, changing=True), OutsideAgent()
    costs = [run_trials(env, agent, compiled=False).final_cost]
    for change in ("blocked", "free"):
        env.unwrapped.change(**{change: [(3, 1)]})
        costs.append(run_trials(env, agent, compiled=False).final_cost)
    assert costs == [6, 14, 6]


@pytest.mark.parametrize("name", ["lss-lrta", "flrta", "ribs"])
@pytest.mark.parametrize("settings", [{}, {"slip": 0.2}, {"slip": 0.2, "sensing_radius": None}], ids=str)
def test_both_loops_take_the_same_moves_among_doors_and_under_slips(name, settings):
    family = "Rooms" if settings else "Doors"
    envs = (gym.make(f"AgentSearch/{family}-v0", size=16, **settings) for _ in range(2))
    compiled, plain = (
        run_trials(env, make_agent(name), max_trials=3, seed=4, record=True, compiled=how)
        for env, how in zip(envs, (True, False), strict=True)
    )
    assert compiled.recorded_moves.tolist() == plain.recorded_moves.tolist()
    assert compiled.expansions.tolist() == plain.expansions.tolist()
    assert not compiled.converged


@pytest.mark.parametrize("name", ["lss-lrta", "flrta"])
def test_keep_holds_on_to_the_belief_but_not_to_an_h_that_a_wall_has_left_too_high(name):
    walls = np.array([[letter == "#" for letter in row] for row in TWO_DOORS])
    env, agent = make(walls, (0, 1), (6, 1), connectivity=4, changing=True), make_agent(name)
    env.reset()
    env.unwrapped.change(blocked=[(3, 1)])
    run_trials(env, agent, compiled=False)
    other = make(walls, (0, 2), (6, 1), connectivity=4, changing=True)
    sightings = agent.briefing.sightings
    assert run_trials(other, agent, keep=True, compiled=False).final_cost == 7
    assert agent.briefing.sightings is sightings
