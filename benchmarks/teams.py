"""What a `Team` costs a game, and how many of its units get through. `python benchmarks/teams.py`.

With `--shares` it prints the share of units that arrive, by agent and by the number of units, as a Markdown table.
"""

import sys
import time
from collections.abc import Iterator

import numpy as np
from navigator import RADIUS, cartpole_seconds
from ratios import Ratio, show
from scipy import ndimage

from agentsearch_gym import Navigator, Team, load_scenario
from agentsearch_gym.grid.map import Position

GAME_AGENTS = ["dstar-lite", "sector-lrta"]
OTHER_AGENTS = ["astar", "tbaa", "lss-lrta", "flrta", "lrta"]
LARGE_TEAM, TIMED_TICKS = 500, 300
CROWDS, CROWD_TICKS, CLUTTERED_MAPS = [16, 64, 128, 256], 128, 20

Places = dict[Navigator, Position]


def tick(team: Team, padded: np.ndarray, places: Places) -> Places:
    """Report the square round each unit, and return the next places of those that have yet to arrive."""
    for x, y in places.values():
        team.see(padded[y : y + 2 * RADIUS + 1, x : x + 2 * RADIUS + 1], corner=(x - RADIUS, y - RADIUS))
    return {unit: place for unit, place in team.step(places).items() if unit.status != "arrived"}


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


def share_arrived(agent: str, count: int) -> float:
    """Return the share of units that arrive in time on unknown 32×32 maps with 30% walls. Each then leaves the map."""
    left = 0
    for seed in range(CLUTTERED_MAPS):
        random = np.random.default_rng(seed)
        walls = random.random((32, 32)) < 0.3
        team = Team(agent, walls.shape, connectivity=4)
        places = set_out(team, walls, count, random)
        padded = padded_for_sight(walls)
        for _ in range(CROWD_TICKS):
            places = tick(team, padded, places)
        left += len(places)
    return 1 - left / (count * CLUTTERED_MAPS)


def measure() -> Iterator[Ratio]:
    for agent in GAME_AGENTS:
        yield tick_cost(agent, is_map_given=True)
        yield tick_cost(agent, is_map_given=False)
    for agent in GAME_AGENTS:
        yield Ratio(f"Of 128 {agent} in clutter, those that arrive", 100 * share_arrived(agent, 128), 95, unit="%")


def print_shares() -> None:
    print("| Agent |", " | ".join(f"{count} units" for count in CROWDS), "|")
    print("|---|" + "--:|" * len(CROWDS))
    for agent in GAME_AGENTS + OTHER_AGENTS:
        shares = " | ".join(f"{share_arrived(agent, count):.1%}" for count in CROWDS)
        print(f"| `{agent}` | {shares} |", flush=True)


if __name__ == "__main__":
    if "--shares" in sys.argv:
        print_shares()
    else:
        show(measure())
