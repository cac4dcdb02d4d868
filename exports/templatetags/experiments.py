from typing import Any

from django import template

from exports.models import Experiment
from ingestion.explorer.state import explorer_url
from ingestion.query.writing import all_of, term

register = template.Library()


@register.simple_tag
def traces_url(experiment: Experiment, *field: str, value: Any = None) -> str:
    """Its traces in the explorer: all, or those whose field has the value."""
    narrowing = term(*field, value=value) if field else ""
    return explorer_url(experiment.project, all_of(experiment.tag, narrowing))


@register.filter
def figure(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


@register.filter
def percentage(share: float) -> str:
    """It never rounds to all or none."""
    rounded = round(min(max(share * 100, 0.1), 99.9) if 0 < share < 1 else share * 100, 1)
    return f"{rounded:g}%"
