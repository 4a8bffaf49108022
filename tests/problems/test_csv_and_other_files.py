import gzip

import pytest
from hypothesis import given, settings

from agentsearch_gym import GridMap, InputError, load_map, load_scenario
from agentsearch_gym.problems.maps import names_a_map
from tests.problems.fuzzing import damaged

CLEAN = "0,1,0\n0,0,1\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", CLEAN),
        ("a.CSV", "\ufeff0, 1, 0\r\n\r\n0, 0, 1"),
        ("a.csv", "0,0;1,0;0,0\n0,0;0,0;1,0\n"),
        ("a.csv", '"0","1","0"\n"0","0","1"\n'),
        ("a.csv", "0,1,0,\n0,0,1,\n,,,\n"),
        ("a.csv", "FALSE,TRUE,FALSE\nFalse,False,True\n"),
        ("a.csv", "# the yard\n" + CLEAN),
        ("a.tsv", "0\t1\t0\n0\t0\t1\n"),
        ("a.txt", "# the yard\n0.0e+00 1.0e+00 0.0e+00\n 0.0e+00  0.0e+00 1.0e+00\n"),
        ("a.txt", CLEAN),
        ("a.csv", "sep=,\n" + CLEAN),
        ("a.csv", "\ufeffsep=;\r\n0,0;1,0;0,0\r\n0;0;1\r\n"),
        ("a.csv", '"sep=,",,\n' + CLEAN),
        ("a.csv", "SEP=;;;\n0;1;0\n0;0;1\n"),
        ("a.csv", "sep=\t\n0\t1\t0\n0\t0\t1\n"),
        ("a.txt", "sep=|\n0|1,0|0\n0|0|1\n||\n"),
        ("a.csv", "type octile\nheight 2\nwidth 3\nmap\n.@.\n..@\n"),
    ],
)
def test_a_csv_however_it_is_saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert names_a_map(str(tmp_path / name))
    assert load_map(tmp_path / name) == GridMap([[0, 1, 0], [0, 0, 1]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,c\n" + CLEAN, "line 1: the cell at x = 0 is 'a'.*no header"),
        ("0,1,2\n" + CLEAN, "line 1: this row numbers the columns"),
        (",0,1\n0,0,1\n1,1,0\n", "line 1: the cell at x = 0 is empty.*index"),
        ("0,1,0\n\n0,0\n", "line 3: this row has 2 cells, but the first has 3"),
        ("0,1\n,\n1,1\n", "line 2: this row has 0 cells"),
        ("0,1,0\n0,-1,17\n", r"only 0 .* but \(1, 1\) is -1.*give it as costs"),
        ("#N/A,1,0\n" + CLEAN, "line 1: the cell at x = 0 is '#n/a'"),
        ("001\n000\n", "put commas between"),
        ("\n", "no numbers"),
        ("sep=;\n", "no numbers"),
        ("sep=;\n0;1\n0\n", "line 3: this row has 1 cells"),
        ("sep=;\n0,1\n1,0\n", "line 2: this row has no ';', which the sep= line names"),
        ("sep=,\n0;1\n1;0\n", "line 2: this row has no ',', which the sep= line names"),
    ],
)
def test_a_bad_csv_gets_one_line(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=f"a.csv.*{cause}"):
        load_map(tmp_path / "a.csv")


@settings(max_examples=100)
@given(content=damaged(CLEAN))
def test_a_damaged_csv_gives_a_map_or_our_error(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    try:
        outcome = [load_map(tmp_path / "a.csv")]
    except InputError as error:
        outcome = str(error).splitlines()
    assert len(outcome) == 1


def test_a_problem_file_may_be_called_csv(tmp_path):
    (tmp_path / "yard.csv").write_text(CLEAN)
    (tmp_path / "problems.csv").write_text("version 1\n0\tyard.csv\t3\t2\t0\t0\t1\t1\t2\n")
    assert load_scenario(tmp_path / "problems.csv")[0].optimal_cost == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tmx", b'<?xml version="1.0" encoding="UTF-8"?>\n<map width="2" height="1"/>\n'),
        ("a.tmj", b'{ "height": 1,\n "layers": [] }\n'),
        ("a.map", b'{\n"classname" "worldspawn"\n}\n'),
        ("a.yaml", b"map:\n  dimensions: [2, 2]\n"),
        ("a.map.gz", gzip.compress(b"type octile\n", mtime=0)),
        ("a.pdf", b"%PDF-1.7\n\xe2\xe3\n"),
    ],
)
def test_a_file_of_another_kind_is_told_what_we_read(tmp_path, cli, name, content):
    (tmp_path / name).write_bytes(content)
    status, _, error = cli("compare", tmp_path / name)
    assert status != 0
    assert all(kind in error for kind in (name, "MovingAI", ".yaml", "PNG", ".csv", ".npy", "drawing"))
    assert "header" not in error
