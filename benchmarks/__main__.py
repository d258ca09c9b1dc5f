"""Run every benchmark: ``python benchmarks``. One whose peer is not installed is skipped."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

NEEDS = {
    "against_hssm": "hssm",
    "against_stan": "cmdstanpy",
    "against_pyhgf": "pyhgf",
    "models": None,
    "learners": None,
    "whole_fit": None,
    "learning": None,
    "changepoint": "fast_bocpd",
    "inference": None,
    "planning": None,
    "experiments": "playwright",
    "functions": None,
    "commands": None,
}

failed = []
for name, peer in NEEDS.items():
    print(f"\n== {name}", flush=True)
    if peer and not find_spec(peer):
        print(f"Skipped, since it needs {peer}.")
    elif subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
