import json
import shutil

import pytest

from agentsearch_gym import InputError
from agentsearch_gym.study.jobs.folder import ResultsFolder
from agentsearch_gym.study.jobs.task import Outcome


def claim(path, kind="squares"):
    return ResultsFolder.claim(path, kind, {"what": (1, 2)}, {"squares": {"square": int}}, task_count=4)


@pytest.fixture
def half_done(tmp_path):
    path = tmp_path / "odd [name] *"
    with claim(path) as folder:
        folder.store({3: Outcome({"squares": [{"square": 9}]}), 2: Outcome({}, "went wrong")})
        folder.store({1: Outcome({"squares": [{"square": 1}]})})
    return path


def edit_manifest(path, **changes):
    file = path / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_rows_come_in_order_and_failures_count_as_unfinished(half_done):
    with claim(half_done) as folder:
        count, numbers = folder.unfinished()
        assert (count, list(numbers)) == (2, [0, 2])
        assert folder.read("squares").rows() == [(1, 1), (3, 9)]
        assert folder.failures().rows() == [(2, "went wrong", None)]
        folder.forget_failures()
        assert folder.failures().is_empty()


def test_a_part_left_half_written_and_a_stray_copy_are_ignored(half_done):
    shutil.copytree(half_done / "parts/000001", half_done / "parts/000001 copy")
    (half_done / "parts/.unfinished").mkdir()
    (half_done / "parts/.unfinished/squares.parquet").write_bytes(b"PAR1")
    with claim(half_done) as folder:
        folder.store({0: Outcome({"squares": [{"square": 0}]})})
    assert folder.read("squares")["square"].to_list() == [0, 1, 9]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2}, "has format 2"),
        ({"package_version": "0.0.1"}, "made by version 0.0.1"),
        ({"kind": "cubes"}, "agentsearch cubes"),
        ({"name": "another program's manifest"}, "damaged"),
    ],
)
def test_a_folder_that_cannot_be_continued_is_left_untouched(half_done, snapshot, changes, cause):
    edit_manifest(half_done, **changes)
    before = snapshot(half_done)
    with pytest.raises(InputError, match=cause), claim(half_done):
        pass
    assert snapshot(half_done) == before


def test_other_files_are_left_untouched(tmp_path, snapshot):
    (tmp_path / "report.html").write_text("mine")
    for place, cause in ((tmp_path, "holds other files"), (tmp_path / "report.html", "is a file")):
        with pytest.raises(InputError, match=cause), claim(place):
            pass
    assert snapshot(tmp_path) == {tmp_path / "report.html": b"mine"}
    with pytest.raises(InputError, match="holds no results"):
        ResultsFolder.open(tmp_path)


@pytest.mark.parametrize("content", [None, b"", b"not Parquet, though long enough to be"])
def test_a_damaged_part_is_reported(half_done, content):
    file = half_done / "parts/000001/squares.parquet"
    file.unlink() if content is None else file.write_bytes(content)
    with pytest.raises(InputError, match="damaged or missing"):
        ResultsFolder.open(half_done).read("squares")
