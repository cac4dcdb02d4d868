from typing import Any

from django.core.exceptions import ValidationError

from core.text import clean_json


def posted_answers(answers: Any) -> Any:
    """The JSON that a page's script made of its questions, in a shape that can be checked."""
    if not (isinstance(answers, dict) and all(isinstance(each, dict) for each in answers.values())):
        raise ValidationError("Answers are an object for each label.")
    return clean_json(answers)
