"""The pieces of any report: tables, figures, statistics, and the document that holds them.

Every string that goes in is plain text, and each format escapes it.
"""

from agentsearch_gym.study.document.figures import Plot, add_legend, line_style, new_figure, plain
from agentsearch_gym.study.document.page import Document
from agentsearch_gym.study.document.statistics import (
    Estimate,
    mean_of,
    median_of,
    paired_difference,
    paired_ratio,
    share_of,
)
from agentsearch_gym.study.document.table import Column, Table

__all__ = [
    "Column",
    "Document",
    "Estimate",
    "Plot",
    "Table",
    "add_legend",
    "line_style",
    "mean_of",
    "median_of",
    "new_figure",
    "paired_difference",
    "paired_ratio",
    "plain",
    "share_of",
]
