"""Simulated studies that test a design before it is run: recovery, calibration and power."""

from effortful.planning.calibration import Calibration, calibrate
from effortful.planning.description import plan
from effortful.planning.detection import Power, power
from effortful.planning.model_recovery import ModelRecovery, recover_models
from effortful.planning.plans import Plan
from effortful.planning.recovery import Recovery, recover
from effortful.planning.simulation import Simulation, simulate
from effortful.planning.worlds import Bandit, Stimulus

__all__ = [
    "Bandit",
    "Calibration",
    "ModelRecovery",
    "Plan",
    "Power",
    "Recovery",
    "Simulation",
    "Stimulus",
    "calibrate",
    "plan",
    "power",
    "recover",
    "recover_models",
    "simulate",
]
