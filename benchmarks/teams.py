"""What a `Team` costs a game, and how many of its units get through. `python benchmarks/teams.py`.

With `--shares` it prints the shares of units that arrive, by agent, map and number of units, as Markdown tables.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import networkx as nx
import numpy as np
from navigator import RADIUS, cartpole_seconds
from ratios import Ratio, show
from scipy import ndimage

from agentsearch_gym import Navigator, Team, load_scenario
from agentsearch_gym.grid.map import Position

GAME_AGENTS = ["dstar-lite", "sector-lrta"]
OTHER_AGENTS = ["astar", "lss-lrta", "flrta", "lrta"]
LARGE_TEAM = 500
TIMED_TICKS = 300
CROWDS = [16, 64, 128]
CROWD_TICKS = 128
MAZE_TICKS = 256
MAPS = 10

Places = dict[Navigator, Position]
MapMaker = Callable[[np.random.Generator], np.ndarray]


def tick(team: Team, padded: np.ndarray, places: Places, leave: bool = True) -> Places:
    """Report the square round each unit, and return the next places. Units may `leave` the map as they arrive."""
    for x, y in places.values():
        team.see(padded[y : y + 2 * RADIUS + 1, x : x + 2 * RADIUS + 1], corner=(x - RADIUS, y - RADIUS))
    moves = team.step(places)
    return {unit: place for unit, place in moves.items() if unit.status != "arrived"} if leave else moves


def set_out(team: Team, walls: np.ndarray, count: int, random: np.random.Generator) -> Places:
    """Add units whose starts and goals are all different cells of the largest open region."""
    regions = ndimage.label(~walls)[0]
    largest = np.bincount(regions[regions > 0]).argmax()
    cells = [(x, y) for y, x in random.permutation(np.argwhere(regions == largest))[: 2 * count].tolist()]
    return {team.add(goal): start for start, goal in zip(cells[:count], cells[count:], strict=True)}


def padded_for_sight(walls: np.ndarray) -> np.ndarray:
    return np.pad(walls, RADIUS, constant_values=True).astype(np.int8)


def tick_cost(agent: str, is_map_given: bool) -> Ratio:
    """Time a large team's ticks by turns with CartPole, so that both meet the same load on the machine."""
    walls = load_scenario("rooms-512")[0].map.blocked
    team = Team(agent, map=walls) if is_map_given else Team(agent, walls.shape)
    places = set_out(team, walls, LARGE_TEAM, np.random.default_rng(0))
    padded = padded_for_sight(walls)
    seconds, units, cartpole = [], [], []
    for number in range(TIMED_TICKS):
        units.append(len(places))
        began = time.process_time()
        places = tick(team, padded, places)
        seconds.append(time.process_time() - began)
        if number % 30 == 0:
            cartpole.append(cartpole_seconds())
    mean = sum(seconds[1:]) / sum(units[1:])
    median = np.median(np.divide(seconds, units))
    work = f"A tick of {LARGE_TEAM} {agent} on {'a given' if is_map_given else 'an unknown'} map, a unit, by CartPole"
    detail = f"{mean * 1e6:.0f} µs, median {median * 1e6:.0f}; the first tick took {seconds[0] * 1e3:.0f} ms in all"
    return Ratio(work, mean / float(np.median(cartpole)), target=5, at_most=True, detail=detail)


def clutter(random: np.random.Generator) -> np.ndarray:
    return random.random((32, 32)) < 0.3


def maze(random: np.random.Generator) -> np.ndarray:
    """Return a maze of 31×31 cells with no loops, whose corridors are one cell wide."""
    rooms = nx.grid_2d_graph(16, 16)
    nx.set_edge_attributes(rooms, {edge: random.random() for edge in rooms.edges}, "weight")
    walls = np.ones((31, 31), bool)
    walls[::2, ::2] = False
    for (x, y), (next_x, next_y) in nx.minimum_spanning_edges(rooms, data=False):
        walls[y + next_y, x + next_x] = False
    return walls


def share_arrived(
    agent: str, count: int, new_map: MapMaker = clutter, ticks: int = CROWD_TICKS, leave: bool = True
) -> float:
    """Return the share of units that have left by their goals, or else stand on them, at the end on unknown maps."""
    late = 0
    for seed in range(MAPS):
        random = np.random.default_rng(seed)
        walls = new_map(random)
        team = Team(agent, walls.shape, connectivity=4)
        places = set_out(team, walls, count, random)
        padded = padded_for_sight(walls)
        for _ in range(ticks):
            places = tick(team, padded, places, leave)
        late += sum(unit.status != "arrived" for unit in places)
    return 1 - late / (count * MAPS)


def measure() -> Iterator[Ratio]:
    for agent in GAME_AGENTS:
        yield tick_cost(agent, is_map_given=True)
        yield tick_cost(agent, is_map_given=False)
    for agent in GAME_AGENTS:
        yield Ratio(f"Of 128 {agent} in clutter, those that arrive", 100 * share_arrived(agent, 128), 95, unit="%")


def print_table(heading: str, rows: dict[str, Callable[[int], float]]) -> None:
    print(f"\n| {heading} |", " | ".join(f"{count} units" for count in CROWDS), "|")
    print("|---|" + "--:|" * len(CROWDS))
    for name, share in rows.items():
        print(f"| {name} |", " | ".join(f"{share(count):.1%}" for count in CROWDS), "|", flush=True)


def print_shares() -> None:
    print_table("Agent", {f"`{agent}`": partial(share_arrived, agent) for agent in GAME_AGENTS + OTHER_AGENTS})
    planner = partial(share_arrived, "dstar-lite")
    harder = {
        "Clutter, and units stay": partial(planner, leave=False),
        "Mazes, and units leave": partial(planner, new_map=maze, ticks=MAZE_TICKS),
        "Mazes, and units stay": partial(planner, new_map=maze, ticks=MAZE_TICKS, leave=False),
    }
    print_table("Scene", harder)


if __name__ == "__main__":
    if "--shares" in sys.argv:
        print_shares()
    else:
        show(measure())
