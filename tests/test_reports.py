"""What a `Navigator` makes of the arrays, cells and policies that games and robots really have."""

import gc
import threading

import numpy as np
import pytest

from agentsearch_gym import InputError, Navigator, make_agent

OPEN = np.zeros((2, 3), bool)


def on_terrain():
    return Navigator("dstar-lite", goal=(2, 0), costs=np.full((2, 3), 2), connectivity=4)


def refusal(call, *arguments, **options):
    with pytest.raises(InputError) as raised:
        call(*arguments, **options)
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize("cost", [0, -1, 0.5, 2.5, 256, np.nan])
def test_a_free_cell_with_a_wrong_cost_is_named_and_nothing_changes(cost):
    unit = on_terrain()
    assert f"(2, 1) costs {cost}" in refusal(unit.see, [[1, 0]], (1, 1), costs=[[1, cost]])
    assert not unit.believed_map().any()


@pytest.mark.parametrize("costs", [[[2, np.inf, 2], [2, 2, 2]], np.ma.masked_equal([[2, 0, 2], [2, 2, 2]], 0)])
def test_a_masked_or_infinite_cost_is_a_wall(costs):
    unit = on_terrain()
    unit.see(OPEN, (0, 0), costs=costs)
    assert unit.believed_map().tolist() == [[0, 1, 0], [0, 0, 0]]
    assert not OPEN.any()


@pytest.mark.parametrize("junk", [0, -1, 300, np.inf, np.nan, None])
def test_the_cost_of_a_wall_or_a_cell_that_is_unseen_or_off_the_map_does_not_matter(junk):
    unit = on_terrain()
    walls, visible = [[0, 0, 1, 0]], [[1, 0, 1, 1]]
    unit.see(walls, (-1, 1), visible=visible, costs=[[junk, junk, junk, 9]])
    assert unit.believed_map().tolist() == [[0, 0, 0], [0, 1, 0]]


def test_costs_in_columns_first_order_steer_the_unit():
    unit = on_terrain()
    assert unit.step((0, 0)) == (1, 0)
    unit.see(OPEN, (0, 0), costs=np.asfortranarray([[1.0, 99.0, 1.0], [1.0, 1.0, 1.0]]))
    assert unit.step((0, 0)) == (0, 1)


@pytest.mark.parametrize(
    "scan",
    [*([[1, junk], [0, 0]] for junk in (-1, 255, np.nan, None)), np.ma.masked_equal([[1, 7], [0, 0]], 7)],
)
def test_an_unseen_cell_may_hold_anything_but_a_seen_one_may_not(scan):
    unit = Navigator("lrta", (2, 2), (1, 1))
    refusal(unit.see, scan, (0, 0), visible=np.ones((2, 2)))
    unit.see(scan, (0, 0), visible=[[1, 0], [1, 1]])
    assert unit.believed_map().tolist() == [[1, 2], [0, 0]]


@pytest.mark.parametrize("border", [0, 2])
def test_a_whole_level_must_be_indexed_y_first(border):
    unit, level = Navigator("lrta", (4, 7), (1, 1)), np.pad(np.zeros((4, 7), bool), border)
    assert "indexed [x, y]" in refusal(unit.see, level.T, (-border, -border))
    unit.see(level, (-border, -border))
    assert not unit.believed_map().any()


@pytest.mark.parametrize("pair", [lambda *cell: tuple(map(float, cell)), lambda *cell: np.array(cell, np.float32)])
def test_every_cell_may_be_given_in_whole_floats(pair):
    unit = Navigator("lrta", (2, 3), pair(0, 1))
    unit.goal = pair(2, 0)
    unit.see(blocked=[pair(1, 0)], free=[pair(2, 1)])
    unit.see([[0]], corner=pair(1, 1))
    assert unit.believed_map().tolist() == [[2, 1, 2], [2, 0, 0]]
    assert repr((unit.goal, unit.step(pair(0, 0)))) == "((2, 0), (0, 1))"
    for wrong in (0.5, np.nan, np.inf):
        assert "two whole numbers" in refusal(unit.step, pair(0, wrong))


class Client:
    def __init__(self):
        self.lock = threading.Lock()

    def reply(self, text):
        return "E"


def test_a_policy_that_cannot_be_copied_drives_one_unit_at_a_time():
    policy = make_agent(Client().reply, text=True)
    unit = Navigator(policy, (2, 3), (2, 0))
    assert "only one unit" in refusal(unit.teammate)
    assert "only one unit" in refusal(Navigator, policy, (2, 3), (0, 1))
    assert unit.step((0, 0)) == (1, 0)
    del unit
    gc.collect()  # the refusals above still refer to it
    assert Navigator(policy, (2, 3), (2, 1)).step((0, 1)) == (1, 1)


def test_units_share_a_client_that_a_plain_function_calls():
    client = Client()
    unit = Navigator(make_agent(lambda text: client.reply(text).upper(), text=True), (2, 3), (2, 0))
    assert unit.teammate().step((0, 0)) == (1, 0)
