"""`Team`, and what a unit does without a route. The guarantees have random scenes in `test_team_guarantees.py`."""

import pickle
from copy import deepcopy

import numpy as np
import pytest

from agentsearch_gym import InputError, Navigator, Team, UnreachableGoalError
from tests.crowds import PlainLRTA, play, searches_within

each_kind = pytest.mark.parametrize("agent", ["dstar-lite", "lss-lrta", PlainLRTA()], ids=["dstar", "lss", "plain"])


def walls_of(*rows):
    return np.array([[cell == "#" for cell in row] for row in rows])


def walk(unit, at, ticks, walls=None):
    """Return the unit's cell after each tick. It is told of the cells beside it only if the walls are given."""
    trail = []
    for _ in range(ticks):
        if walls is not None:
            unit.see(np.pad(walls, 1)[at[1] : at[1] + 3, at[0] : at[0] + 3], (at[0] - 1, at[1] - 1))
        at = unit.step(at)
        trail.append(at)
    return trail


HUT = walls_of(
    "...........",
    "......####.",
    "......#..#.",
    "......#..#.",
    "......#..#.",
    "......####.",
    "...........",
)
IN_THE_HUT, AT_ITS_WALL = (7, 3), (5, 3)


@each_kind
@pytest.mark.parametrize("was_told_long_ago", [False, True])
def test_a_unit_rests_outside_walls_that_were_reported_once_and_enters_when_one_goes(agent, was_told_long_ago):
    unit = Navigator(agent, HUT.shape, (0, 0))
    unit.see(HUT, (0, 0))
    if was_told_long_ago:  # it then doubts them, and goes to look
        walk(unit, (0, 0), ticks=3)
    unit.order(IN_THE_HUT)
    trail = walk(unit, (0, 0), ticks=1500)
    assert not any(HUT[y, x] for x, y in trail)
    assert (trail[-1], unit.status, unit.route) == (AT_ITS_WALL, "no route", [])
    assert not searches_within(unit, lambda: walk(unit, AT_ITS_WALL, ticks=300))
    unit.see(free=[(6, 3)])
    assert walk(unit, AT_ITS_WALL, ticks=2) == [(6, 3), IN_THE_HUT]
    assert unit.status == "arrived"


@pytest.mark.parametrize("lasting", [False, True])
def test_a_resting_unit_goes_to_look_ever_more_seldom_and_never_at_lasting_walls(lasting):
    unit = Navigator("dstar-lite", HUT.shape, IN_THE_HUT)
    unit.see(HUT, (0, 0), lasting=lasting)
    trail = walk(unit, AT_ITS_WALL, ticks=1200, walls=HUT)
    assert (set(trail[:100]) == {AT_ITS_WALL}) == lasting
    assert set(trail[600:]) == {AT_ITS_WALL}


def test_an_order_that_is_repeated_does_not_wake_a_unit():
    unit = Navigator("dstar-lite", goal=IN_THE_HUT, map=HUT)
    assert walk(unit, (0, 0), ticks=20)[-1] == AT_ITS_WALL
    unit.order(IN_THE_HUT)
    assert not searches_within(unit, lambda: unit.step(AT_ITS_WALL))


def test_a_unit_that_is_buried_in_a_building_rests_and_disturbs_nobody():
    team = Team("lss-lrta", (5, 5))
    team.see(np.ones((3, 3), bool), (0, 0), lasting=True)
    places = {team.add((4, 4)): (1, 1)}
    play(team, places, ticks=2)
    surprises = team._shared.sightings.surprises
    assert play(team, places, ticks=20)[-1] == places
    assert team._shared.sightings.surprises == surprises


def test_a_unit_that_is_put_past_the_walls_goes_on_to_its_goal():
    unit = Navigator("lss-lrta", goal=IN_THE_HUT, map=HUT)
    assert walk(unit, (0, 0), ticks=200)[-1] == AT_ITS_WALL
    assert unit.step((8, 3)) == IN_THE_HUT


