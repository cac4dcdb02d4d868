"""A queue's items as records."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from accounts.models import Membership
from annotation.blindness import Sight
from annotation.content.kinds import judged_older_content
from annotation.content.references import Reference
from annotation.labels.answers import present_answers
from annotation.labels.kinds import KINDS
from annotation.labels.kinds.written import final_answer_id
from annotation.labels.specs import LabelSpec
from annotation.models import Item, ItemStatus, Queue, Review
from annotation.reviews.tally import ItemTally, tally_of
from core.batches import batched
from exports.datasets.drafts import BATCH_SIZE, Batch, Change, latest_states
from exports.datasets.examples import Example, examples_of, key_for
from exports.datasets.merging import Merged, Votes, merge
from exports.datasets.reading import KeptAnswers, Reader, ShownRecord
from exports.datasets.recipes import Expected, Recipe
from exports.models import Dataset, DatasetJob, Record

PREVIEWED_RECORDS = 5
PREVIEW_COUNTS_UP_TO = 5000


@dataclass(frozen=True)
class Preview:
    records: list[ShownRecord]
    selected: int
    # The figures below are of the first so many items.
    counted: int
    exported: int
    left_out: int
    # None for those who may not read all answers.
    ties: int | None
    empty_intersections: int | None


def preview_export(sight: Sight, recipe: Recipe, items: QuerySet[Item]) -> Preview:
    """Nothing is written."""
    ids = list(items.values_list("id", flat=True)[:PREVIEW_COUNTS_UP_TO])
    counts, firsts = Counter[str](), list[Item]()
    for some in batched(ids, BATCH_SIZE):
        merged = _merge_items(sight.queue, recipe, _load(sight.queue, some))
        counts.update(_disagreements(merged))
        if recipe.expected_output.is_written:
            merged = [each for each in merged if None not in each.values.values()]
        elif recipe.expected_output == Expected.EXPECTED:
            merged = [each for each, _ in _changes(sight.queue, recipe, merged)]
        counts["left_out"] += len(some) - len(merged)
        firsts += [each.item for each in merged[: PREVIEWED_RECORDS - len(firsts)]]
    changes = _changes(sight.queue, recipe, _merge_items(sight.queue, recipe, firsts))
    rows = [
        Record(key=key_for(None, Reference.of(each.item)), added_in=0, **change)
        for each, change in changes
    ]
    return Preview(
        records=Reader(sight.actor).show(rows),
        selected=items.count(),
        counted=len(ids),
        exported=len(ids) - counts["left_out"],
        left_out=counts["left_out"],
        ties=counts["ties"] if sight.sees_everything else None,
        empty_intersections=counts["empty_intersections"] if sight.sees_everything else None,
    )


def queue_batches(job: DatasetJob, actor: Membership) -> Iterator[Batch]:
    if not (queue := Queue.objects.filter(id=job.orders["queue_id"]).first()):
        raise ValidationError("The queue has been deleted.")
    recipe = Recipe.from_json(job.orders["recipe"])
    sees_everything = Sight.in_reports(actor, queue).sees_everything
    for ids in batched(job.orders["item_ids"], BATCH_SIZE):
        yield queue_batch(job.dataset, queue, recipe, ids, sees_everything=sees_everything)


def queue_batch(
    dataset: Dataset, queue: Queue, recipe: Recipe, ids: Sequence[Any], *, sees_everything: bool
) -> Batch:
    """An earlier record keeps its split, tags and metadata, and goes if it no longer holds."""
    items = _load(queue, ids)
    keys = {item.id: key_for(dataset.id, Reference.of(item)) for item in items}
    earlier = latest_states(dataset, list(keys.values()))
    merged = _merge_items(queue, recipe, items)
    changes = _changes(queue, recipe, merged)
    counts = _disagreements(merged) if sees_everything else Counter[str]()
    counts["left_out"] = len(ids) - len(changes)
    batch = Batch(counts=counts, progress=len(ids))
    for each, change in changes:
        if old := earlier.get(key := keys[each.item.id]):
            change |= {"metadata": old.metadata, "tags": old.tags, "split": old.split}
            if _is_own_record(dataset, each.item):
                change |= {"input": old.input, "source": old.source}
        batch.put[key] = change
    for item in items:
        old = earlier.get(key := keys[item.id])
        if key not in batch.put and old and _is_withdrawn(old, item, recipe):
            if not _is_own_record(dataset, item):
                batch.remove.append(key)
            elif change := _as_before(dataset, key, queue):
                batch.put[key] = change
    return batch


def _as_before(dataset: Dataset, key: str, queue: Queue) -> Change:
    """For a record that was there before this queue reviewed it."""
    states = dataset.records.filter(key=key).exclude(queue_id=queue.id).order_by("-added_in")
    return dict(states.values("expected_output", "answers", "queue_id").first() or {})


def _is_own_record(dataset: Dataset, item: Item) -> bool:
    return item.kind == Item.Kind.DATASET_RECORD and item.first_id == str(dataset.id)


def _is_withdrawn(old: Record, item: Item, recipe: Recipe) -> bool:
    """Whether an item that gives no record now has taken back the one that it gave."""
    kept = old.answers
    if old.removed_in is not None or not kept or kept["item_id"] != str(item.id):
        return False
    if recipe.complete_only and item.status != ItemStatus.COMPLETE:
        return bool(kept["was_complete"])
    # An export of corrections does not take back what an export of labels gave.
    return (kept["expected_output"], kept["label_ids"]) == (
        recipe.expected_output,
        recipe.label_ids,
    )


@dataclass(frozen=True)
class _MergedItem:
    item: Item
    tallied: ItemTally
    # By label name.
    chosen: dict[str, Merged]

    @property
    def values(self) -> dict[str, Any]:
        return {name: each.value for name, each in self.chosen.items()}


def _load(queue: Queue, ids: Sequence[Any]) -> list[Item]:
    # By id alone, or SQLite would walk the queue's index.
    found = {str(item.id): item for item in Item.objects.filter(id__in=ids)}
    items = [item for each in ids if (item := found.get(str(each))) and item.queue_id == queue.id]
    for item in items:
        item.queue = queue
    return items


def _merge_items(queue: Queue, recipe: Recipe, items: Sequence[Item]) -> list[_MergedItem]:
    """Of those whose state and answers allow a record."""
    tallies, labels = tally_of(queue.schema, items), recipe.labels_of(queue)
    results = []
    for item in items:
        if not item.can_be_read or (recipe.complete_only and item.status != ItemStatus.COMPLETE):
            continue
        if recipe.expected_output.is_answered and item.id not in tallies:
            continue
        tallied = tallies.get(item.id) or ItemTally(queue.schema)
        chosen = {label.name: _merge(label, tallied, recipe) for label in labels}
        results.append(_MergedItem(item, tallied, chosen))
    return results


def _merge(label: LabelSpec, tallied: ItemTally, recipe: Recipe) -> Merged:
    given = [
        (each.rater, each.answers[label.id]["value"])
        for each in tallied.ratings
        if "value" in each.answers.get(label.id, {})
    ]
    votes = Votes()
    if verdict := tallied.verdicts.get(label.id):
        decision = verdict.adjudication
        votes = Votes(given, verdict.value, decision is not None and "value" in decision.answer)
    return merge(label, votes, recipe.strategy, reviewer=recipe.reviewer, weights=recipe.weights)


def _disagreements(merged: Sequence[_MergedItem]) -> Counter[str]:
    values = [value for each in merged for value in each.chosen.values()]
    return Counter(
        ties=sum(each.is_tie for each in values),
        empty_intersections=sum(each.is_empty_intersection for each in values),
    )


def _changes(
    queue: Queue, recipe: Recipe, merged: Sequence[_MergedItem]
) -> list[tuple[_MergedItem, Change]]:
    items = [each.item for each in merged]
    examples = examples_of(items)
    reviews = Review.objects.filter(judged_older_content(), item__in=items)
    outdated: set[UUID] = set(reviews.values_list("item", flat=True))
    changes = []
    for each in merged:
        example = examples.get(each.item.id)
        if example and (expected := _expected(recipe, each, example)) is not None:
            change = {
                "input": example.input,
                "expected_output": expected,
                "metadata": example.metadata,
                "source": example.source,
                "answers": _kept(queue, recipe, each, is_outdated=each.item.id in outdated),
                "queue_id": queue.id,
            }
            changes.append((each, change))
    return changes


def _expected(recipe: Recipe, merged: _MergedItem, example: Example) -> Any:
    """None if the item has none."""
    match recipe.expected_output:
        case Expected.OUTPUT:
            return None if example.is_withheld else example.output
        case Expected.EXPECTED:
            return None if example.is_withheld else example.expected_output
        case Expected.LABELS:
            return merged.values
    [written] = merged.values.values()
    if recipe.expected_output == Expected.ASSERTIONS or written is None:
        return written
    return _corrected(merged.item, example, written)


def _corrected(item: Item, example: Example, edits: list[dict[str, Any]]) -> Any:
    """The final answer as corrected. If only other steps were, those corrections."""
    if not edits:
        return None if example.is_withheld else example.output
    last = edits[-1]
    if last["part"] == "text" and (
        last["step"] is None
        or last["original"].strip() == example.answer.strip()
        or last["step"] == final_answer_id(item.content.steps)
    ):
        return last["corrected"]
    return {"corrections": edits}


def _kept(queue: Queue, recipe: Recipe, merged: _MergedItem, *, is_outdated: bool) -> KeptAnswers:
    tallied = merged.tallied
    others = [
        label
        for label in queue.schema
        if label.name not in merged.chosen and (not label.archived or label.id in tallied.verdicts)
    ]
    is_open = not recipe.strategy.singles_out
    return {
        "item_id": str(merged.item.id),
        "expected_output": recipe.expected_output,
        "label_ids": list(recipe.label_ids),
        "strategy": recipe.strategy,
        "was_complete": merged.item.status == ItemStatus.COMPLETE,
        "changed_since_review": is_outdated,
        "reviews": [
            {"reviewer": each.rater, "answers": present_answers(queue.schema, each.answers)}
            for each in tallied.ratings
        ],
        "other_labels": {label.name: _merge(label, tallied, recipe).value for label in others},
        "adjudicated": present_answers(
            queue.schema, {str(each.label_id): each.answer for each in tallied.adjudications}
        ),
        "open_labels": [
            label.name for label in queue.schema if is_open and not KINDS[label.type].is_free_text
        ],
        "guards_expected": recipe.expected_output.is_answered,
    }
