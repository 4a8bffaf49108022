"""The memory and the processor time of a run."""

import sys
import threading
import time

import numpy as np
import pytest

from agentsearch_gym import Agent, load_map, make_agent, run_trials
from agentsearch_gym.core.occupancy import occupied_bytes
from agentsearch_gym.jit.zeros import lazy_zeros
from tests.worlds import make


class East(Agent):
    """Walks east and counts nothing. Before each move it calls `think` with itself and its x."""

    def __init__(self, think=lambda agent, x: None):
        self.think = think

    def prepare(self, briefing):
        self.table, self.array, self.known = {}, np.zeros(10_000), briefing.known_map

    def act(self, observation):
        self.think(self, int(observation["position"][0]))
        return 2


def lane(length=6, width=6):
    return make(load_map(np.zeros((1, width))), (0, 0), (length - 1, 0), sensing_radius=None)


def test_an_array_counts_whole_and_once():
    pairs = np.zeros(200, [("g", np.int64), ("parent", np.int32)])
    assert occupied_bytes((pairs, pairs[:9], pairs["g"], np.zeros(99))) == 200 * 12 + 99 * 8
    assert occupied_bytes((pairs[:9], np.ones(5, np.uint8)), given=[pairs]) == 5


def test_an_array_too_large_to_read_is_weighed_too():
    assert occupied_bytes(lazy_zeros(2**26, np.int64).reshape(2, -1)) == 2**29


def memory_after(env, agent):
    run_trials(env, agent)
    return agent.memory_bytes()


def test_a_plain_agents_memory_is_its_arrays_and_collections_without_the_known_map():
    def memory(think):
        return memory_after(lane(), East(think))

    def note(agent, x):
        agent.table[x] = x / 2

    empty = sys.getsizeof({}) + 10_000 * 8
    assert memory(lambda agent, x: None) == empty
    assert memory(note) > empty + 5 * (sys.getsizeof(1) + sys.getsizeof(0.5))
    assert memory(lambda agent, x: setattr(agent, "opaque", threading.Lock())) is None


def memory_on_open_map(name, side):
    return memory_after(make(load_map(np.zeros((side, side))), (2, 2), (12, 2)), make_agent(name))


@pytest.mark.parametrize("side", [32, 64])
def test_lrta_takes_eight_bytes_a_cell(side):
    cells_with_margin = (side + 4) ** 2
    assert memory_on_open_map("lrta", side) == 8 * cells_with_margin


@pytest.mark.parametrize("name", ["flrta", "astar", "dstar-lite", "tbaa", "sector-lrta"])
def test_an_agent_with_a_map_and_a_search_takes_more_than_lrta(name):
    assert memory_on_open_map(name, 32) > memory_on_open_map("lrta", 32)


def test_an_agent_that_learns_nothing_takes_the_same_on_any_map():
    assert memory_on_open_map("greedy", 32) == memory_on_open_map("greedy", 320) < 1000


def test_processor_time_stands_still_while_the_thread_does():
    result = run_trials(lane(), East(lambda agent, x: time.sleep(0.01)), max_trials=2, until_converged=False)
    assert 0 <= result.first_cpu_seconds <= result.cpu_seconds <= result.seconds - 0.05
