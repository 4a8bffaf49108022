"""The key under which a run is stored: a hash of its problem's content and of its agent, settings and code.

No label and no place in a list goes into it, so a study can be renamed, reordered or grown and still find its runs.
Only under `keep` does a run's key also depend on the problems that were played before it on its map.
"""

import hashlib
import json
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.study.plan.information import Information
from agentsearch_gym.study.plan.walls import Change
from agentsearch_gym.study.store.columns import Parameters


@dataclass(frozen=True, eq=False, kw_only=True)
class AgentRecord:
    """One agent under one choice of the settings, as a manifest describes it.

    Attributes:
        agent: Its label.
        algorithm: Its name as papers print it, such as "f-LRTA*".
        script: For an agent from a script or notebook, the hash that names its pickle.
        given: The parameters that the study gave it. `parameters` has the defaults too.
        defaults: The default values of its parameters, as far as they are known.
        real_time: What the agent declares about itself. So is `agent_centered`.
        digest: A hash of its class, its parameters however they were spelt, and this package's source.
        recipe_digest: The same hash without the parameter `seed`, so all its seeds share it.
        version: The id of the state in which it found the user's files; see `user_code.versions`.
    """

    agent: str
    algorithm: str
    entry_point: str
    script: str | None
    given: Parameters
    parameters: Parameters
    defaults: Parameters
    real_time: bool | None
    agent_centered: bool | None
    digest: str
    recipe_digest: str
    information: Information | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    version: str = ""

    @classmethod
    def from_manifest(cls, written: dict[str, Any]) -> "AgentRecord":
        named = written | {"agent": written["label"], "recipe_digest": written["recipe"]}
        information = written["information"]
        named["information"] = Information(**information) if information else None
        return cls(**{each.name: named[each.name] for each in fields(cls)})

    def for_manifest(self) -> dict[str, Any]:
        written = vars(self) | {"information": self.information._asdict() if self.information else None}
        return {"label": written.pop("agent"), "recipe": written.pop("recipe_digest"), **written}

    def run_keys(self, problems: pl.DataFrame) -> NDArray[np.int64]:
        """Return the keys of its runs on a set's table of problems."""
        keys: NDArray[np.int64] = problems["problem_key"].to_numpy().copy()
        if self.settings["keep"]:  # A run then depends on the problems before it on its map.
            latest: dict[str, int] = {}
            for at, name in enumerate(problems["map"]):
                keys[at] = latest[name] = _as_key(f"{latest.get(name)} {keys[at]}")
        return keys ^ _as_key(digest_of(self.digest, self.version, self.settings))


def digest_of(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def problem_key(problem: BaseProblem, change: Change | None = None) -> int:
    return _as_key(f"{problem.map.digest}{problem.start!r}{problem.goal!r}{change or ''}")


def _as_key(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)
