from django import template

from annotation.error_analysis.notes import reads_notes
from annotation.judges.access import reads_judges
from core.wording import percentage

register = template.Library()

register.filter("reads_judges_of", reads_judges)
register.filter("reads_notes_of", reads_notes)


@register.filter
def share(value: float) -> str:
    """In whole points, unless those would show all or none."""
    return percentage(value) if 0 < value < 0.01 or 0.99 < value < 1 else f"{value:.0%}"


@register.filter
def points(difference: float) -> str:
    return f"{difference * 100:+.0f}".replace("-0", "0").replace("+0", "0")
