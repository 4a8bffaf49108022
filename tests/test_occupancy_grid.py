"""The manual's recipe for a ROS `OccupancyGrid`."""

from array import array
from runpy import run_path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from agentsearch_gym import Navigator
from tests.test_docs import ROOT, save_files

SIZE = 0.05  # metres


@pytest.fixture
def drive(tmp_path):
    """Return the waypoints of a robot in a picture of occupancies, and how near they come to any wall's square."""
    save_files(ROOT / "docs" / "changes.md", tmp_path)
    next_waypoint = run_path(str(tmp_path / "occupancy.py"))["next_waypoint"]

    def drive(picture, origin, start, goal, radius):
        height, width = picture.shape
        pose = SimpleNamespace(position=SimpleNamespace(x=origin[0], y=origin[1]))
        info = SimpleNamespace(resolution=SIZE, height=height, width=width, origin=pose)
        grid = SimpleNamespace(info=info, data=array("b", picture[::-1].astype(np.int8).tobytes()))
        unit, path = Navigator("dstar-lite", (height, width), (0, 0)), [start]
        while np.abs(np.subtract(path[-1], goal)).max() > SIZE / 2:
            assert len(path) < 200
            path.append(tuple(next_waypoint(unit, grid, path[-1], goal, radius)))
        rows, columns = np.nonzero(picture == 100)
        walls = origin + SIZE * np.column_stack([columns + 0.5, height - rows - 0.5])
        gaps = np.maximum(np.abs(np.array(path[1:])[:, None] - walls) - SIZE / 2, 0)
        return np.array(path), np.linalg.norm(gaps, axis=2).min()

    return drive


@pytest.mark.parametrize(("radius", "takes_the_wide_gap"), [(0.02, False), (0.15, True)])
def test_a_robot_takes_the_nearest_gap_that_it_fits_through(drive, radius, takes_the_wide_gap):
    picture = np.full((30, 40), 20)
    picture[:, 20] = 100
    picture[2:12, 20] = -1  # the wide gap is at the top, where y is positive
    picture[23:27, 20] = 0
    path, clearance = drive(picture, (-2, -0.75), (-1.71, -0.51), (-0.29, -0.51), radius)
    assert clearance >= radius
    assert (path[:, 1].max() > 0) == takes_the_wide_gap


def test_a_robot_keeps_clear_of_the_pillars_in_a_real_map(drive, robots):
    grey = np.asarray(Image.open(robots / "tb3_sandbox.pgm"))
    picture = np.select([grey < 90, grey > 205], [100, 0], -1)
    _, clearance = drive(picture, (-10, -10), (-1.99, 0.01), (1.81, 0.01), radius=0.22)
    assert 0.22 <= clearance < 0.3
