import numpy as np
import pytest
from hypothesis import given, settings
from PIL import Image

from agentsearch_gym import InputError, load_map, load_scenario, save_map
from tests.problems.fuzzing import damaged

SHADES = np.array([[0, 40, 100, 204, 205, 254]], np.uint8)
USUAL = "image: hall.png\nresolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
NEGATED = USUAL.replace("negate: 0", "negate: 1")


def write(folder, text=USUAL, pixels=SHADES, name="robot.yaml"):
    Image.fromarray(pixels).save(folder / "hall.png")
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def drawn(source):
    return "".join(np.where(load_map(source).blocked[0], "#", "."))


@pytest.mark.parametrize(("name", "free"), [("depot", 179_481), ("tb3_sandbox", 7_903)])
def test_the_free_cells_of_navigation2s_maps(robots, name, free):
    grid_map = load_map(robots / f"{name}.yaml")
    assert np.count_nonzero(~grid_map.blocked) == free
    assert load_map(robots / f"{name}.pgm") == grid_map


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (USUAL, "#####."),
        (USUAL.replace("0.196", "25e-2"), "###..."),
        (USUAL.replace("0.196", "0.2"), "####.."),  # 204 is occupied by exactly 0.2, which is not below it
        (NEGATED, "..####"),
        (NEGATED.replace(": ", ":\xa0"), "..####"),
        (USUAL.replace("negate: 0", "negate: True"), "..####"),
        (USUAL.replace("negate: 0", "negate: 'false'"), "#####."),
        (USUAL + "mode: Scale\n", "#####."),
        (USUAL + "mode: raw\n", ".#####"),
        (NEGATED + "mode: raw\n", ".#####"),
        ("\ufeff# the hall\r\n---\r\n" + NEGATED.replace(": ", ":\t").replace("\n", "\r\n"), "..####"),
        (NEGATED.replace("hall.png", '"./hall.png"'), "..####"),
    ],
)
@pytest.mark.parametrize("name", ["robot.yaml", "hall.YML"])
def test_the_yaml_and_its_picture_give_the_same_map(tmp_path, text, expected, name):
    file = write(tmp_path, text, name=name)
    with Image.open(tmp_path / "hall.png") as picture:
        assert drawn(file) == drawn(tmp_path / "hall.png") == drawn(picture) == expected


@pytest.mark.parametrize("mode", ["trinary", "scale"])
def test_colours_are_averaged_and_what_is_not_opaque_is_unknown(tmp_path, mode):
    pixels = np.array([[(255, 255, 130, 255), (255, 255, 0, 255), (255, 255, 255, 0), (255, 255, 255, 254)]], np.uint8)
    assert drawn(write(tmp_path, f"{USUAL}mode: {mode}", pixels)) == ".###"


def test_a_picture_of_16_bits(tmp_path):
    assert drawn(write(tmp_path, NEGATED, SHADES.astype(np.uint16) * 257)) == "..####"


def test_a_picture_in_another_folder(tmp_path):
    write(tmp_path)
    (tmp_path / "config").mkdir()
    for image in ("../hall.png", tmp_path / "hall.png"):
        assert drawn(write(tmp_path / "config", NEGATED.replace("hall.png", str(image)), SHADES[:, :1])) == "..####"
        assert drawn(tmp_path / "config/hall.png") == "#"  # a namesake, which the .yaml does not mean


def test_a_map_that_keeps_the_folder_it_had_on_the_robot(tmp_path):
    file = write(tmp_path, NEGATED.replace("hall.png", "/home/robot/maps/hall.png"))
    assert drawn(tmp_path / "hall.png") == "..####"
    with pytest.raises(InputError, match=r"no picture.*write 'image: hall.png'"):
        load_map(file)


def test_other_yaml_files_do_not_touch_a_picture(tmp_path):
    write(tmp_path, NEGATED.replace("hall.png", "old_hall.png"), name="hall.yaml")
    write(tmp_path, "logo: hall.png\n{{ not: yaml", name="site.yaml")
    assert drawn(tmp_path / "hall.png") == "#####."


def test_two_files_that_name_a_picture_must_agree(tmp_path):
    write(tmp_path, NEGATED)
    write(tmp_path, NEGATED + "mode: scale", name="copy.yaml")
    assert drawn(tmp_path / "hall.png") == "..####"
    write(tmp_path, USUAL, name="copy.yaml")
    with pytest.raises(InputError, match=r"copy.yaml and robot.yaml.*give one of them"):
        load_map(tmp_path / "hall.png")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (USUAL.replace("negate", "negated"), "'negate' is missing"),
        (USUAL.replace("negate: 0", "negate: maybe"), "negate must be"),
        (USUAL.replace("0.196", "25"), "free_thresh must be a number from 0 to 1, such as 0.196,"),
        (USUAL.replace("0.65", "65"), "occupied_thresh must be a number from 0 to 1, such as 0.65,"),
        (USUAL.replace("0.196", "0,196"), "free_thresh must be a number"),
        (USUAL.replace("0.196", "0.7"), "must not be above.*try 0.196"),
        (USUAL + "negate: 1\n", "line 7: 'negate' is given twice"),
        (USUAL + "mode: binary\n", "trinary, scale or raw"),
        (USUAL.replace("0, 0]", "0"), "line 4: not valid YAML"),
        (USUAL.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_yaml_refuses_its_picture_too(tmp_path, text, cause):
    for file in (write(tmp_path, text), tmp_path / "hall.png"):
        with pytest.raises(InputError, match=f"robot.yaml.*{cause}"):
            load_map(file)


@settings(max_examples=100)
@given(content=damaged(USUAL))
def test_a_damaged_yaml_gives_a_map_or_our_error(tmp_path, content):
    for file in (write(tmp_path, content), tmp_path / "hall.png"):
        try:
            outcome = [load_map(file)]
        except InputError as error:
            outcome = str(error).splitlines()
        assert len(outcome) == 1


def test_a_large_picture_is_read_again_when_its_yaml_changes(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(1100, 1100), dtype=np.uint8)
    for text, free in ((USUAL, noise > 205), (NEGATED, noise < 50)):
        (tmp_path / "robot.yaml").write_text(text.replace(".png", ".pgm"))
        if text is USUAL:
            Image.fromarray(noise).save(tmp_path / "hall.pgm")
        for name in ("robot.yaml", "hall.pgm"):
            assert np.array_equal(load_map(tmp_path / name).blocked, ~free)


def test_a_problem_file_may_name_either(tmp_path):
    write(tmp_path, NEGATED)
    (tmp_path / "a.scen").write_text("version 1\n0 robot.yaml 6 1 0 0 1 0 1\n0 hall.png 6 1 1 0 0 0 1\n")
    assert [each.optimal_cost for each in load_scenario(tmp_path / "a.scen")] == [1, 1]


def test_saving_spoils_no_robots_map(tmp_path):
    grid_map = load_map(write(tmp_path, NEGATED))
    for name, cause in (("robot.yaml", "no resolution"), ("hall.png", "would swap")):
        with pytest.raises(InputError, match=cause):
            save_map(grid_map, tmp_path / name)
    assert load_map(tmp_path / "robot.yaml") == grid_map
