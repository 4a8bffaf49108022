"""What the tests of teams share: a plain agent, and checks that a game would make."""

import numpy as np

from agentsearch_gym import Agent
from agentsearch_gym.grid.moves import DX, DY


class PlainLRTA(Agent):
    """LRTA* in plain Python, which never notices that it has no route."""

    def prepare(self, briefing):
        self.h = briefing.grid.open_distances(briefing.goal)

    def act(self, observation):
        x, y = observation["position"]
        options = []
        for action in np.flatnonzero(self.briefing.legal_actions(observation)):
            move = self.briefing.movement.move_of(action)
            options.append((np.hypot(DX[move], DY[move]) + self.h[y + DY[move], x + DX[move]], action))
        distance, action = min(options)
        self.h[y, x] = max(self.h[y, x], distance)
        return action


def check_no_collision(places, moves, others=()):
    assert moves.keys() == places.keys()
    assert len(set(moves.values())) == len(moves), "two share a cell"
    movers = {places[unit]: there for unit, there in moves.items() if there != places[unit]}
    for (x, y), (to_x, to_y) in movers.items():
        assert max(abs(to_x - x), abs(to_y - y)) == 1
        assert (to_x, to_y) not in others
        assert movers.get((to_x, to_y)) != (x, y), "two swap"
        if to_x != x and to_y != y:
            assert movers.get((to_x, y)) != (x, to_y), "two cross"
            assert movers.get((x, to_y)) != (to_x, y), "two cross"


def play(team, places, ticks, others=()):
    """Return the units' places after each tick."""
    history = []
    for _ in range(ticks):
        moves = team.step(places, others)
        check_no_collision(places, moves, others)
        history.append(moves)
        places = moves
    return history


def searches_within(unit, action):
    """Tell whether an action makes a unit ask its agent, or search the map itself."""
    pilot, search = unit._journey.pilot, unit._shared.search
    asked, ask = [], pilot.ask
    pilot.ask = lambda here: asked.append(here) or ask(here)
    search.state.expansions = -1  # every search begins by setting this to 0
    action()
    del pilot.ask
    return bool(asked) or search.state.expansions != -1
