"""Make the two files of the `neural` agent.

`python benchmarks/bundle.py` runs the default `agentsearch train`, which saves policy.zip, and bundles its network.
`python benchmarks/bundle.py FILE.zip` bundles a policy that has been trained already.
"""

import json
import subprocess
import sys
import zipfile
from itertools import chain
from pathlib import Path

import numpy as np

from agentsearch_gym.learning.network import BeliefNetwork
from agentsearch_gym.learning.policies.models import load_model
from agentsearch_gym.learning.policies.neural import NeuralPolicy
from agentsearch_gym.version import __version__


def tensors_of(network: BeliefNetwork) -> dict[str, np.ndarray]:
    """Return all of the network but its critic, in the form that `logits_of` takes."""
    named = chain(network.named_parameters(), network.named_buffers())
    tensors = {name: tensor.detach().numpy() for name, tensor in named if not name.startswith("critic")}
    tensors["first.bias"] = np.float32(
        tensors["first.bias"] - tensors["first.weight"] @ np.float64(tensors.pop("mean"))
    )
    return {name: each.T.copy() if name.endswith("weight") else each for name, each in tensors.items()}


def bundle(saved: Path, files: Path = NeuralPolicy.files) -> None:
    model = load_model(saved)
    with zipfile.ZipFile(saved) as archive:
        data, system = json.loads(archive.read("data")), archive.read("system_info.txt").decode()
    training, maps = data["agentsearch_training"], model.training_maps
    record = {
        "version": __version__,
        "arguments": training["arguments"],
        "steps": data["num_timesteps"],
        # The line about the operating system is left out, since it may name the machine.
        "system": [line.removeprefix("- ") for line in system.splitlines() if not line.startswith("- OS")],
        "features": model.features._asdict(),
        "curve": [
            dict(zip(("steps", "seconds", "episodes", "solved", "spl"), each, strict=True))
            for each in training["curve"]
        ],
        "maps": {"families": sorted(maps.families), "is_whole": maps.is_whole, "maps": maps.maps},
    }
    np.savez_compressed(files.with_suffix(".npz"), **tensors_of(model.policy.mlp_extractor))
    files.with_suffix(".json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    if model.draws:
        print(f"{saved} did better by drawing its actions, but `neural` takes the likeliest.")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        subprocess.run([sys.executable, "-m", "agentsearch_gym", "train"], check=True)
    bundle(Path(sys.argv[1] if sys.argv[1:] else "policy.zip"))
    print(f"Wrote {NeuralPolicy.files}.npz and .json")
