"""Writing a Minari dataset whole or not at all."""

import os
import pickle
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

import filelock

from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.errors import InputError
from agentsearch_gym.learning.histories import datasets
from agentsearch_gym.learning.histories.runs import Run

_DRAFT = ".agentsearch-draft-"  # Minari passes over hidden folders
_WRITER = Path(__file__).with_name("writer_process.py")


def write_dataset(dataset_id: str, env: GridEnv, agent: str, runs: Iterable[Run]) -> Path:
    """Write runs as they come, into a hidden folder that takes the dataset's name once it has been read back whole.

    `agent` names the agent that played them. Return the dataset's path.
    """
    try:
        import h5py  # noqa: F401
        import minari
        from minari.storage import get_dataset_path
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: pip install 'agentsearch-gym[minari]'") from None
    root = Path(get_dataset_path())
    namespace = _checked_namespace(dataset_id, root)
    _remove_abandoned_drafts(root)
    folder = root / dataset_id
    if folder.exists():
        raise InputError(f"{folder} exists already; give the dataset another name or version")
    storage = {
        "observation_space": datasets.stored_space(env.settings, env.source.shape),
        "action_space": env.action_space,
        "env_spec": datasets.replay_spec(env),
    }
    metadata = {
        "dataset_id": dataset_id,
        "algorithm_name": agent,
        "requirements": ["agentsearch-gym"],
        "minari_version": minari.__version__,
        "eval_env_spec": datasets.recorded_spec(env).to_json(),
    }
    with _new_draft(root) as draft:
        messages = chain([storage, metadata], datasets.episodes_of(env, runs))
        failure = _run_writer(draft / "data", messages)
        if failure:
            raise OSError(f"{dataset_id} could not be written in {root}, and nothing was kept: {failure}")
        if namespace:
            _make_namespace(namespace)
        draft.rename(folder)  # which fails if another process has made a dataset there meanwhile
    return folder


def _checked_namespace(dataset_id: str, root: Path) -> str | None:
    """Return an id's namespace. Refuse an id that Minari could not list, or that would keep it from listing others."""
    from minari.dataset.minari_dataset import parse_dataset_id

    malformed = InputError(f"{dataset_id!r} is not an id like mine/flrta-v0, with two letters or more before a /")
    try:
        namespace: str | None = parse_dataset_id(dataset_id)[0]
    except (TypeError, ValueError):
        raise malformed from None
    parent = root
    for part in dataset_id.split("/")[:-1]:
        if not part:
            raise malformed
        if part.lower() == "data":  # some file systems ignore case
            raise InputError(
                f"{dataset_id!r} needs another namespace: Minari takes a folder named data for a dataset's"
            )
        parent /= part
        if (parent / "data").exists():
            raise InputError(f"{dataset_id!r} needs another namespace: it would lie inside the dataset {parent}")
    return namespace


def _make_namespace(namespace: str) -> None:
    from minari.namespace import create_namespace

    with suppress(ValueError):  # it exists, perhaps because another shard has just made it
        create_namespace(namespace)


@contextmanager
def _new_draft(root: Path) -> Iterator[Path]:
    """Yield an empty folder, within a hidden one whose lock shows that this process is alive."""
    hidden = root / f"{_DRAFT}{uuid.uuid4().hex}"
    with _removing(hidden):
        draft = hidden / "dataset"
        draft.mkdir(parents=True)
        yield draft


def _remove_abandoned_drafts(root: Path) -> None:
    """Remove the drafts of runs that were killed. Those of live runs are locked, and other users' may be forbidden."""
    for hidden in root.glob(f"{_DRAFT}*"):
        if hidden.is_dir():
            with suppress(filelock.Timeout, PermissionError), _removing(hidden):
                pass


@contextmanager
def _removing(hidden: Path) -> Iterator[None]:
    """Hold a hidden folder's lock, and then remove both. Raise `filelock.Timeout` if the lock is another's."""
    path = hidden.with_name(f"{hidden.name}.lock")
    lock = filelock.FileLock(path)
    lock.acquire(blocking=False)
    try:
        yield
    finally:
        shutil.rmtree(hidden, ignore_errors=True)
        lock.release()
        path.unlink(missing_ok=True)


def _run_writer(data: Path, messages: Iterable[object]) -> str | None:
    """Send `writer_process.py` what it is to write in a folder. Return why it failed, or None if it did not."""
    writer = subprocess.Popen(
        [sys.executable, "-P", _WRITER, data],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    assert writer.stdin is not None
    try:
        for message in chain(messages, [None]):
            try:
                pickle.dump(message, writer.stdin, pickle.HIGHEST_PROTOCOL)
                writer.stdin.flush()
            except OSError:  # the writer has ended, and its output says why
                break
        reason = writer.communicate()[0].decode(errors="replace").strip()
    except BaseException:
        writer.kill()
        writer.communicate()
        raise
    if writer.returncode == 0:
        return None
    return reason or f"the process that wrote it ended with status {writer.returncode}"
