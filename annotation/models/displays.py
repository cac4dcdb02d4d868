from django.db import models

from accounts.models import TenantModel
from annotation.models.items import Item
from ingestion.models.fields import ExactJSONField


class Display(TenantModel):
    """The blocks of an item that is nothing else. Apart from its row, which is read so often."""

    item = models.OneToOneField(Item, models.CASCADE, related_name="display")
    # The words of all the blocks, for lists and exports.
    text = models.TextField(blank=True)
    # Folded here, since the two databases fold case differently outside ASCII.
    search_text = models.TextField(blank=True)
    blocks = ExactJSONField()

    def __str__(self) -> str:
        return str(self.item)
