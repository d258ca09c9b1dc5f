"""A fit's methods, as a paragraph for a paper, with its references."""

from collections.abc import Iterator

from effortful.errors import counted, listing
from effortful.fitting.regression.limits import describe_limits
from effortful.fitting.result import Fit

#: By the words that cite it.
_REFERENCES = {
    "Ratcliff & McKoon, 2008": "Ratcliff, R., & McKoon, G. (2008). The diffusion decision model: "
    "Theory and data for two-choice decision tasks. Neural Computation, 20, 873-922.",
    "Gomez et al., 2007": "Gomez, P., Ratcliff, R., & Perea, M. (2007). A model of the go/no-go "
    "task. Journal of Experimental Psychology: General, 136, 389-413.",
    "Brown & Heathcote, 2008": "Brown, S. D., & Heathcote, A. (2008). The simplest complete model "
    "of choice response time: Linear ballistic accumulation. Cognitive Psychology, 57, 153-178.",
    "Tillman et al., 2020": "Tillman, G., Van Zandt, T., & Logan, G. D. (2020). Sequential "
    "sampling models without random between-trial variability: The racing diffusion model of "
    "speeded decision making. Psychonomic Bulletin & Review, 27, 911-936.",
    "Masís et al., 2025": "Masís, Musslick, & Cohen (2025). Learning expectations shape cognitive "
    "control allocation.",
    "Tavoni et al., 2022": "Tavoni, G., Doi, T., Pizzica, C., Balasubramanian, V., & Gold, J. I. "
    "(2022). Human inference reflects a normative balance of complexity and accuracy. Nature Human "
    "Behaviour, 6, 1153-1168.",
    "Mathys et al., 2011": "Mathys, C., Daunizeau, J., Friston, K. J., & Stephan, K. E. (2011). A "
    "Bayesian foundation for individual learning under uncertainty. Frontiers in Human "
    "Neuroscience, 5, 39.",
    "Piray & Daw, 2020": "Piray, P., & Daw, N. D. (2020). A simple model for learning in volatile "
    "environments. PLoS Computational Biology, 16, e1007963.",
    "Sutton & Barto, 2018": "Sutton, R. S., & Barto, A. G. (2018). Reinforcement learning: An "
    "introduction (2nd ed.). MIT Press.",
    "Hoffman & Gelman, 2014": "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn sampler: "
    "Adaptively setting path lengths in Hamiltonian Monte Carlo. Journal of Machine Learning "
    "Research, 15, 1593-1623.",
    "Vehtari et al., 2021": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. "
    "(2021). Rank-normalization, folding, and localization: An improved R-hat for assessing "
    "convergence of MCMC. Bayesian Analysis, 16, 667-718.",
}
_STRATEGIES = (
    "evidence prior memoryless delta_rule sliding_window delta_mixture window_mixture bayes"
)
#: By the name of a built-in response model or learner.
_SOURCES = {
    "diffusion": "Ratcliff & McKoon, 2008",
    "go_nogo": "Gomez et al., 2007",
    "lba": "Brown & Heathcote, 2008",
    "racing_diffusion": "Tillman et al., 2020",
    "network": "Masís et al., 2025",
    "hgf": "Mathys et al., 2011",
    "volatile_kalman": "Piray & Daw, 2020",
    "q_learning": "Sutton & Barto, 2018",
} | dict.fromkeys(_STRATEGIES.split(), "Tavoni et al., 2022")
_MOST_PRIORS = 12


def methods(fit: Fit) -> tuple[str, list[str]]:
    """The paragraph, and the references that it cites."""
    parts = (_model, _data, _formulas, assumptions, _priors, _sampler)
    text = " ".join(sentence for part in parts for sentence in part(fit) if sentence)
    return text, sorted(full for short, full in _REFERENCES.items() if short in text)


def subject(fit: Fit) -> str:
    """Such as "600 trials from 4 participants"."""
    model = fit.model
    others = (f"{len(g.levels):,} levels of {g.name}" for g in list(model.groupings.values())[1:])
    trials, people = counted(len(model.data), "trial"), len(model.participants)
    return " and ".join([f"{trials} from {counted(people, 'participant')}", *others])


