"""The maps, problems and studies that come with the package."""
