"""Pictures of walks and runs, and the footprints that they are drawn from."""

import io
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure
from PIL import Image

from agentsearch_gym import GraphProblem, GridMap, InputError, Problem, load_graph, make_agent, run_trials
from agentsearch_gym.envs.by_space import env_for
from agentsearch_gym.grid import picture
from agentsearch_gym.trials.pictures import frames, plot_run, save_walk
from agentsearch_gym.trials.pictures.backdrops import kind_of_backdrop
from agentsearch_gym.trials.pictures.moment import Moment, Runner
from agentsearch_gym.trials.pictures.walks import Walk, draw_walks
from tests.graph.samples import random_graph, weighted
from tests.worlds import DATA

CUP = Problem([".......", "..###..", "....#..", "..###..", "......."], (0, 2), (6, 2))
TRAP = Problem(DATA / "trap.map", (2, 11), (28, 12))
HILL = Problem(costs=[[1, 1, 1, 1], [1, 9, 9, 1], [1, 9, 9, 1]], start=(0, 2), goal=(3, 2))
CORRIDOR = Problem(GridMap([[0] * 60], doors=[[0, 0, 7] + [0] * 57]), (0, 0), (59, 0))
TOWN = GraphProblem(load_graph(random_graph(4)), "n0", "n1")
NO_COORDINATES = GraphProblem(load_graph(weighted((0, 1, 1.0))), 0, 1)
EAST, WEST = 2, 6


def new_axes():
    return Figure((4, 4)).subplots()


def colour_at(axes, x, y):
    """Return the colour that is drawn at a point of the map."""
    canvas = FigureCanvasAgg(axes.figure)
    canvas.draw()
    column, row = axes.transData.transform((x, y)).astype(int)
    return np.asarray(canvas.buffer_rgba())[-1 - row, column, :3].tolist()


