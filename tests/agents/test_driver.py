"""The driver: each row of its decision, the rule for doors, and an agent that is shown what another walks past."""

import re

import gymnasium as gym
import numpy as np
import pytest

from agentsearch_gym import Navigator, generate_problem, make_agent, run_trials
from agentsearch_gym.core.watch import Events, OnSurprise, Response, decide
from tests.worlds import make

ANYONE = " ".join(needs.name for needs in OnSurprise)
LEARNERS = "BEGINS_ANEW CAN_PUT_IT_OFF TAKES_IN_WALLS CARRIES_ON"

# The row of the table; events that fit it, and where possible a later row too; and the agents for which they do.
ROWS = [
    (1, "is_shut_in is_stuck missed_news is_astray", ANYONE),
    (2, "is_stuck is_new is_blank", ANYONE),
    (3, "is_stuck is_new", ANYONE),
    (4, "missed_news is_stuck", ANYONE),
    (5, "was_eased trial_begins is_off_start", LEARNERS),
    (5, "was_eased trial_drags_on is_stuck", LEARNERS),
    (6, "is_stuck is_astray has_way_back", ANYONE),
    (7, "trial_begins is_off_start is_astray has_way_back", "BEGINS_ANEW CAN_PUT_IT_OFF CARRIES_ON"),
    (8, "was_surprised is_out_of_patience is_astray has_way_back", "BEGINS_ANEW CAN_PUT_IT_OFF"),
    (8, "was_surprised was_eased is_out_of_patience", "BEGINS_ANEW CAN_PUT_IT_OFF TAKES_IN_WALLS"),
    (9, "is_astray has_way_back was_surprised", ANYONE),
    (10, "is_astray", ANYONE),
    (11, "was_surprised was_eased is_off_start is_new is_blank", ANYONE),
    (11, "trial_begins trial_drags_on is_out_of_patience", ANYONE),
]
TWO_DOORS = ["...#...", "...#...", ".......", "...#...", "...#...", "...#...", "...#...", "......."]
NEAR_DOOR = (3, 2)


def documented_responses():
    rows = re.findall(r"\| +(\d+) \|.*\| (\w+) +\|", decide.__doc__)
    return {int(number): Response[name] for number, name in rows}


def test_every_row_of_the_table_has_a_case():
    assert {row for row, _, _ in ROWS} == set(documented_responses())


@pytest.mark.parametrize(("row", "happened", "agents"), ROWS)
def test_the_decision_is_what_its_table_says_for_just_these_agents(row, happened, agents):
    events = Events(**dict.fromkeys(happened.split(), True))
    responding = [needs.name for needs in OnSurprise if decide(events, needs) is documented_responses()[row]]
    assert responding == agents.split()


def trial_costs(changes, trials):
    """Change the near door before each of some trials of D* Lite, and return the costs of those that follow."""
    env = make(TWO_DOORS, (0, 2), (6, 2), connectivity=4, sensing_radius=1, changing=True)
    agent = make_agent("dstar-lite")
    run_trials(env, agent, max_trials=1)
    for change in changes:
        env.unwrapped.change(**{change: [NEAR_DOOR]})
        env.reset()
        agent.begin_trial(env.unwrapped.briefing)
        agent.act(env.unwrapped._move(-1)[0])
        for _ in range(2):  # it is led to the door, so that it sees the change
            agent.act(env.step(1)[0])
    return run_trials(env, agent, max_trials=trials, until_converged=False).costs.tolist()


def test_a_wall_that_was_put_up_once_is_not_taken_for_a_door():
    assert trial_costs(["blocked"], 5)[1:] == 4 * [16]


def test_a_door_is_tried_at_each_trial_until_it_was_found_shut_three_times():
    costs = trial_costs(["blocked", "free", "blocked"], 6)
    assert min(costs[:3]) >= 16
    assert costs[3:] == 3 * [16]


def shut_a_door_twice(unit):
    for report in ("free", "blocked", "free", "blocked"):
        unit.see(**{report: [NEAR_DOOR]})
    for _ in range(2):
        unit.step(unit.goal)  # time passes, and the door goes out of sight


@pytest.mark.parametrize("agent", ["dstar-lite", lambda observation: 2], ids=["compiled", "plain"])
def test_a_unit_takes_a_door_for_free_when_it_sets_out(agent):
    unit = Navigator(agent, (8, 7), (6, 2))
    shut_a_door_twice(unit)
    assert unit.believed_map()[NEAR_DOOR[::-1]] == 1
    unit.step((0, 2))
    assert unit.believed_map()[NEAR_DOOR[::-1]] == 2


def test_a_given_wall_lasts_however_often_it_is_seen_free():
    walls = np.zeros((8, 7), bool)
    walls[NEAR_DOOR[::-1]] = True
    unit = Navigator("dstar-lite", goal=(6, 2), map=walls, forget_after=1)
    shut_a_door_twice(unit)
    for _ in range(3):
        unit.step((0, 2))
    assert unit.believed_map()[NEAR_DOOR[::-1]] == 1


def test_among_doors_a_planner_is_no_worse_for_its_experience():
    problems = [generate_problem("doors", 96, key, "validation") for key in range(30)]
    envs = [gym.make("AgentSearch/Grid-v0", scenario=[problem]) for problem in problems]
    logs = np.log([run_trials(env, make_agent("dstar-lite"), max_trials=10).costs for env in envs])
    assert np.exp(logs[:, -3:].mean() - logs[:, 0].mean()) < 1.02


@pytest.mark.parametrize("name", ["lss-lrta", "flrta", "ribs", "dstar-lite"])
def test_an_agent_that_was_only_shown_the_way_can_take_over_in_mid_trial(name):
    env, agent = make(TWO_DOORS, (0, 4), (6, 4), sensing_radius=1).unwrapped, make_agent(name)
    briefing = env.briefing
    agent.take_on_with(briefing, briefing.new_sightings())
    observation, _ = env.reset()
    agent.begin_trial(briefing)
    for action in (2, 2, 4):
        agent.driver.show(agent, briefing.read(observation))
        observation = env.step(action)[0]
    assert agent.believed_map()[4, 3] == 1
    for _ in range(500):
        observation, _, arrived, _, _ = env.step(agent.act(observation))
        if arrived:
            break
    assert arrived
    agent.end_trial(reached_goal=True)
    result = run_trials(env, agent, compiled=False)
    assert result.final_cost == pytest.approx(result.optimal_cost)
