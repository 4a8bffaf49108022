import asyncio
import warnings
from functools import partial

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest

from agentsearch_gym import InputError, generate_problem, load_results, make_agent, run_study, run_trials
from agentsearch_gym.errors import InputWarning
from agentsearch_gym.grid.moves import MOVE_NAMES
from agentsearch_gym.learning import run_batch_trials
from agentsearch_gym.learning.policies.replies import action_named
from tests.worlds import make

pytestmark = pytest.mark.usefixtures("unsaved_figures")

HOOK = ["....", ".#..", ".#.."]
OPEN = ["..."] * 3
AIM = "Reach the goal at the least cost. "
ASK = "Reply with one of these moves, and nothing else: "


def town():
    roads = nx.Graph()
    roads.add_weighted_edges_from([("home", "park", 4), ("park", "work", 2.5), ("home", "work", 9)])
    return gym.make("AgentSearch/Graph-v0", graph=roads, start="home", goal="work")


def first_text(env, **options):
    shown = []
    agent = make_agent(lambda text: shown.append(text) or text.split()[-1], text=True, **options)
    run_trials(env, agent, max_moves=1)
    return [line for line in shown[0].splitlines() if not line.startswith(AIM)]


def replying(*replies):
    remaining = iter(replies)
    return make_agent(lambda text: next(remaining), text=True)


def test_the_window_is_shown_with_the_goal_and_the_legal_moves():
    assert first_text(make(HOOK, (2, 1), (0, 2), sensing_radius=2)) == [
        "You are at (2, 1). The goal is at (0, 2): 2 west, 1 south.",
        "North is up. Key: A you, G goal, # wall, . free.",
        *("# # # # #", ". . . . #", ". # A . #", "G # . . #", "# # # # #"),
        f"{ASK}N, NE, E, SE, S",
    ]


def test_a_goal_beyond_the_window_is_not_drawn_and_four_moves_have_four_names():
    lines = first_text(make(HOOK, (2, 1), (0, 0), sensing_radius=1, connectivity=4))
    assert lines[0].endswith("2 west, 1 north.")
    assert lines[2:] == [". . .", "# A .", "# . .", f"{ASK}N, E, S"]


def test_hidden_cells_are_not_shown_as_free():
    lines = first_text(make(["..#.."], (1, 0), (0, 0), sensing_radius=None, line_of_sight=True))
    assert lines[1:3] == ["North is up. Key: A you, G goal, # wall, . free, ? unseen.", "G A # ? ?"]


def test_the_whole_map_is_shown_without_its_padding():
    small, large = (generate_problem("rooms", size, 0) for size in (8, 12))
    env = gym.make("AgentSearch/Grid-v0", scenario=[small, large], sensing_radius=None)
    env.reset(options={"problem": 0})
    cells = np.array([line.split() for line in first_text(env)[2:-1]])
    np.testing.assert_equal(cells == "#", small.map.blocked)
    assert (cells[small.start[::-1]], cells[small.goal[::-1]]) == ("A", "G")


def test_terrain_shows_every_cost():
    env = make(["..#", "..."], (0, 0), (2, 1), costs=[[3, 255, 1], [1, 20, 7]], sensing_radius=None)
    assert first_text(env)[2:4] == [" A3 255   #", "  1  20  G7"]


def test_on_a_graph_a_move_is_named_by_its_node():
    assert first_text(town()) == [
        "You are at node 0. The goal is node 2.",
        "Node 1: 4 from here, and at least 0 from the goal.",
        "Node 2: 9 from here, and at least 0 from the goal.",
        f"{ASK}1, 2",
    ]
    assert run_trials(town(), replying("1", "2\n"), max_trials=1).costs.tolist() == [6.5]


def test_a_new_trial_is_announced_to_a_function_for_repeated_trials():
    assert first_text(town(), repeated_trials=True)[0] == "A new trial begins."


@pytest.mark.filterwarnings("error::agentsearch_gym.errors.InputWarning")
def test_names_count_in_any_case_and_a_blocked_move_is_still_a_valid_reply():
    result = run_trials(make(HOOK, (0, 1), (2, 0)), replying("E", " n\n", "e", "E"), max_trials=1, record=True)
    assert result.path().tolist() == [[0, 1], [0, 1], [0, 0], [1, 0], [2, 0]]
    assert result.counters["invalid_replies"].tolist() == [0]


@pytest.mark.parametrize(
    ("settings", "reply"),
    [*(({}, each) for each in ("", "No, IT'S hard", "<think>N", None, 2, ["N"])), ({"connectivity": 4}, "N or NE")],
    ids=repr,
)
def test_a_reply_that_names_no_move_loses_a_move_even_where_every_move_is_legal(settings, reply):
    with pytest.warns(InputWarning, match="names no move"):
        result = run_trials(make(OPEN, (1, 1), (1, 0), **settings), replying(reply, "N"), max_trials=1, record=True)
    assert result.path().tolist() == [[1, 1], [1, 1], [1, 0]]
    assert (result.costs.tolist(), result.summary()["total_invalid_replies"]) == ([2], 1)


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        *((each, "NE") for each in ("NE.", " ne!\n", "Move: NE", "**NE**", "_NE_", '{"move": "NE"}', "(North East)")),
        *((each, "NE") for each in ("north-east", "NORTHEAST", "north\u2013east", "I head north-eastwards.")),
        ("The goal is north, but a wall is in the way, so: W", "W"),
        ("South is blocked.\nNorth\neast", "E"),
        ("<think>N or E?</think>\nSouthwest", "SW"),
        ("Perhaps N.</think>se", "SE"),
        ("<THINK>N</THINK> E <think>or W", "E"),
        ("N. LET'S GO! That's the least cost, and the news is best.", "N"),
        ("I am stuck, e.g. by a beast in the Western NEWS", None),
    ],
)
def test_the_move_is_the_last_that_a_reply_names_outside_its_thoughts(reply, move):
    assert action_named(reply, MOVE_NAMES) == (move and MOVE_NAMES.index(move))