def _model(fit: Fit) -> Iterator[str]:
    def cited(title: str, name: str) -> str:
        return f"the {title} ({_SOURCES[name]})" if name in _SOURCES else f"the {title}"

    own, learner = fit.model.response_model, fit.model.learner
    title = cited(own.title, own.name)
    if learner:
        title += f" with {cited(learner.title, learner.recipe[0] if learner.recipe else '')}"
    how = "hierarchically " * any(g.effects for g in fit.model.groupings.values())
    yield f"We fitted {title} {how}to {subject(fit)}, by its exact likelihood."
    yield own.conventions
    if bounds := fit.record.bounds if own.kind == "binary" else ():
        yield f"The upper bound stood for {bounds[1]} responses, and the lower for {bounds[0]}."
    if learner and learner.conventions:
        yield f"Of the {learner.title}: {learner.conventions[0].lower()}{learner.conventions[1:]}"


def _data(fit: Fit) -> Iterator[str]:
    record = fit.record
    if record.left_out:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in record.left_out.items())
        yield f"Of {record.rows:,} rows, we left out {record.rows - record.kept:,} ({reasons})."
    else:
        yield "No rows were left out."
    if record.censored:
        yield f"The likelihood included {counted(record.censored, 'trial')} with no response."


def _formulas(fit: Fit) -> Iterator[str]:
    model, specification = fit.model, fit.model.specification
    each = (
        f"{_on_scale(name, own.link)} ~ {specification.formulas[name]}"
        for name, own in model.formulas.items()
    )
    yield f"In lme4's notation, the parameters were: {'; '.join(each)}."
    if specification.fixed:
        yield f"We fixed {listing((f'{n} at {v:g}' for n, v in specification.fixed.items()), 40)}."


def _on_scale(name: str, link: str) -> str:
    return name if link == "identity" else f"{link}({name})"


def assumptions(fit: Fit) -> Iterator[str]:
    """Sentences on the limits on RTs, the options, lapses and correlations."""
    specification = fit.model.specification
    yield from describe_limits(specification, fit.model.data)
    if specification.options:
        yield f"The options are {listing(specification.options, 20)}."
    if specification.formulas["lapse"] != 0 and specification.lapse_window:
        tail = ", and ever rarer after that" if specification.lapse_tail else ""
        time = f"a time that is uniform up to {specification.lapse_window:.3g} s{tail}"
        yield f"A lapse is a random response at {time}."
    others = {"none": "independent", "all": "all correlated, across parameters too"}
    if specification.correlations in others:
        yield f"Each grouping factor's effects are {others[specification.correlations]}."


def _priors(fit: Fit) -> Iterator[str]:
    table = fit.priors()
    own, few = table["source"] == "user", len(table) <= _MOST_PRIORS
    kind = "effortful's weakly informative defaults"
    kind = "our own" if own.all() else f"{kind}, but for those marked *" if own.any() else kind
    table["text"] = table["term"] + " " + table["prior"] + own.map({True: "*", False: ""})
    shown = (table if few else table[own]).groupby("parameter", sort=False)["text"]
    listed = "; ".join(f"for {name}, {', '.join(texts)}" for name, texts in shown)
    yield f"Priors, on each link's scale, were {kind}{': ' * bool(listed)}{listed}."
    if not few:
        yield f"[Give all {len(table)} as a table, from priors.csv.]"


def _sampler(fit: Fit) -> Iterator[str]:
    run, summary = fit.run, fit.summary()
    if run["method"] == "nuts":
        diverged = int(fit.tree["sample_stats"].to_dataset()["diverging"].sum())
        yield (
            f"We sampled with NUTS (Hoffman & Gelman, 2014), in {run['chains']} chains of "
            f"{run['draws']:,} draws after {run['tune']:,} of tuning, with a target acceptance of "
            f"{run['target_accept']:g}. For the group-level estimates, R-hat was at most "
            f"{summary['r_hat'].max():.3f} and the bulk effective sample size at least "
            f"{summary['ess_bulk'].min():,.0f} (Vehtari et al., 2021), and "
            f"{counted(diverged, 'draw')} diverged."
        )
    else:
        yield f"We took {run['draws']:,} draws from a Laplace approximation to the posterior."
    if not fit.verdict.converged:
        yield f"[{fit.verdict}]"
    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    yield "We report posterior means and central 95% intervals."
    yield f"The software was {versions}, and the seed was {run['seed']}."
