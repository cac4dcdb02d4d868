"""Which requests an operation gets.

A body made from the schema alone is mostly refused, for naming a label or a person who is not
there. So each of its fields is also tried by itself, in a request that is otherwise sound.
"""

import re
from random import Random

from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode

# Within a field's type, and past what Python or a database takes.
EXTREME_NUMBERS = (-1, 2**31, 2**63, 10**400, 1e308, "NaN", "Infinity")
EXTREME_TEXTS = ("", "\x00²%_\\'\"", "語" * 3000)
EXTREME_TIMES = ("0001-01-01T00:00:00Z", "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59Z")


def generated(operation, path_parameters, count):
    """Cases that fit the schema, and cases that break it."""
    cases = []
    strategies = [
        operation.as_strategy(mode, path_parameters=path_parameters) for mode in GenerationMode
    ]

    @seed(1)
    @settings(
        max_examples=count + 1, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(strategies[0] | strategies[1])
    def collect(case):
        cases.append(case)

    collect()
    # The first is the simplest, which says no more than a sound request.
    return cases[1:]


def variations(sound, others, examples):
    """Copies of a sound body or query, each with one field of the others, or an extreme one."""
    fields = [field for each in others if isinstance(each, dict) for field in each.items()]
    by_type = {(name, type(value)): value for name, value in [*fields, *sound.items()] if value}
    for (name, _), value in by_type.items():
        fields += [(name, extreme) for extreme in _extremes(value)]
    distinct = list({repr(field): field for field in fields}.values())
    chosen = Random(1).sample(distinct, min(examples**2 // 2, len(distinct)))
    return [sound | {name: value} for name, value in chosen]


def _extremes(value):
    """The value, with one of its parts at a time made extreme."""
    match value:
        case dict():
            return [value | {key: each} for key in value for each in _extremes(value[key])]
        case list():
            return [
                [*value[:index], each, *value[index + 1 :]]
                for index, part in enumerate(value)
                for each in _extremes(part)
            ]
        case bool() | None:
            return []
        case int() | float():
            return EXTREME_NUMBERS
        case str():
            return EXTREME_TIMES if re.match(r"\d{4}-\d\d-\d\dT", value) else EXTREME_TEXTS
    return []
