"""Rewording a message that names the command line's flags, so that it names Python's arguments."""

import re

#: Flags that take NAME=VALUE, and the argument that takes the same as a dictionary.
_MAPPINGS = {"column": "columns", "keep": "keep", "link": "links", "truth": "truth"}
#: Flags that take text, which may be an ordinary word.
_WORDS = (
    *("correlations", "learner", "method", "model", "problem", "response-made", "rt-unit"),
    *("by", "score", "sheet", "upper"),
)
#: Flags that take a formula or other quoted text, or numbers.
_OTHERS = (
    *("bias", "bias-range", "collapse", "drift", "drift-sd", "lapse", "t0", "t0-range"),
    *(
        "start-range",
        "omission",
        "items",
        "between-items",
        "options",
        "threshold",
        "formula",
        "prior",
        "deadline",
        "lapse-window",
        "rt-range",
    ),
    *("chains", "cores", "draws", "seed", "target-accept", "tune", "workers", "steps"),
    *("answers", "baseline", "blocks", "fastest", "window"),
    *("effect", "people", "pilot", "replicates", "trials"),
)
_RENAMED = _MAPPINGS | {"effect": "effects", "prior": "priors"}
#: In "pass --model to choose", "to" is not the flag's value.
_PROSE = "and|as|if|in|is|or|to|for|with|was|says|names|takes|chooses|cannot|must|does|has|needs"

_QUOTED = r"""(?<!\w)(?:'.*?'|".*?"|`.*?`)(?!\w)"""
_END = r"(?=[.,;:)]*(?:\s|$))"
_ITEM = r"(?:[A-Z][A-Z_0-9]+|[NX]|-?\d+(?:\.\d+)?|inf)"
_PAIR = rf"""(?:{_QUOTED}|[^\s='"]+=(?:{_QUOTED}|\S+?)){_END}"""
_VALUE = rf"(?:{_QUOTED}|{_ITEM}(?:,{_ITEM})*){_END}"
_WORD = rf"(?!(?:{_PROSE})\b)[\w|]+{_END}"
_FLAG_OR_QUOTATION = re.compile(
    rf"{_QUOTED}|(?<![^\s(])--(?:"
    rf"(?P<mapping>{'|'.join(_MAPPINGS)})(?: {_PAIR}(?: --(?P=mapping) {_PAIR})*)?"
    rf"|(?:{'|'.join(_WORDS)})(?: {_VALUE}| {_WORD})?"
    rf"|(?:{'|'.join(_OTHERS)})(?: {_VALUE})?"
    rf"){_END}"
)


def in_python(text: str) -> str:
    """Name Python's arguments in place of flags. File names and quoted text are left alone.

    >>> in_python("Pass --column rt=NAME and --rt-unit ms, or raise --draws.")
    'Pass columns={"rt": "NAME"} and rt_unit="ms", or raise `draws`.'
    """
    return _FLAG_OR_QUOTATION.sub(
        lambda found: _argument(found[0]) if found[0].startswith("--") else found[0], text
    )


def _argument(option: str) -> str:
    flag, _, value = option.removeprefix("--").partition(" ")
    name = _RENAMED.get(flag, flag.replace("-", "_"))
    if flag == "formula":  # each parameter's formula is an argument of its own
        parameter, _, formula = _unquoted(value or "PARAMETER ~ FORMULA").partition("~")
        return f"{parameter.strip()}={_formula(formula.strip())}"
    if not value:
        return f"`{name}`"
    if flag in _MAPPINGS:
        return f"{name}={{{', '.join(_entry(flag, pair) for pair in value.split(f' --{flag} '))}}}"
    if flag == "prior":
        target, _, prior = _unquoted(value).partition("=")
        parameter, _, term = target.partition(":")
        return f"{name}={{{_text(parameter)}: {{{_text(term)}: {_text(prior)}}}}}"
    if flag == "effect" and "=" in value:  # an effect's size is one of the true values
        return f"truth={{{_entry('truth', value)}}}"
    if flag in _WORDS or value == "FORMULA" or value != _unquoted(value):
        return " or ".join(f"{name}={_text(one)}" for one in _alternatives(value))
    value = re.sub(r"\binf\b", "math.inf", value)
    return f"{name}=({value.replace(',', ', ')})" if "," in value else f"{name}={value}"


def _entry(flag: str, pair: str) -> str:
    key, _, value = _unquoted(pair).partition("=")
    if flag == "keep" and "," in value:
        values = value.replace("[,VALUE]", ",VALUE").split(",")
        return f"{_text(key)}: [{', '.join(map(_text, values))}]"
    return f"{_text(key)}: {value if flag == 'truth' else _text(value)}"


def _formula(text: str) -> str:
    """A number fixes a parameter, except that "1" is the intercept."""
    return text if text != "1" and re.fullmatch(r"-?[\d.]+", text) else _text(text)


def _alternatives(value: str) -> list[str]:
    return value.split("|") if value == _unquoted(value) else [value]


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _text(value: str) -> str:
    value = _unquoted(value)
    return repr(value) if '"' in value else f'"{value}"'