def labels_of(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def dots_of(axes):
    [dots] = [each for each in axes.collections if isinstance(each, EllipseCollection)]
    return as_set(dots.get_offsets())


def as_set(places):
    return set(map(tuple, np.reshape(places, (len(places), -1)).tolist()))


@pytest.mark.parametrize(
    ("problem", "settings", "compiled"),
    [(TRAP, {}, True), (CUP, {}, False), (CUP, {"slip": 0.3}, True), (HILL, {}, True), (TOWN, {}, True)],
)
def test_footprints_are_the_places_of_this_run_alone(problem, settings, compiled):
    env, places_of = env_for(problem, **settings), partial(kind_of_backdrop(problem).places_of, problem)
    run_trials(env, make_agent("random"), max_trials=1)
    result = run_trials(env, make_agent("lrta"), max_trials=4, record=True, compiled=compiled)
    cells, _, end = result.footprints
    walks = [result.places(trial) for trial in range(result.trials)]
    assert as_set(places_of(cells)) == as_set(np.concatenate(walks))
    assert as_set(places_of(cells[result.footprints.in_last_trial])) == as_set(walks[-1])
    assert as_set(places_of(np.array([end]))) == as_set(walks[-1][-1:])
    assert len(cells) == result.total_cells
    assert np.count_nonzero(env.world.last_trial == env.world.walker["trial"]) == result.cells[-1]


def test_a_run_that_was_not_recorded_shows_its_last_trial_and_a_tint_for_the_others():
    result, axes = run_trials(env_for(CUP, sensing_radius=1), make_agent("lrta")), new_axes()
    recorded = run_trials(env_for(CUP, sensing_radius=1), make_agent("lrta"), record=True)
    assert plot_run(result, ax=axes) is axes
    assert dots_of(axes) == as_set(recorded.places(-1))
    assert colour_at(axes, 3, 2) == [0xFC, 0xD9, 0xA0]
    assert labels_of(axes) == ["start", "goal", "last trial", "earlier trials"]
    assert axes.get_title().endswith(f"Trial {result.trials} walked 8.8 and converged")


def test_with_its_agent_a_run_shows_the_rise_in_h_and_the_dead_cells():
    agent, axes = make_agent("flrta"), new_axes()
    plot_run(run_trials(env_for(TRAP), agent), agent, axes)
    learned, (_, rise, dead) = agent.learned(), (image.get_array() for image in axes.images)
    expected = learned["h"] - agent.briefing.grid.open_distances(TRAP.goal)
    np.testing.assert_allclose(rise.filled(0), expected * ~TRAP.map.blocked, atol=1e-5)
    np.testing.assert_array_equal(~dead.mask, learned["dead"])
    assert "dead cells" in labels_of(axes)
    assert axes.figure.axes == [axes]


def test_without_axes_it_makes_a_pyplot_figure_and_on_a_graph_it_dots_the_nodes():
    result = run_trials(env_for(TOWN), make_agent("lrta"), record=True)
    axes = plot_run(result)
    assert axes.figure is pyplot.gcf()
    pyplot.close(axes.figure)
    assert dots_of(axes) == as_set(TOWN.network.xy[result.places(-1)])


def test_a_run_that_was_cut_off_on_a_changing_map_says_so_and_shows_where_it_ended():
    env, axes = env_for(Problem(["." * 9, "." * 9], (0, 0), (8, 0)), changing=True), new_axes()
    result = run_trials(env, make_agent("lrta"), max_moves=3, progress=lambda *_: env.change(blocked=[(7, 1)]))
    plot_run(result, ax=axes)
    assert axes.get_title().endswith("as the run left it\nTrial 1 was cut off after walking 3.0")
    assert {line.get_label(): line.get_xydata().tolist() for line in axes.lines}["agent"] == [[3, 0]]
    assert colour_at(axes, 7, 1) == picture.COLOURS[picture.FOGGY_WALL].tolist()


def test_what_cannot_be_drawn_is_refused():
    agent = make_agent("lrta")
    result = run_trials(env_for(CUP), agent)
    undrawable = run_trials(env_for(NO_COORDINATES), agent)
    for arguments, message in [
        ((CUP,), "what run_trials returned"),
        ((result, "lrta"), "the agent that played"),
        ((result, make_agent("lrta")), "has played nothing"),
        ((result, agent), "latest problem is not the run's"),
        ((result, None, Figure()), "one matplotlib Axes"),
        ((undrawable,), "no x and y"),
    ]:
        with pytest.raises(InputError, match=message):
            plot_run(*arguments)
    with pytest.raises(InputError, match="no x and y"):
        draw_walks(new_axes(), NO_COORDINATES, [])
    assert undrawable._repr_png_() is None


def test_a_notebook_gets_a_small_picture_of_a_run_and_no_stray_figure():
    figures = pyplot.get_fignums()
    image = Image.open(io.BytesIO(run_trials(env_for(CUP), make_agent("lrta"))._repr_png_()))
    assert (image.width, pyplot.get_fignums()) == (540, figures)
    assert (np.asarray(image.convert("RGB")) == (0xE8, 0x59, 0x0C)).all(axis=2).any()


def test_walks_that_overlap_are_both_seen_and_one_that_circles_ends_in_a_cross():
    problem, axes = Problem(np.zeros((300, 300), bool), (100, 100), (104, 100)), new_axes()
    straight = np.array([(x, 100) for x in range(100, 105)])
    circling = np.array([(100, 100), *[(101, 100), (102, 100), (102, 101)] * 1000])
    draw_walks(axes, problem, [Walk(straight, "theirs", "red"), Walk(circling, "mine", "blue")])
    theirs, mine, cross, *_ = axes.lines
    assert axes.get_legend_handles_labels()[1] == ["theirs", "mine", "start", "goal"]
    assert theirs.get_linewidth() > mine.get_linewidth() + 1
    assert mine.get_xydata().tolist() == circling[:5].tolist()
    assert (cross.get_marker(), cross.get_xydata().tolist()) == ("X", [[102, 101]])
    assert axes.get_xlim() == (87.5, 116.5)


def test_a_line_is_broken_where_it_would_go_over_an_earlier_step():
    places, axes = np.array([(0, 2), (1, 2), (2, 2), (1, 2), (1, 1)]), new_axes()
    draw_walks(axes, CUP, [Walk(places, "", "red")])
    np.testing.assert_array_equal(axes.lines[0].get_xydata(), [*places[:3], (np.nan, np.nan), *places[3:]])


def shut_behind_the_agent():
    """Return an environment whose agent has gone through the door, and has seen it shut."""
    env = env_for(CORRIDOR, render_mode="ansi")
    env.reset()
    for _ in range(500):
        x = env.world.walker["x"]
        if x == 5 and env.render()[2] == "D":
            return env
        env.step(EAST if x < 5 else WEST)
    raise AssertionError("the door never shut")


def test_a_door_that_shuts_hides_the_trail_behind_it():
    assert shut_behind_the_agent().render().startswith("S.D**A")


def test_a_door_is_shown_shut_only_in_the_panel_that_has_no_walk():
    env, agent = shut_behind_the_agent(), make_agent("lrta")
    agent.begin_trial(env.briefing)
    part = np.s_[0:1, 0:8]
    moment = Moment.now(env, agent, 1, part).with_visits(np.array([(0, 0), (1, 0), (3, 0)]), agent, part)
    walk, learning = new_axes(), new_axes()
    frames._draw_walk(walk, moment, frames.LogNorm(1, 10))
    frames._draw_learning(learning, moment, frames.Normalize(0, 1))
    assert colour_at(walk, 2, 0) == picture.COLOURS[picture.DOOR].tolist()
    assert colour_at(learning, 2, 0) == picture.COLOURS[picture.SHUT_DOOR].tolist()


def test_an_svg_keeps_a_users_text_and_names_only_what_is_drawn(tmp_path):
    env = env_for(Problem(GridMap([[0] * 9], "$5 & $6 <a_b>"), (0, 0), (8, 0)), sensing_radius=None)
    result = run_trials(env, make_agent("lrta"), max_moves=3)
    save_walk(tmp_path / "walk.svg", Runner("mine", env, partial(make_agent, "lrta"), result))
    texts = {each.text for each in ElementTree.parse(tmp_path / "walk.svg").iterfind(".//{*}text")}
    assert texts - {"1", "3", "10", None} == {
        *("mine on $5 & $6 <a_b>", "Trial 1: cut off after walking 3.0", "h raised in 0 cells"),
        *("visits in the trial", "start", "goal", "agent"),
    }


def test_run_saves_a_pdf_with_truetype_fonts(cli, tmp_path):
    assert cli("run", "S..G", "-a", "lrta", "--json", "--save", tmp_path / "walk.pdf")[0] == 0
    content = (tmp_path / "walk.pdf").read_bytes()
    assert b"/FontFile2" in content
    assert b"/Type3" not in content
