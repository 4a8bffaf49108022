"""The five guarantees of a `Team`, in seeded random scenes.

Set AGENTSEARCH_TEST_TEAMS to a number of scenes to run that many, shared among all of the agents.
"""

import math
import os

import numpy as np
import pytest
from scipy import ndimage

from agentsearch_gym import Navigator, Team
from tests.crowds import PlainLRTA, check_no_collision, play, searches_within

pytestmark = pytest.mark.properties


def wander(observation):
    """A policy that pays no heed to walls."""
    return int(observation["position"] @ (3, 5) + observation["window"].sum()) % 4


WHOLE = int(os.environ.get("AGENTSEARCH_TEST_TEAMS", "0"))
AGENTS = {"dstar-lite": "dstar-lite", "lss-lrta": "lss-lrta", "plain": PlainLRTA(), "policy": wander}
if WHOLE:
    MORE = "sector-lrta lrta rtaa dalss-lrta wlss-lrta learned-lrta flrta falcons lrts ribs tbaa astar hpa pra"
    AGENTS |= {name: name for name in [*MORE.split(), "least-visited", "q-learning"]}
SCENES_EACH = math.ceil(WHOLE / len(AGENTS)) or 6
BUSY_TICKS = 40
MOST_TICKS = 20_000


def scenes(name):
    first = list(AGENTS).index(name) * SCENES_EACH
    return range(first, first + SCENES_EACH)


class Scene:
    """A small map whose walls change, and a record of what has been reported of it."""

    def __init__(self, seed):
        self.seed = seed
        self.random = random = np.random.default_rng(seed)
        self.shape = tuple(random.integers(3, 14, size=2).tolist())
        self.walls = random.random(self.shape) < random.choice([0, 0.15, 0.3, 0.45])
        self.walls[0, :2] = False
        self.settings = {"connectivity": [8, 4][seed % 2], "forget_after": [None, None, 3][seed % 3]}
        self.barred_until = np.zeros(self.shape)  # by cell: the tick until which its latest report forbids it
        if random.random() < 0.3:
            self.settings["map"] = self.walls.copy()
            self.barred_until[self.walls] = np.inf
        self.tick = 0

    def any_cell(self):
        return int(self.random.integers(self.shape[1])), int(self.random.integers(self.shape[0]))

    def open_cells(self):
        return [(x, y) for y, x in self.random.permutation(np.argwhere(~self.walls)).tolist()]

    def report(self, listeners, middle, radius, lasting=False):
        left, top = max(middle[0] - radius, 0), max(middle[1] - radius, 0)
        area = np.s_[top : middle[1] + radius + 1, left : middle[0] + radius + 1]
        for listener in listeners:
            listener.see(self.walls[area], (left, top), lasting=lasting)
        lifetime = np.inf if lasting else self.settings["forget_after"] or np.inf
        until = np.maximum(self.barred_until[area], self.tick + lifetime)
        self.barred_until[area] = np.where(self.walls[area], until, 0)

    def stir(self, listeners, places):
        """Begin a tick: change a cell, even under a unit, and report some cells, not always those near the units."""
        self.tick += 1
        if self.random.random() < 0.5:
            x, y = self.any_cell()
            self.walls[y, x] ^= y > 0
            self.report(listeners, (x, y), radius=0, lasting=bool(self.random.random() < 0.2))
        for place in places:
            if self.random.random() < 0.5:
                self.report(listeners, place, radius=int(self.random.integers(1, 4)))

    def give_orders(self, units):
        goal, chance = self.any_cell(), self.random.random()
        for unit in units:
            if chance < 0.15:
                unit.order(goal)
            elif chance < 0.3:
                unit.goal = goal

    def check_move(self, here, there):
        (x, y), (to_x, to_y) = here, there
        assert 0 <= to_x < self.shape[1]
        assert 0 <= to_y < self.shape[0]
        assert self.settings["connectivity"] == 8 or x == to_x or y == to_y
        for column, row in {there, (to_x, y), (x, to_y)} - {here}:
            assert self.barred_until[row, column] <= self.tick, f"scene {self.seed}: into a reported wall"

    def distances_to(self, goal):
        dy, dx = np.abs(np.indices(self.shape) - np.reshape(goal[::-1], (2, 1, 1)))
        diagonal = math.sqrt(2) if self.settings["connectivity"] == 8 else 2
        return np.abs(dx - dy) + diagonal * np.minimum(dx, dy)


