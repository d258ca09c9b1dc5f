"""The two races and the diffusion model, ranked on trials under speed and accuracy instructions.

    python scripts/rank_races.py forstmann.csv

The file is the data of Forstmann et al. (2008), as in EMC2.
"""

import sys

import effortful as ef

COLUMNS = {"key": "R", "answer": "S"}
THRESHOLD = "1 + E + (1 + E | participant)"

if __name__ == "__main__":
    options = ef.read_trials(sys.argv[1], COLUMNS, kind="options")
    accuracy = ef.read_trials(sys.argv[1], COLUMNS)
    fits = {}
    for model, trials in (("lba", options), ("racing_diffusion", options), ("diffusion", accuracy)):
        fits[model] = fit = ef.fit(trials, model=model, threshold=THRESHOLD, seed=1)
        print(model, fit.verdict, fit.summary().query("term == 'E[speed]'"), sep="\n", flush=True)
    print(ef.compare(fits))