def test_a_plain_agent_may_say_that_it_has_no_route():
    class GivesUp(PlainLRTA):
        def act(self, observation):
            if self.briefing.goal == IN_THE_HUT:
                raise UnreachableGoalError("there is no way in")
            return super().act(observation)

    unit = Navigator(GivesUp(), goal=IN_THE_HUT, map=HUT)
    assert (walk(unit, (0, 3), ticks=6)[-1], unit.status) == (AT_ITS_WALL, "no route")


def test_a_lasting_wall_outlives_forget_after():
    team = Team("dstar-lite", (3, 9), forget_after=1)
    team.see(blocked=[(4, 0)], lasting=True)
    team.see([[1, 0]], (5, 0), lasting=True)
    team.see(blocked=[(7, 0)])
    play(team, {}, ticks=3)
    assert team.believed_map()[0, 4:8].tolist() == [1, 1, 0, 2]


def test_a_teammate_whose_goal_is_a_wall_does_not_alter_another_units_walk():
    def walk_of_other(has_teammate):
        team = Team("lss-lrta:lookahead=1", map=HUT)
        other = team.add((10, 3))
        places = {other: (0, 3)}
        if has_teammate:
            places[team.add((7, 5))] = (7, 6)
        return [each[other] for each in play(team, places, ticks=40)]

    assert walk_of_other(has_teammate=True) == walk_of_other(has_teammate=False)


@each_kind
def test_a_parked_unit_leaves_a_doorway_and_goes_back(agent):
    team = Team(agent, map=walls_of("...#...", ".......", "...#..."))
    parked, passer = team.add((3, 1)), team.add((6, 1))
    assert play(team, {parked: (3, 1), passer: (0, 1)}, ticks=12)[-1] == {parked: (3, 1), passer: (6, 1)}


def test_a_push_passes_down_a_queue_longer_than_pythons_stack():
    team = Team(lambda observation: 2, (1, 1201))
    places = {team.add((1200, 0) if x == 0 else (x, 0)): (x, 0) for x in range(1200)}
    assert list(team.step(places).values()) == [(x + 1, 0) for x in range(1200)]


@pytest.mark.parametrize(("goal", "statuses"), [((2, 3), {"arrived", "waiting"}), (IN_THE_HUT, {"no route"})])
def test_a_crowd_comes_to_rest_round_one_cell(goal, statuses):
    team = Team("dstar-lite", map=HUT)
    places = {team.add(goal): (x, y) for x in range(6) for y in (0, 6)}
    history = play(team, places, ticks=80)
    assert history[-20] == history[-1]
    assert not searches_within(next(iter(places)), lambda: play(team, history[-1], ticks=5))
    assert {unit.status for unit in places} == statuses


def test_units_at_the_rim_of_a_crowd_do_not_push_each_other_out_for_ever():
    for count in range(10, 28):
        team = Team("dstar-lite", (9, 12), connectivity=4)
        places = {team.add((9, 4)): divmod(number, 9) for number in range(count)}
        history = play(team, places, ticks=45)
        assert history[-2] == history[-1]


RING = walls_of(".......", ".#####.", ".......")


@each_kind
def test_a_unit_goes_round_a_stranger_who_stays_and_remembers_none(agent):
    team = Team(agent, map=RING)
    unit = team.add((2, 0))
    history = play(team, {unit: (4, 0)}, ticks=15, others=[(3, 0)])
    assert history[-1] == {unit: (2, 0)}
    assert np.array_equal(team.believed_map(), RING)
    unit.order((4, 0))
    assert play(team, history[-1], ticks=2)[-1] == {unit: (4, 0)}


def test_a_unit_waits_for_a_stranger_whom_it_cannot_pass():
    team = Team("dstar-lite", (1, 6))
    unit = team.add((5, 0))
    assert play(team, {unit: (0, 0)}, ticks=9, others=[(3, 0)])[-1] == {unit: (2, 0)}
    assert (unit.status, unit.route) == ("waiting", [(3, 0), (4, 0), (5, 0)])
    assert team.step({unit: (2, 0)}) == {unit: (3, 0)}


