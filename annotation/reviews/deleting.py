from django.db import transaction

from accounts.models import Membership
from annotation.access import require_annotatable
from annotation.items.slots import recount
from annotation.models import Item
from annotation.reviews.leases import lock_item, lock_person
from core.errors import ConflictError


@transaction.atomic
def delete_review(actor: Membership, item: Item) -> None:
    """The person's own, with its draft and its revisions. Its slot is free again."""
    lock_person(actor)
    lock_item(item)
    require_annotatable(actor, item)
    if review := item.reviews.filter(user=actor.user_id).first():
        if review.locked is not None:
            raise ConflictError("These answers were locked when the judge's result was shown.")
        review.delete()
        recount([item])
