"""What the tables report of each regression.

Without signals, that is the parameter in natural units. A signal has no conditions of its own, so
with signals it is the parameter where they are all zero, and its slope on each.
"""

from dataclasses import dataclass

import pandas as pd
import xarray as xr

from effortful._jit import Floats
from effortful.fitting.regression.design import Feature
from effortful.fitting.regression.language.syntax import label
from effortful.fitting.regression.model import Model, Regression
from effortful.fitting.results.values import linear_values
from effortful.models.links import to_natural


@dataclass(frozen=True)
class Quantity:
    model: Model
    regression: Regression
    #: None if the parameter depends on no signal, and empty for its value where they are zero.
    feature: Feature | None

    @property
    def name(self) -> str:
        name, link = self.regression.parameter, self.regression.link
        if not self.feature:
            return name if self.feature is None else f"{name} with no signal"
        scale = "" if link == "identity" else f"{link} "
        return f"{scale}{name} per {':'.join(map(label, self.feature))}"

    @property
    def rows(self) -> pd.DataFrame:
        return self.model.rows_of(self.regression)

    def variables(self, *factors: str) -> list[str]:
        """The columns that it depends on, with the effects of these grouping factors."""
        if self.feature is None:
            return self.regression.variables(*factors)
        signals, designs = self.model.specification.signals, self.regression.designs(*factors)
        return sorted(set().union(*(d.variables_beside(self.feature, signals) for d in designs)))

    def categorical(self, *factors: str) -> list[str]:
        """Those of them that it treats as categories."""
        every = set().union(*(design.factors for design in self.regression.designs(*factors)))
        return [name for name in self.variables(*factors) if name in every]

    def varies_by(self, factor: str) -> bool:
        own = self.regression.varying.get(factor)
        signals = self.model.specification.signals
        return bool(own and any((self.feature or ()) in d.features(signals) for d in own.designs))

    def values(self, posterior: xr.Dataset, rows: pd.DataFrame) -> Floats:
        """[row, chain, draw]."""
        linear = linear_values(self.model, self.regression.parameter, posterior, rows, self.feature)
        return linear if self.feature else to_natural(self.regression.link, linear)


def quantities(model: Model) -> list[Quantity]:
    """Those in which something is estimated."""
    found = []
    for name, regression in model.regressions.items():
        designs = [d for d in regression.designs(*regression.varying) if d is not regression.offset]
        own = (f for design in designs for f in design.features(model.specification.signals))
        features = dict.fromkeys(own) if name in model.features else [None]
        found += [Quantity(model, regression, feature) for feature in features]
    return found
