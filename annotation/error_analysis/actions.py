"""Giving items a failure mode, as their verdict on a categorical label."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import Membership
from annotation.access import lock_queue, require_active, require_colleague, require_overseer
from annotation.adjudication.actions import apply_verdicts
from annotation.blindness import Sight
from annotation.error_analysis.notes import DEFAULT_LABEL, find_mode, mode_label
from annotation.labels.editing import add_option, set_labels
from annotation.labels.specs import Answer, LabelSpec, LabelType, Option
from annotation.models import Adjudication, Queue
from annotation.reviews.tally import ItemTally, tally
from annotation.reviews.verdicts import verdicts
from core.batches import batched


@dataclass(frozen=True)
class Applied:
    label: str
    mode: str
    # Items that did not already stand that way.
    changed: int


@transaction.atomic
def apply_mode(
    actor: Membership, queue: Queue, item_ids: Collection[UUID], *, mode: str, label: str = ""
) -> Applied:
    """The mode is added to the label if it is new, and the label to the queue if there is none.
    On a multiple choice it joins the modes that an item has; on a single one it replaces them."""
    _begin(actor, queue, item_ids)
    label_id = (mode_label(queue, label) or _add_label(actor, queue)).id
    try:
        option = add_option(actor, queue, label_id, mode)
    except ValidationError as error:
        raise ValidationError({"mode": error.messages}) from None
    spec = next(each for each in queue.schema if each.id == label_id)
    return _change(actor, queue, spec, option, item_ids, present=True)


@transaction.atomic
def remove_mode(
    actor: Membership, queue: Queue, item_ids: Collection[UUID], *, mode: str, label: str = ""
) -> Applied:
    _begin(actor, queue, item_ids)
    spec = mode_label(queue, label)
    if spec is None:
        raise ValidationError({"mode": "This queue has no failure modes yet."})
    return _change(actor, queue, spec, find_mode(spec, mode), item_ids, present=False)


def _begin(actor: Membership, queue: Queue, item_ids: Collection[UUID]) -> None:
    require_colleague(actor)
    require_overseer(actor, queue)
    # Two people who add modes to one item at once must each see the other's.
    lock_queue(queue)
    require_active(queue)
    wanted = set(item_ids)
    if not wanted:
        raise ValidationError({"item_ids": "Select at least one item."})
    if sum(queue.items.filter(id__in=batch).count() for batch in batched(wanted)) < len(wanted):
        raise ValidationError({"item_ids": "Some of these items are not in this queue."})


def _add_label(actor: Membership, queue: Queue) -> LabelSpec:
    taken = {label.name.casefold() for label in queue.schema}
    names = (
        DEFAULT_LABEL + (f"_{number}" if number > 1 else "") for number in range(1, len(taken) + 2)
    )
    label = LabelSpec(
        name=next(name for name in names if name not in taken),
        type=LabelType.CATEGORICAL,
        description="What went wrong, if anything?",
        multiple=True,
        allow_new_options=True,
    )
    set_labels(actor, queue, [*queue.active_labels, label])
    return queue.active_labels[-1]


def _change(
    actor: Membership,
    queue: Queue,
    label: LabelSpec,
    option: Option,
    item_ids: Collection[UUID],
    *,
    present: bool,
) -> Applied:
    sight, changed = Sight.in_reports(actor, queue), 0
    for batch in batched(set(item_ids)):
        tallies = tally(sight, [label], queue.items.filter(id__in=batch))
        answers = {
            item_id: answer
            for item_id in batch
            if (
                answer := _answer(
                    tallies.get(item_id) or ItemTally([label]), label, option, present
                )
            )
            is not None
        }
        apply_verdicts(actor, queue, label, answers)
        changed += len(answers)
    return Applied(label.name, option.name, changed)


def _answer(item: ItemTally, label: LabelSpec, option: Option, present: bool) -> Answer | None:
    """None if nothing changes. An assessment that was decided for the label stays."""
    verdict = item.verdicts.get(label.id)
    now = [each.id for each in label.options_meant_by(verdict.value or [])] if verdict else []
    if (option.id in now) == present:
        return None
    answer: Answer = verdict.adjudication.answer.copy() if verdict and verdict.adjudication else {}
    others = [each for each in now if each != option.id and label.multiple]
    if present or (label.multiple and not _is_left_to_reviews(item, label, others)):
        answer["value"] = others + [option.id] * present
    elif answer.pop("value", None) is None:
        # A single choice that reviewers made cannot be emptied, only replaced.
        return None
    return answer if answer.keys() - {"reasoning"} else {}


def _is_left_to_reviews(item: ItemTally, label: LabelSpec, modes: list[str]) -> bool:
    """Whether nothing remains decided once an item has only these modes."""
    if not any("value" in review.get(label.id, ()) for review in item.reviews):
        return not modes
    decided = item.verdicts[label.id].adjudication
    if not decided or decided.origin != Adjudication.Origin.ERROR_ANALYSIS:
        return False
    # A tie gives an item no modes, but is not the verdict "none of these".
    [theirs] = verdicts([label], item.reviews, [])
    return set(theirs.value or []) == set(modes)
