"""The results of Tavoni, Doi, Pizzica, Balasubramanian & Gold (2022), and their experiment."""

from effortful.studies.complexity.analysis import analyze, paper_tests
from effortful.studies.complexity.beads import analyze_beads
from effortful.studies.complexity.cohort import simulate
from effortful.studies.complexity.person import Settings
from effortful.studies.complexity.reproduction import check_claims
from effortful.studies.complexity.result import Analysis

__all__ = [
    "Analysis",
    "Settings",
    "analyze",
    "analyze_beads",
    "check_claims",
    "paper_tests",
    "simulate",
]
