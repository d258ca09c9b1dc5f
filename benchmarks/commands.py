"""Every command: with nothing compiled, then warm at a small, the usual and ten times that size.

Name commands on the command line to run only those. Needs Linux or macOS.
"""

import sys
import tempfile
from pathlib import Path

from common import describe_machine, measure, people

FIT = "fit {data} --method laplace --drift cue+(1|participant)"
REPLICATES = "--people 10 --trials 100 --replicates {twenty}"
#: A command with a field in braces depends on the size. Some read earlier ones' output.
COMMANDS = {
    "fit": FIT,
    "fit-plain": "fit {data} --method laplace",
    "check": "check {made}/fit",
    "compare": "compare {made}/fit {made}/fit-plain",
    "contrast": "contrast {made}/fit",
    "predict": "predict {made}/fit {data} --draws 10",
    "recover": f"recover {REPLICATES}",
    "calibrate": f"calibrate {REPLICATES} --method laplace",
    "power": f"power {REPLICATES} --drift trial --effect drift:trial=0.002",
    "policy": "policy --trials {twenty}0",
    "strategy": "strategy --volatility 0.07 --noise 1.3 --steps {twenty}0000",
    "simulate-learning": "simulate learning --people {group}",
    "analyze-learning": "analyze learning {made}/simulate-learning/{file} --method laplace",
    "simulate-inference": "simulate inference --people {group}",
    "analyze-inference": "analyze inference {made}/simulate-inference/{file}",
    "demo": "demo",
    "reproduce-learning": "reproduce learning",
    "reproduce-complexity": "reproduce complexity",
}


def run(name, scale, folder, **environment):
    made = folder / str(scale)
    made.mkdir(exist_ok=True)
    if not (data := made / "trials.csv").exists():
        people(scale).to_csv(data, index=False)
    sizes = {"twenty": round(20 * scale), "group": max(round(20 * scale), 5)}
    words = [
        word.format(made=made, data=data, file="simulated_trials.csv", **sizes)
        for word in COMMANDS[name].split()
    ]
    out = [] if name == "contrast" else ["--out", made / name, "--overwrite"]
    return measure(["-m", "effortful", *words, *out], allowed=(0, 3), **environment)[:2]


def main(names, folder):
    print(f"{'seconds':<24}{'cold':>8}{'tenth':>8}{'usual':>8}{'ten times':>10}{'its GB':>8}")
    for label, arguments in (
        ("import", ["-c", "import effortful"]),
        ("--help", ["-m", "effortful", "--help"]),
    ):
        print(f"{label:<24}{'':>16}{min(measure(arguments)[0] for _ in range(5)):>8.2f}")
    for name in names:
        scales = (0.1, 1, 10) if "{" in COMMANDS[name] else (1,)
        cold, _ = run(name, scales[0], folder, NUMBA_CACHE_DIR=str(folder / f"cache-{name}"))
        warm = {
            s: run(name, s, folder, NUMBA_CACHE_DIR=str(folder / f"cache-{name}")) for s in scales
        }
        small, usual, large = (f"{warm[s][0]:.1f}" if s in warm else "" for s in (0.1, 1, 10))
        memory = warm[scales[-1]][1]
        print(f"{name:<24}{cold:>8.1f}{small:>8}{usual:>8}{large:>10}{memory:>8.2f}", flush=True)


if __name__ == "__main__":
    describe_machine()
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1:] or COMMANDS, Path(scratch))
