"""Writes the table against which `hgf` is tested: pyhgf's beliefs on two simulated sequences.

Needs `pip install pyhgf==0.2.12`, and not effortful.
"""

from pathlib import Path

import jax
import numpy as np
import pandas as pd
from pyhgf.model import HGF

jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(0)
beads = 1.0 * (rng.random(40) < np.repeat([0.8, 0.2, 0.8, 0.2], [16, 12, 6, 6]))
numbers = (np.cumsum(rng.normal(0, np.repeat([0.2, 0.7], 20))) + rng.normal(0, 0.5, 40)).round(3)

tables = []
for kind, outcomes, (source, top) in (("binary", beads, "23"), ("continuous", numbers, "12")):
    network = HGF(
        n_levels=int(top),
        model_type=kind,
        update_type="standard",
        initial_mean=dict.fromkeys("123", 0.0),
        initial_precision={"1": 1.0, source: 1 / 0.8**2, top: 1 / 0.7**2},
        tonic_volatility={source: -2.0, top: -3.0},
        volatility_coupling={source: 1.2},
        continuous_precision=1 / 0.5**2,
    )
    nodes = network.input_data(outcomes).node_trajectories
    low, high = nodes[1], nodes[2]
    columns = {"mean": low["mean"], "expected_precision": low["expected_precision"]}
    columns |= {"top_expected_mean": high["expected_mean"]}
    tables.append(pd.DataFrame({"kind": kind, "outcome": outcomes} | columns))
path = Path(__file__).parents[1] / "tests" / "learners" / "pyhgf_trajectories.csv"
pd.concat(tables).to_csv(path, index=False, float_format="%.12g")
