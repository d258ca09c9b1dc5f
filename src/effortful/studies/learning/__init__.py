"""The two-block study of Masís, Musslick & Cohen (2025): simulating it and analysing it."""

from effortful.studies.learning.analysis import Analysis, analyze
from effortful.studies.learning.blocks import Exclusions
from effortful.studies.learning.cohort import Cohort, Group, simulate

__all__ = ["Analysis", "Cohort", "Exclusions", "Group", "analyze", "simulate"]