@pytest.mark.parametrize(("agent", "length"), [("dstar-lite", 8), ("lss-lrta:lookahead=3", 3), (PlainLRTA(), 1)])
def test_the_route_is_what_the_unit_then_walks(agent, length):
    unit = Navigator(agent, goal=(6, 2), map=RING)
    assert (unit.status, unit.route) == ("waiting", [])
    first = unit.step((0, 0))
    route = unit.route
    assert route == [first, *walk(unit, first, ticks=length - 1)]


def test_an_order_turns_a_unit_at_once_and_a_drifting_goal_does_not():
    def step_after(turn):
        unit = Navigator("dstar-lite", (3, 60), (59, 0))
        unit.step((0, 0))
        turn(unit)
        unit.step((1, 0))
        return unit.route[-1]

    assert step_after(lambda unit: unit.order((59, 2))) == (59, 2)
    assert step_after(lambda unit: setattr(unit, "goal", (59, 2))) == (59, 0)


@pytest.mark.parametrize("copied", [deepcopy, lambda game: pickle.loads(pickle.dumps(game))])
def test_a_saved_game_goes_on_as_the_first_does(copied):
    team = Team("dstar-lite", map=HUT)
    places = {team.add((10 - x, 6 - y)): (x, y) for x in (0, 1, 10) for y in (0, 3, 6)}
    places = play(team, places, ticks=3)[-1]
    endings = []
    for each_team, each_places in [copied((team, places)), (team, places)]:
        each_places[each_team.add((0, 0))] = (7, 3)
        endings.append([list(moves.values()) for moves in play(each_team, each_places, ticks=20)])
    assert endings[0] == endings[1]


def removed(team):
    unit = team.add((1, 1))
    team.remove(unit)
    return unit


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda team, unit: team.step({unit: (2, 2), unit.teammate(): (2, 2)}), r"two units are on the cell \(2, 2\)"),
        (lambda team, unit: team.step({unit: (2, 2), Team("lrta", (5, 9)).add((3, 3)): (1, 1)}), "not of this team"),
        (lambda team, unit: team.step({unit: (2, 2), Navigator("lrta", (5, 9), (3, 3)): (1, 1)}), "not of this team"),
        (lambda team, unit: team.step({unit: (2, 2), removed(team): (1, 1)}), r"\(1, 1\)\) was removed"),
        (lambda team, _: team.remove(removed(team)), "was removed"),
        (lambda team, _: removed(team).step((2, 2)), "was removed"),
        (lambda team, _: removed(team).teammate(), "was removed"),
        (lambda team, _: team.step({"tank": (2, 2)}), "not a str"),
        (lambda team, _: team.step([(2, 2)]), "needs a dict"),
        (lambda team, unit: team.step({unit: (9, 0)}), r"\(9, 0\) is off the map"),
        (lambda team, unit: team.step({unit: (2, 2)}, others=[(0, 5)]), r"`others` \(0, 5\) is off the map"),
        (lambda team, unit: team.step({unit: (2, 2)}, others=(3, 3)), "`others`"),
        (lambda team, unit: team.step({unit: (2, 2)}, others=None), "list of cells"),
        (lambda team, _: team.add((9, 9)), r"the goal \(9, 9\) is off the map"),
        (lambda _, unit: unit.order((9, 9)), r"the goal \(9, 9\) is off the map"),
        (lambda team, _: team.see(blocked=[(1, 1)], lasting="no"), "lasting"),
        (lambda *_: Team("lrta"), "needs shape"),
        (lambda *_: Team("pra", costs=[[1, 2]]), "terrain"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(call, message):
    team = Team("lrta", (5, 9))
    unit = team.add((8, 4))
    with pytest.raises(InputError, match=message) as refusal:
        call(team, unit)
    assert "\n" not in str(refusal.value)
    assert (team.believed_map() == 2).all()
    assert (unit.status, team.step({unit: (0, 0)})) == ("waiting", {unit: (1, 1)})
