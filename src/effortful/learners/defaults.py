"""The default formulas by which a signal drives each kind of response model."""

from effortful.errors import InputError
from effortful.learners.learning_model import Formulas, LearningModel
from effortful.models import ResponseModel


def default_formulas(learner: LearningModel, model: ResponseModel, options: int) -> Formulas:
    if learner.formulas:
        return learner.formulas(model, options)
    usable = [
        (name, signal.width > 1)
        for name, signal in learner.signals.items()
        if signal.width == 1 or model.responses.has_options
    ]
    by_option = [own for own in usable if own[1]]
    return driven_by(*(by_option or usable)[0], model, options) if usable else {}


def driven_by(signal: str, by_option: bool, model: ResponseModel, options: int) -> Formulas:
    """The model's first parameter as a line in the signal, which differs between people.

    A signal that is not ``by_option`` favours the second of two responses when it is positive.
    """
    name, parameter = next(iter(model.parameters.items()))
    if by_option:
        terms = f"{int(not parameter.relative)} + {signal}"
    elif options > 2:
        raise InputError(
            f"'{signal}' is one number, so it cannot choose between {options} options. Use a "
            "learner with a value for each, such as q_learning."
        )
    elif model.responses.has_options and not parameter.relative:
        terms = f"1 + accumulator * {signal}"
    else:
        terms = f"1 + {signal}"
    return {name: f"{terms} + ({terms} | participant)"}
