"""When complex inference pays in a noisy, changing world.

The theory is that of Tavoni, Doi, Pizzica, Balasubramanian & Gold (2022). Inside this package
sources are centred and scaled to mean 0 and variance 1. h is the volatility, q = 1 - h (for two
jars, 1 - 2h), and ν is the squared noise. An error is a mean squared distance from the source.
"""

from effortful.changepoint.baselines import Kalman, ReducedBayes
from effortful.changepoint.bayes import Bayes
from effortful.changepoint.comparison import BASELINES, BINARY_STRATEGIES, STRATEGIES, best, compare
from effortful.changepoint.costs import Costs, Operations
from effortful.changepoint.environment import BinaryEnvironment, Environment, World
from effortful.changepoint.linear import DeltaRule, Evidence, Memoryless, Prior, SlidingWindow
from effortful.changepoint.maps import strategy_map, worth
from effortful.changepoint.measures import best_complexity, power_law, simplest_adequate
from effortful.changepoint.mixtures import DeltaMixture, WilsonMixture, WindowMixture
from effortful.changepoint.sloppiness import redundancy
from effortful.changepoint.strategy import Belief, Strategy
from effortful.changepoint.two_state import TwoState

__all__ = [
    "BASELINES", "BINARY_STRATEGIES", "STRATEGIES", "Bayes", "Belief", "BinaryEnvironment", "Costs",
    "DeltaMixture", "DeltaRule", "Environment", "Evidence", "Kalman", "Memoryless", "Operations",
    "Prior", "ReducedBayes", "SlidingWindow", "Strategy", "TwoState", "WilsonMixture",
    "WindowMixture", "World", "best", "best_complexity", "compare", "power_law", "redundancy",
    "simplest_adequate", "strategy_map", "worth",
]  # fmt: skip
