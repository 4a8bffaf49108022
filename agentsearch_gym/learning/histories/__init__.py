"""Histories of agents that learn across trials: recording them, and writing them as Minari datasets."""
