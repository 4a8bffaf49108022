"""The maps, problems and studies that come with the package. `python -m agentsearch_gym.scenarios` redraws the maps."""