@pytest.mark.parametrize(
    ("reply", "action"),
    [("Node 12.", 1), ("Not 12 but 7, at a cost of 2.12, towards node 99", 0), ("712", None), ("N", None)],
)
def test_on_a_graph_the_move_is_the_last_neighbour_that_is_named(reply, action):
    assert action_named(reply, ["7", "12"]) == action


@pytest.mark.parametrize(
    ("settings", "costs"),
    [
        ({}, "A straight move costs 1 and a diagonal one 1.41."),
        ({"connectivity": 4}, "A move costs 1."),
        ({"diagonal_cost": 2, "costs": np.full((3, 3), 2)}, "diagonal one 2, times the mean of its two cells' costs."),
    ],
)
def test_the_prompt_states_the_aim_and_what_moves_cost(settings, costs):
    shown = []
    run_trials(make(OPEN, (1, 1), (1, 0), **settings), make_agent(lambda text: shown.append(text) or "N", text=True))
    first_line = shown[0].splitlines()[0]
    assert (first_line.startswith(AIM), first_line.endswith(costs)) == (True, True)


@pytest.mark.filterwarnings("ignore::agentsearch_gym.errors.InputWarning")
def test_the_next_prompt_says_that_a_reply_named_no_move_and_ten_in_a_row_are_an_error():
    shown, replies = [], iter([*["Hm."] * 9, "S", *["I cannot."] * 99])
    agent = make_agent(lambda text: shown.append(text) or next(replies), text=True)
    with pytest.raises(InputError, match="10 replies in a row named no move, the last being 'I cannot"):
        run_trials(make(OPEN, (1, 1), (1, 0), max_episode_steps=4), agent)
    assert [text.startswith("Your last reply named no move") for text in shown] == [False, *[True] * 9] * 2


async def ask(text):
    return "N"


class AsyncClient:
    async def __call__(self, text):
        return "N"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{"text": True}, {}])
@pytest.mark.parametrize("function", [ask, partial(ask), AsyncClient(), lambda text: ask(text)])
def test_an_async_function_is_refused_with_the_remedy(function, options):
    with pytest.raises(InputError, match=r"async function.*asyncio\.run"):
        run_trials(make(OPEN, (1, 1), (1, 0)), make_agent(function, **options))


def test_the_remedy_for_an_async_function_works():
    agent = make_agent(lambda shown: asyncio.run(ask(shown)), text=True)
    assert run_trials(make(OPEN, (1, 1), (1, 0)), agent, max_trials=1).costs.tolist() == [1]


def test_an_invalid_reply_does_not_slip_into_a_move():
    agent, env = make_agent(lambda text: "", text=True), make(OPEN, (1, 1), (1, 0), slip=0.5)
    with pytest.warns(InputWarning):
        assert run_trials(env, agent, max_moves=9).cells.tolist() == [1]


@pytest.mark.parametrize("leaves", [2, 64])
def test_at_a_node_with_the_most_edges_it_costs_the_dearest_edge(leaves):
    star = nx.Graph((0, leaf, {"weight": leaf}) for leaf in range(1, leaves + 1))
    env = gym.make("AgentSearch/Graph-v0", graph=star, start=0, goal=1)
    with pytest.warns(InputWarning):
        result = run_trials(env, replying("0", "1"), max_trials=1, record=True)
    assert (result.path(), result.costs.tolist()) == ([0, 0, 1], [leaves + 1])


def test_one_notice_quotes_a_reply_on_one_harmless_line():
    agent = make_agent(lambda text: "\x1b[2J\n\u202e" + text.lower()[:9] * 100, text=True)
    with warnings.catch_warnings(record=True, action="always") as caught:
        results = run_batch_trials(
            [generate_problem("rooms", 8, key) for key in range(2)], agent, trials=3, max_episode_steps=3
        )
    (notice,) = (str(each.message) for each in caught)
    assert notice.startswith(r"the reply '\x1b[2J\n\u202ereach the")
    assert notice.isprintable()
    assert len(notice) < 200
    assert [each.counters["invalid_replies"].tolist() for each in results] == [[3] * 3] * 2


def test_a_study_counts_invalid_replies_and_gives_one_notice(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    code = "chatty = lambda text: 'Let me think.'\nterse = lambda text: text.split()[-1]"
    (tmp_path / "talkers.py").write_text(code, encoding="utf-8")
    agents = ["talkers:chatty:text=true", "talkers:terse:text=true"]
    study = {"scenario": "rooms", "size": 8, "sample": 3, "trials": 1, "max_episode_steps": 5, "agents": agents}
    runs = load_results(run_study(study, "out", workers=0))
    assert runs.sort("agent")["total_invalid_replies"].to_list() == [5, 5, 5, 0, 0, 0]
    assert caplog.text.count("the reply 'Let me think.") == 1
    assert "15 of the 15 replies" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("other", ["features", "belief", "batched"])
def test_text_is_refused_beside_other_inputs(other):
    with pytest.raises(InputError, match="one observation at a time"):
        make_agent(lambda text: text, text=True, **{other: True})


def test_a_function_that_makes_an_agent_from_text_is_not_taken_for_a_policy():
    assert make_agent(lambda text: make_agent(text), text="flrta:lookahead=3").lookahead == 3
