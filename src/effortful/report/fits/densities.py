"""Posterior and prior densities."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from effortful._jit import Floats
from effortful.fitting.checking.hypotheses import Hypotheses
from effortful.fitting.checking.population import prior_sample
from effortful.fitting.result import Fit
from effortful.report.fits.arrangement import MOST_PANELS
from effortful.report.lettering import Labels, lettered, say_left_out
from effortful.report.page import BLUE, GREY, house_style, panels

_POINTS, _KERNELS = 300, 1000


@house_style()
def densities(
    fit: Fit, expressions: str | Sequence[str] | None = None, *, labels: Labels = None
) -> Figure:
    """Posterior densities, with the central 95% shaded, over those of the priors.

    Both are smoothed from draws. A prior that is much wider than its posterior lies along the axis.

    Args:
        expressions: Anything that ``fit.hypothesis`` takes, drawn as its left side minus its right.
            By default, every fixed effect, on its link's scale.
    """
    every = _fixed_effects(fit) if expressions is None else _expressions(fit, expressions)
    shown = list(every.items())[:MOST_PANELS]
    figure, axes = panels(len(shown), height=2.6 if len(shown) < 3 else 1.8)
    for ax, (title, (posterior, prior, scale)) in zip(axes, shown, strict=True):
        _panel(ax, posterior, prior[np.isfinite(prior)], zero=not title.endswith(": Intercept"))
        ax.set(title=title, xlabel=scale, yticks=[])
        ax.xaxis.set_major_locator(MaxNLocator(4))
        if ax.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            ax.set_ylabel("density")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left")
    say_left_out(figure, "terms", list(every)[MOST_PANELS:], "Ask for them by name.")
    return lettered(figure, labels)


def _fixed_effects(fit: Fit) -> dict[str, tuple[Floats, Floats, str]]:
    model, both = fit.model, (fit.posterior, prior_sample(fit.model))
    return {
        f"{name}: {term}": (
            both[0][name].to_numpy()[..., i].ravel(),
            both[1][name].to_numpy()[..., i].ravel(),
            "" if own.link == "identity" else f"{own.link} scale",
        )
        for name, own in model.regressions.items()
        for i, term in enumerate(own.fixed.labels)
    }


def _expressions(fit: Fit, texts: str | Sequence[str]) -> dict[str, tuple[Floats, Floats, str]]:
    asked = Hypotheses(fit.model, fit.posterior, texts)
    return {
        text: (asked.values[text].ravel(), prior, "left minus right" * bool(set("=<>") & set(text)))
        for text, prior in asked.prior_values().items()
    }


def _panel(ax: Axes, posterior: Floats, prior: Floats, *, zero: bool) -> None:
    low, lower, upper, high = np.quantile(posterior, [0.001, 0.025, 0.975, 0.999])
    own = np.linspace(1.3 * low - 0.3 * high, 1.3 * high - 0.3 * low, _POINTS)
    ends = (min(own[0], 0), max(own[-1], 0)) if zero else (own[0], own[-1])
    margin = 0.05 * (ends[1] - ends[0])
    x = np.union1d(own, np.linspace(ends[0] - margin, ends[1] + margin, _POINTS))
    side = int((prior >= 0).all()) - int((prior <= 0).all())
    y = smoothed(posterior, x, side)
    ax.plot(x, y, color=BLUE, label="posterior")
    ax.fill_between(x, y, where=(lower <= x) & (x <= upper), color=BLUE, alpha=0.25, linewidth=0)
    ax.plot(x, smoothed(prior, x, side), "--", color=GREY, label="prior", clip_on=False)
    if zero:
        ax.axvline(0, color=GREY, linewidth=0.5)
    ax.set(xlim=(x[0], x[-1]), ylim=(0, None))


def smoothed(draws: Floats, x: Floats, side: int) -> Floats:
    """A Gaussian kernel density, by Silverman's rule. With a ``side``, it has only that sign."""
    centres = np.quantile(draws, (np.arange(_KERNELS) + 0.5) / _KERNELS)
    spread = min(draws.std(), np.ptp(np.quantile(draws, [0.25, 0.75])) / 1.34) or draws.std()
    width = 1.06 * spread * len(draws) ** -0.2
    centres = np.concatenate([centres, -centres]) if side else centres
    heights = np.exp(-0.5 * ((x[:, None] - centres) / width) ** 2).sum(axis=1)
    return np.where(side * x < 0, 0, heights / (_KERNELS * width * np.sqrt(2 * np.pi)))
