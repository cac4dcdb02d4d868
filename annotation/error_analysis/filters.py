from typing import Any
from uuid import UUID

from django import forms

from annotation.error_analysis.notes import Notebook, find_mode
from core.forms import require_valid

# As a `mode`: items with notes and no mode yet.
UNSORTED = "-"
FILTERS = ("q", "label", "mode", "since", "before")


class NoteFilter(forms.Form):
    """The list, its "Select all" and the API share this."""

    q = forms.CharField(required=False)
    mode = forms.CharField(required=False)
    since = forms.DateTimeField(required=False)
    before = forms.DateTimeField(required=False)

    def __init__(self, notebook: Notebook, data: Any) -> None:
        super().__init__(data)
        self.notebook = notebook

    def matches(self) -> list[UUID]:
        """Items with notes or, for one mode, all that have it."""
        book, asked = self.notebook, require_valid(self)
        if asked["mode"] in ("", UNSORTED):
            ids = [each for each in book.notes if not (asked["mode"] and each in book.modes)]
        else:
            mode = find_mode(book.label, asked["mode"])
            ids = [item_id for item_id, modes in book.modes.items() if mode in modes]
        if text := asked["q"].casefold():
            ids = [
                each
                for each in ids
                if any(text in note.text.casefold() for note in book.notes.get(each, ()))
            ]
        if asked["since"]:
            ids = [each for each in ids if book.times[each] >= asked["since"]]
        if asked["before"]:
            ids = [each for each in ids if book.times[each] < asked["before"]]
        return ids
