"""`Navigator` in a simulator of the test's own."""

import pickle
import subprocess
import sys
import tracemalloc
from copy import deepcopy

import numpy as np
import pytest

from agentsearch_gym import InputError, Navigator, generate_problem, load_scenario, make_agent, run_trials
from tests.worlds import dijkstra_costs, make

AGENTS = ["lrta", "lss-lrta", "flrta", "ribs", "dstar-lite", "tbaa", "sector-lrta", "astar", "hpa", "pra"]
every_agent = pytest.mark.parametrize("name", AGENTS)


def look(unit, walls, at, radius=2):
    x, y = at
    window = np.pad(walls, radius, constant_values=True)[y : y + 2 * radius + 1, x : x + 2 * radius + 1]
    unit.see(window, corner=(x - radius, y - radius))


def step(unit, walls, at):
    (x, y), (to_x, to_y) = at, unit.step(at)
    assert max(abs(to_x - x), abs(to_y - y)) <= 1
    assert not any(walls[row, column] for column, row in {(to_x, to_y), (to_x, y), (x, to_y)} - {at})
    return to_x, to_y


def journey(unit, walls, at, ticks=5000, radius=2, each_tick=lambda tick: None):
    """Return the cells that the unit stands on, up to its goal."""
    path = [at]
    while path[-1] != unit.goal:
        assert len(path) < ticks
        each_tick(len(path))
        if radius:
            look(unit, walls, path[-1], radius)
        path.append(step(unit, walls, path[-1]))
    return path


def cup():
    """A local minimum for a unit that goes from (1, 6) to (14, 6)."""
    walls = np.zeros((13, 16), bool)
    walls[2:11, 11] = walls[2, 5:11] = walls[10, 5:11] = True
    return walls


@every_agent
def test_in_a_fixed_world_it_takes_the_moves_of_its_agents_first_trial(name):
    problem = generate_problem("traps", 20, 3)
    first = run_trials(
        make(problem.map, problem.start, problem.goal, sensing_radius=2),
        make_agent(name),
        max_trials=1,
        record=True,
        compiled=False,
    )
    unit = Navigator(name, problem.map.shape, problem.goal)
    assert journey(unit, problem.map.blocked, problem.start) == list(map(tuple, first.path().tolist()))
    assert unit.step(problem.goal) == problem.goal


@every_agent
def test_a_busy_door_does_not_hold_it_in_a_local_minimum(name):
    walls = cup()
    unit = Navigator(name, walls.shape, (14, 6))
    journey(unit, walls, (1, 6), each_tick=lambda tick: unit.see(**{("free", "blocked")[tick % 2]: [(0, 0)]}))


@every_agent
def test_it_finds_a_way_out_that_opened_behind_its_back(name):
    walls = cup()
    walls[2:11, 5] = True

    def open_late(tick):
        walls[3, 5] = tick < 150

    assert len(journey(Navigator(name, walls.shape, (14, 6)), walls, (9, 6), 20_000, 1, open_late)) > 150


@every_agent
def test_it_goes_on_from_wherever_it_is_put(name):
    walls, random = cup(), np.random.default_rng(1)
    unit, floor = Navigator(name, walls.shape, (14, 6)), np.argwhere(~cup())[:, ::-1]
    for at in map(tuple, floor[random.integers(len(floor), size=30)].tolist()):
        look(unit, walls, at)
        step(unit, walls, at)
    for at in [(9, 6), (1, 1), (9, 6)]:
        journey(unit, walls, at)


@every_agent
def test_it_keeps_out_of_its_maps_walls_without_any_report_even_when_they_hide_the_goal(name):
    walls = cup()
    journey(Navigator(name, goal=(14, 6), map=walls), walls, (1, 6), radius=0)
    walls[2:11, 5] = True
    unit, at = Navigator(name, goal=(8, 6), map=walls), (1, 6)
    for _ in range(300):
        at = step(unit, walls, at)
    assert np.array_equal(unit.believed_map(), walls)
    walls[6, 11] = False
    unit.see(free=[(11, 6)])
    journey(unit, walls, at, 20_000, radius=0)


