import json

import pytest
from PIL import Image

from tests.worlds import DATA

TRAP = [DATA / "trap.map", "--start", "2,11", "--goal", "28,12"]


def test_compare_with_no_arguments(cli):
    status, out, _ = cli("compare")
    assert status == 0
    answer, table = (part.splitlines() for part in out.split("\n\n"))
    names = ["lrta", "lss-lrta", "ribs", "flrta", "pra"]
    assert [line.split()[0] for line in table if line.split()[0] in names and "  " in line] == names
    assert max(map(len, answer + table)) <= 80
    assert answer[0].startswith("First trial: flrta is ")
    assert "To convergence: flrta is ahead of lss-lrta and the other algorithms." in " ".join(answer)
    assert "about these maps alone" in " ".join(out.split())
    assert "wins" not in out
    assert "wins" in cli("compare", "--intervals")[1]


def test_compare_gives_the_expected_figures(cli):
    _, out, _ = cli("compare", *TRAP, "--agent", "flrta:lookahead=10,weight=10", "--json")
    (row,) = json.loads(out)["agents"]
    figures = [row[key] for key in ("first_cost", "first_expansions", "trials", "total_cost", "total_expansions")]
    assert figures == pytest.approx([128.8823, 195, 11, 609.9016, 726], abs=1e-3)


def test_cut_off_runs_are_not_averaged_as_converged(cli):
    arguments = ["compare", *TRAP, "-a", "lrta", "--max-moves", 2000]
    (row,) = json.loads(cli(*arguments, "--json")[1])["agents"]
    assert (row["first_solved"], row["converged"], row["total_cost"]) == (1, 0, None)
    assert row["at_least"]["total_cost"] == row["runs"][0]["total_cost"]
    assert "converged on 0 of 1" in cli(*arguments)[1]


def test_compare_shows_bounds_and_counts_a_cut_off_run_as_a_loss_to_a_shorter_one(cli):
    arguments = ["compare", *TRAP, "-a", "flrta", "-a", "lrta", "--max-moves", 2000]
    flrta, lrta = json.loads(cli(*arguments, "--json")[1])["agents"]
    found, spent = lrta["against_baseline"]["total_cost"], lrta["at_least"]["total_cost"]
    assert (found["losses"], found["ratio"]["bound"]) == (1, "at least")
    assert found["ratio"]["value"] == pytest.approx(spent / flrta["total_cost"])
    assert f"≥\u00a0{spent:,.0f}" in cli(*arguments)[1]
    assert "≥" not in cli(*arguments, "--max-trials", 1)[1]


def test_compare_on_published_files(cli, movingai):
    assert "den520d.map" in cli("compare", "dao/den520d", "-n", 2)[1]


def test_compare_draws_problems_on_a_bare_map(cli):
    assert len(json.loads(cli("compare", DATA / "cave.map", "-n", 3, "--json")[1])["agents"][0]["runs"]) == 3


def test_run_prints_trials(cli):
    run = json.loads(cli("run", *TRAP, "-a", "lrta", "--json")[1])
    assert (run["trials"], len(run["per_trial"]), run["per_trial"][0]["moves"]) == (152, 152, 1811)
    assert "Converged after 152 trials" in cli("run", *TRAP, "-a", "lrta")[1]
    assert "cut off" in cli("run", *TRAP, "--max-moves", 9)[1]


@pytest.mark.parametrize(("agent", "shows_dead"), [("lrta", False), ("flrta", True), ("ribs", True), ("astar", False)])
def test_a_picture_shows_dead_cells_where_there_are_any(cli, tmp_path, agent, shows_dead):
    assert cli("run", *TRAP, "-a", agent, "--save", tmp_path / "walk.png")[0] == 0
    counts = {colour: count for count, colour in Image.open(tmp_path / "walk.png").convert("RGB").getcolors(10**6)}
    assert (counts.get((0xC7, 0x7D, 0xBB), 0) > 5000) == shows_dead


def test_a_run_that_cannot_be_replayed_is_printed_and_not_drawn(cli, tmp_path):
    agent = "tests.test_testing:Unseeded"
    status, out, err = cli("run", *TRAP, "-a", agent, "--max-moves", 3000, "--save", tmp_path / "walk.png")
    assert (status, (tmp_path / "walk.png").exists()) == (2, False)
    assert "distance" in out
    assert "took other moves" in err


def test_an_animation(cli, tmp_path):
    cli("run", DATA / "trap.map", "--start", "0,0", "--goal", "5,0", "--save", tmp_path / "walk.gif")
    with Image.open(tmp_path / "walk.gif") as image:
        assert image.n_frames == 7  # five moves, and two more trials


def test_agents_are_listed_with_parameters_guarantees_and_papers(cli):
    listed = {each["name"]: each for each in json.loads(cli("agents", "--json")[1])}
    assert listed["flrta"]["parameters"].items() >= {"lookahead": "10", "weight": "10", "skip_dead": "false"}.items()
    assert all(each["guarantee"] and each["summary"] for each in listed.values())
    assert "Furcy and Koenig" in cli("agents")[1]


@pytest.mark.parametrize("command", ["compare", "run"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([DATA / "trap.map", "--start", "8,4", "--goal", "0,0"], "start (8, 4) is on a blocked cell"),
        ([DATA / "trap.map", "--start", "0,0", "--goal", "0,99"], "off the map"),
        ([DATA / "trap.map", "--start", "0", "--goal", "0,1"], "--start must be X,Y"),
        (["S.#G", "--start", "0,0", "--goal", "3,0"], "unreachable"),
        (["[red]missing.map"], "no map '[red]missing.map'"),
        (["missing.scen"], "no scenario"),
        ([DATA / "small_runs.csv"], "small_runs.csv, line 1"),
        (["--agent", "flrt"], "did you mean 'flrta'"),
        (["--agent", "flrta:weight=0"], "weight must be at least 1"),
        (["--radius", "0"], "sensing_radius must be at least 1"),
        (["--diagonal-cost", "3"], "diagonal_cost"),
        (["--max-trials", "0"], "max_trials"),
        (["--max-trials", "many"], "Invalid value for '--max-trials'"),
        (["--raduis", "3"], "--radius"),
    ],
)
def test_bad_input_is_one_line(cli, command, arguments, message):
    status, out, err = cli(command, *arguments)
    assert (status, out) == (2, "")
    (line,) = [line for line in err.splitlines() if not line.startswith("Compiling")]
    assert line.startswith("error: ")
    assert message in line