def play_busily(scene, team):
    """Check guarantees 1 and 2 among changing walls, new orders, strangers, and units that come and go."""
    random, cells = scene.random, scene.open_cells()
    rally_point = scene.any_cell()
    starts = cells[: random.integers(1, 31)]
    places = {team.add(rally_point if random.random() < 0.4 else scene.any_cell()): start for start in starts}
    others = [scene.any_cell() for _ in range(random.integers(4))]
    for _ in range(BUSY_TICKS):
        scene.stir([team], places.values())
        units = list(places)
        chosen = units[random.integers(len(units))]
        scene.give_orders([chosen])
        if random.random() < 0.05:
            places[chosen.teammate()] = places.pop(chosen)
            team.remove(chosen)
        others = [scene.any_cell() if random.random() < 0.15 else cell for cell in others]
        moves = team.step(places, others)
        check_no_collision(places, moves, others)
        for unit, there in moves.items():
            scene.check_move(places[unit], there)
            assert (unit.status == "arrived") == (there == unit.goal)
            assert there in (places[unit], unit.goal) or (unit.status, unit.route[0]) == ("moving", there)
        places = moves
    return list(places)


def check_that_it_settles(scene, team, unit):
    """Check guarantee 3 for a unit that is left alone on a map that is all in sight and no longer changes."""
    places = {unit: scene.open_cells()[0]}
    regions = ndimage.label(~scene.walls)[0]
    distances = scene.distances_to(unit.goal)
    least = distances[regions == regions[places[unit][::-1]]].min()

    def tick():
        team.see(scene.walls, (0, 0))
        places.update(team.step(places))
        return places[unit]

    for _ in range(MOST_TICKS):
        rests_at = tick()
        if unit.status in ("arrived", "no route"):
            break
    assert unit.status == ("no route" if least else "arrived"), f"scene {scene.seed}"
    assert distances[rests_at[::-1]] == pytest.approx(least), f"scene {scene.seed}"
    tick()
    trail = []
    assert not searches_within(unit, lambda: trail.extend(tick() for _ in range(20))), f"scene {scene.seed}"
    assert set(trail) == {rests_at}


@pytest.mark.parametrize("name", AGENTS)
def test_units_never_collide_or_enter_a_reported_wall_and_then_go_as_near_as_they_can(name):
    for seed in scenes(name):
        scene = Scene(seed)
        team = Team(AGENTS[name], scene.shape, **scene.settings)
        units = play_busily(scene, team)
        if name != "policy":
            for unit in units[:3]:
                check_that_it_settles(scene, team, unit)


@pytest.mark.parametrize("name", [name for name in AGENTS if name != "policy"])
def test_units_that_have_arrived_make_way_for_a_crowd_that_gathers_and_then_go_back(name):
    for seed in scenes(name):
        random = np.random.default_rng(seed)
        team = Team(AGENTS[name], (9, 12), connectivity=[8, 4][seed % 2])
        fence = {team.add((3, y)): (3, y) for y in range(9)}
        starts = random.permutation([(x, y) for x in range(3) for y in range(9)])[: random.integers(1, 13)]
        crowd = {team.add((9, 4)): (x, y) for x, y in starts.tolist()}
        places = fence | crowd
        for _ in range(MOST_TICKS):
            before, places = places, play(team, places, ticks=1)[0]
            if places == before and {unit.status for unit in fence} == {"arrived"}:
                gathered = [places[unit] for unit in crowd]
                if (9, 4) in gathered and all(abs(x - 9) + abs(y - 4) <= 5 for x, y in gathered):
                    break
        else:
            pytest.fail(f"scene {seed} never came to rest")
        assert {unit: places[unit] for unit in fence} == fence


@pytest.mark.parametrize("name", AGENTS)
def test_a_team_of_one_moves_as_a_navigator_does(name):
    for seed in scenes(name):
        scene = Scene(seed)
        goal, here = scene.any_cell(), scene.open_cells()[0]
        alone = Navigator(AGENTS[name], scene.shape, goal, **scene.settings)
        team = Team(AGENTS[name], scene.shape, **scene.settings)
        unit = team.add(goal)
        for _ in range(BUSY_TICKS):
            scene.stir([alone, team], [here])
            scene.give_orders([alone, unit])
            there = alone.step(here)
            scene.check_move(here, there)
            assert team.step({unit: here}) == {unit: there}, f"scene {seed}"
            assert (unit.status, unit.route) == (alone.status, alone.route)
            here = there