def test_while_walls_in_sight_shut_it_in_it_rests_nearest_its_goal_and_forgets_nothing():
    walls, unit = np.ones((9, 9), bool), Navigator("lss-lrta", (9, 9), (8, 8))
    walls[1, 1:3] = False
    unit.see(blocked=[(7, 7)])
    for at in [(1, 1)] + 100 * [(2, 1)]:
        look(unit, walls, at)
        assert unit.step(at) == (2, 1)
    assert unit.status == "no route"
    assert unit.believed_map()[7, 7] == 1


def test_forget_after_drops_a_reported_wall_on_time_and_never_one_of_the_map():
    unit = Navigator("astar", goal=(15, 0), map=cup(), forget_after=3)
    unit.see(blocked=[(13, 12)])
    unit.see(np.ones((2, 2)), corner=(-1, 11))
    unit.see(blocked=[(11, 6)])
    believed = []
    for x in range(5):
        unit.step((x, 0))
        believed.append(unit.believed_map()[[12, 12, 6], [13, 0, 11]].tolist())
    assert believed == 3 * [[1, 1, 1]] + 2 * [[2, 2, 1]]


@pytest.mark.parametrize(("seen_free", "believed"), [(True, [2, 2, 2, 2, 2]), (False, [2, 2, 2, 1, 1])])
def test_forget_after_keeps_only_a_wall_that_is_always_found_again(seen_free, believed):
    unit = Navigator("lrta", (9, 9), (0, 0), forget_after=2)
    for expected in believed:
        unit.see(blocked=[(5, 5)])
        assert [unit.step((0, 0)) for _ in range(10)] == 10 * [(0, 0)]
        assert unit.believed_map()[5, 5] == expected
        unit.see(free=[(5, 5)] * seen_free)


@pytest.mark.parametrize("forget_after", [None, 1])
def test_what_a_teammate_that_never_steps_reports_is_in_sight(forget_after):
    camera, at = Navigator("dstar-lite", (3, 7), (6, 1), forget_after=forget_after), (0, 1)
    unit = camera.teammate()
    for _ in range(8):
        camera.see(blocked=[(3, 0), (3, 1), (3, 2)])
        at = unit.step(at)
    assert at[0] < 3


@pytest.mark.parametrize("name", ["lss-lrta", "dstar-lite"])
def test_it_goes_round_ground_that_is_reported_to_be_dear(name):
    unit, walls = Navigator(name, goal=(6, 1), costs=np.ones((3, 7), int), connectivity=4), np.zeros((3, 7), bool)
    for cost, steps in [(9, 8), (1, 6)]:
        unit.see([[0, 0, 0]], corner=(2, 1), costs=[[cost] * 3])
        assert len(journey(unit, walls, (0, 1), radius=0)) == 1 + steps
        unit.step(unit.goal)


@every_agent
@pytest.mark.parametrize("period", [1, 7])
def test_a_goal_that_shuffles_just_behind_a_wall_does_not_trap_it(name, period):
    walls = cup()
    unit = Navigator(name, walls.shape, (12, 6))
    journey(unit, walls, (9, 6), each_tick=lambda tick: setattr(unit, "goal", (12, 6 + tick // period % 2)))


def test_it_turns_at_once_to_a_distant_goal_and_in_the_end_from_one_that_it_cannot_reach():
    unit, walls = Navigator("dstar-lite", (40, 40), (39, 20)), np.zeros((40, 40), bool)
    assert unit.step((20, 20)) == (21, 20)
    unit.goal = (0, 20)
    assert unit.step((21, 20)) == (20, 20)
    walls[19:22, :2], walls[20, 0] = True, False
    unit.goal = (0, 22)
    assert len(journey(unit, walls, (20, 20), radius=40)) < 80


@pytest.mark.parametrize("name", [name for name in AGENTS if name != "ribs"])  # it begins anew at every bump
def test_a_crowd_that_reports_each_other_as_walls_never_collides_and_all_arrive(name):
    walls, leader = cup(), Navigator(name, (13, 16), (14, 6), forget_after=4)
    places = {leader.teammate(): (x, y) for x in (0, 2) for y in (4, 6, 8)}
    for _ in range(3000):
        for unit in list(places):
            crowded = walls.copy()
            crowded[tuple(np.transpose(list(places.values()))[::-1])] = True  # it is a wall itself, too
            look(unit, crowded, places[unit])
            places[unit] = step(unit, crowded, places[unit])
        if not (places := {unit: at for unit, at in places.items() if at != unit.goal}):
            return
    pytest.fail(f"{len(places)} never arrived")


def test_it_comes_up_to_a_goal_that_is_taken_and_waits():
    unit, walls, at = Navigator("sector-lrta", (1, 9), (8, 0)), np.eye(1, 9, 8, dtype=bool), (0, 0)
    for _ in range(12):
        look(unit, walls, at, radius=9)
        at = step(unit, walls, at)
    assert at == (7, 0)


@pytest.mark.parametrize("name", ["lss-lrta", "dstar-lite"])
def test_it_goes_round_to_a_goal_that_is_taken_without_freeing_it_and_enters_once_it_is_free(name):
    walls, unit, at = cup(), Navigator(name, goal=(14, 6), map=cup()), (9, 6)
    walls[6, 14] = True
    unit.see(blocked=[(14, 6)])
    for _ in range(400):
        at = step(unit, walls, at)
        assert unit.believed_map()[6, 14] == 1
    assert at == (13, 6)
    unit.see(free=[(14, 6)])
    assert unit.step(at) == (14, 6)


def test_a_new_teammate_drops_an_h_that_an_opened_wall_has_left_too_high():
    walls, first = cup(), Navigator("lss-lrta", goal=(14, 6), map=cup())
    for _ in range(40):
        journey(first.teammate(), walls, (6, 6), radius=0)
    walls[6, 11] = False
    first.see(free=[(11, 6)])
    assert len(journey(first.teammate(), walls, (6, 6), radius=0)) == 9


def test_a_wall_that_it_reported_stays_one_though_a_teammate_doubts_it_first():
    unit, walls = Navigator("astar", (1, 9), (8, 0)), np.eye(1, 9, 4, dtype=bool)
    mate = unit.teammate()
    unit.step((2, 0))
    unit.see(blocked=[(4, 0)])
    for _ in range(2):
        mate.step((0, 0))
    assert step(unit, walls, (3, 0)) == (3, 0)


@pytest.mark.parametrize("name", ["lrta", "lss-lrta", "flrta", "dstar-lite", "sector-lrta", "pra"])
def test_a_teammate_gains_from_what_another_has_learned(name):
    walls, first = cup(), Navigator(name, (13, 16), (0, 0))
    second = first.teammate()
    first.goal = second.goal = (14, 6)
    assert len(journey(first, walls, (8, 6), radius=1)) > len(journey(second, walls, (8, 6), radius=1))


def test_teammates_take_little_memory_of_their_own():
    problems, _ = load_scenario("rooms-512"), Navigator("lss-lrta", (2, 2), (0, 0))
    tracemalloc.start()
    leader = Navigator("lss-lrta", problems[0].map.shape, problems[0].goal)
    alone, team = tracemalloc.get_traced_memory()[0], [leader.teammate() for _ in range(20)]
    for unit in team:
        unit.goal = problems[1].goal
        unit.step(problems[0].start)
    together = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert together < 1.4 * alone


def test_no_tick_compiles_or_loads_a_kernel():
    script = """
from numba.core import event
from agentsearch_gym import Navigator

for name in ("flrta", "lss-lrta"):
    unit = Navigator(name, (5, 5), (4, 4), forget_after=1)
    with event.install_recorder("numba:compiler_lock") as loads:
        unit.see([[1, 1], [1, 1]], corner=(0, 0))
        unit.step((0, 0))  # it is shut in
        unit.see(blocked=[(4, 4)], free=[(1, 1)])
        unit.teammate().step((3, 3))
        unit.goal = (0, 4)
        print([unit.step((0, y)) for y in (2, 3, 4, 3)], len(loads.buffer))
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, timeout=300
    ).stdout
    assert printed.splitlines() == 2 * ["[(0, 3), (0, 4), (0, 4), (0, 4)] 0"]


def head_east(observation):
    return 2 if observation["position"][0] < observation["goal"][0] else 4


def test_a_plain_function_can_drive_it_but_not_into_a_wall():
    unit, walls = Navigator(head_east, (3, 5), (4, 2)).teammate(), np.zeros((3, 5), bool)
    unit.see(blocked=[(1, 0)])
    assert unit.step((0, 0)) == (0, 0)
    assert len(journey(unit, walls, (0, 0))) == 7


@pytest.mark.parametrize("copied", [deepcopy, lambda team: pickle.loads(pickle.dumps(team))])
def test_a_team_that_is_saved_on_its_way_goes_on_as_one(copied):
    walls, leader = cup(), Navigator("sector-lrta", (13, 16), (14, 6), forget_after=50)
    team = [leader, leader.teammate()]
    look(leader, walls, (9, 6))
    leader.step((9, 6))
    saved = copied(team)
    assert [journey(unit, walls, (8, 6)) for unit in saved] == [journey(unit, walls, (8, 6)) for unit in team]
    assert dijkstra_costs(saved[1].believed_map() == 1, (10, 6))[6, 12] > 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda unit: unit.see(blocked=[(1, 1), (9, 2)]), r"a blocked cell \(9, 2\) is off the map"),
        (lambda unit: unit.see(blocked=[(1, 1)], free=[(-1, 0)]), r"a free cell \(-1, 0\) is off the map"),
        (lambda unit: unit.see(blocked=[(1, 1), (1.5, 2)]), r"two whole numbers \(x, y\), not \(1.5, 2\)"),
        (lambda unit: unit.see(blocked=(1, 1)), "must be a list of cells"),
        (lambda unit: unit.see(blocked=None), "must be a list of cells"),
        (lambda unit: unit.see(blocked=[(1, 1)], free=[(1, 1)]), r"\(1, 1\) is reported as both"),
        (lambda unit: unit.see([[0, 1, 1]]), "needs corner"),
        (lambda unit: unit.see(np.ma.ones((3, 3)), corner=(0, 0)), "masked"),
        (lambda unit: unit.see(np.ones((3, 3), int)), "needs corner"),
        (lambda unit: unit.see(np.ones((2, 2), bool)), "needs corner"),
        (lambda unit: unit.see([[1, 255]], corner=(0, 0)), "not 255"),
        (lambda unit: unit.see([[1, None]], corner=(0, 0)), "not None"),
        (lambda unit: unit.see([[1], [1, 1]], corner=(0, 0)), r"an array \[y, x\]"),
        (lambda unit: unit.see(np.ones((2, 2, 3)), corner=(0, 0)), r"an array \[y, x\]"),
        (lambda unit: unit.see([[1]], corner=(0.5, 0)), "two whole numbers"),
        (lambda unit: unit.see([[1]], corner=(9, 0)), r"corner \(9, 0\)"),
        (lambda unit: unit.see([[1]], corner=(0, 0), free=[(2, 2)]), "not both"),
        (lambda unit: unit.see([[1]], corner=(0, 0), visible=[[1, 1]]), "visible must have"),
        (lambda unit: unit.see([[1]], corner=(0, 0), costs=[[2]]), "only on terrain"),
        (lambda unit: unit.step((0, 5)), r"the position \(0, 5\) is off the map, which is 9 wide and 5 high"),
        (lambda unit: setattr(unit, "goal", (9, 9)), r"the goal \(9, 9\) is off the map"),
        (lambda _: Navigator("lrta", goal=(0, 0)), "needs shape"),
        (lambda _: Navigator("lrta", (10**5, 2), (0, 0)), "16,384"),
        (lambda _: Navigator("lrta", (5, 9)), "the goal must be"),
        (lambda _: Navigator("lrta", (5, 9), (0, 0), map=cup()), r"\(13, 16\)"),
        (lambda _: Navigator("lrta", (5, 9), (0, 0), forget_after=0), "forget_after"),
        (lambda _: Navigator("pra", goal=(0, 0), costs=[[1, 2]]), "terrain"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(call, message):
    unit = Navigator("lrta", (5, 9), (8, 4))
    with pytest.raises(InputError, match=message) as refusal:
        call(unit)
    assert "\n" not in str(refusal.value)
    assert (unit.believed_map() == 2).all()
    assert (unit.goal, unit.step((0, 0))) == ((8, 4), (1, 1))
