"""What each kind of content gives a record: its input, its outputs, and a link back."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

from django.db.models import F

from accounts.models import Membership
from annotation.content.kinds import locate_content, prefetch_content
from annotation.content.references import Reference
from annotation.models import Item, ItemStatus, Queue
from core.batches import batched
from exports.datasets.drafts import BATCH_SIZE, Batch, live_states
from exports.datasets.queueing import RecordContent
from exports.models import Dataset, DatasetJob
from ingestion.conversation.summary import summarize
from ingestion.conversation.wording import words_of, words_or_data
from ingestion.models import Span, Trace
from ingestion.records.content import Content, Role, message_text
from ingestion.records.ids import derive_id
from ingestion.records.spans import SpanRecord
from ingestion.viewer.shown import ShownTrace


@dataclass(frozen=True)
class Example:
    source: dict[str, str]
    input: Any
    output: Any
    expected_output: Any = None
    # The final answer, as a correction quotes it.
    answer: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    # Of a record whose expected output a queue hides in part.
    is_withheld: bool = False


def key_for(dataset_id: UUID | None, reference: Reference) -> str:
    """The same content is one record, however it came. A dataset's own record stays itself."""
    if reference.kind == Item.Kind.DATASET_RECORD and reference.first_id == str(dataset_id):
        return reference.second_id
    return derive_id(*reference.identity)


def examples_of(items: Sequence[Item]) -> dict[UUID, Example]:
    """By item id, for those that have content."""
    items = [item for item in items if item.can_be_read]
    prefetch_content(items)
    whole = [item.trace_id for item in items if item.kind in Item.WHOLE_TRACES]
    spans = Span.objects.filter(trace__in=whole, span_id=F("trace__root_span_id"))
    roots = {span.trace_id: span.record for span in spans.only("trace_id", "encoded")}
    examples = {item.id: _example(item, roots) for item in items}
    return {item_id: example for item_id, example in examples.items() if example}


def content_batch(dataset: Dataset, references: Sequence[Reference]) -> Batch:
    """New records that expect the content's own output. Those already there stay as they are."""
    by_key = {key_for(dataset.id, each): each for each in references}
    present = live_states(dataset, list(by_key))
    # Content is read through items, and these are never saved.
    nowhere = Queue(project_id=dataset.project_id)
    items = {
        key: Item(queue=nowhere, status=ItemStatus.OPEN, **vars(reference))
        for key, reference in by_key.items()
        if key not in present
    }
    examples = examples_of(locate_content(dataset.project_id, items.values()))
    counts = Counter(unchanged=len(present), left_out=len(items) - len(examples))
    batch = Batch(counts=counts, progress=len(references))
    for key, item in items.items():
        if example := examples.get(item.id):
            known = example.expected_output
            batch.put[key] = {
                "input": example.input,
                "expected_output": example.output if known is None else known,
                "source": example.source,
            }
    return batch


def content_batches(job: DatasetJob, _: Membership) -> Iterator[Batch]:
    for some in batched(job.orders["references"], BATCH_SIZE):
        yield content_batch(job.dataset, [Reference(*each) for each in some])


def _example(item: Item, roots: dict[UUID, SpanRecord]) -> Example | None:
    content: Any = item.content
    match item.kind:
        case Item.Kind.TRACE | Item.Kind.EXPERIMENT_TRACE:
            trace, source = content.trace, {"type": "trace", "trace_id": item.content_id}
            example = _of_span(source, roots.get(trace.id), trace.input, trace.output)
            return replace(example, input=_chat(trace) or example.input)
        case Item.Kind.SPAN:
            span = content.span.record
            said = summarize([span])
            source = {"type": "span", "trace_id": item.first_id, "span_id": item.second_id}
            return _of_span(source, span, said.input, said.output)
        case Item.Kind.SESSION:
            return _of_session(item.content_id, content.traces)
        case Item.Kind.PAIR:
            a, b = content.traces
            source = {"type": "pair", "a": a.trace_id, "b": b.trace_id}
            to_a, to_b = (_chat(trace) or trace.input for trace in (a, b))
            request = to_a if to_a == to_b else {"a": to_a, "b": to_b}
            return Example(source, request, {"a": a.output, "b": b.output})
        case Item.Kind.DISPLAY_BLOCK:
            source = {"type": "display_block", "content_id": item.content_id}
            return Example(source, content.blocks(), None)
    return _of_record(content)


def _of_span(source: dict[str, str], span: SpanRecord | None, request: str, answer: str) -> Example:
    if span is None:
        return Example(source, request, answer, answer=answer)
    expected = span.expected_output
    return Example(
        source,
        _conversation(span.input, request) or _whole(span.input, "user", request),
        _whole(span.output, "assistant", answer),
        words_of(expected, "assistant") if "messages" in expected else expected.get("value"),
        answer,
    )


def _whole(content: Content, role: Role, words: str) -> Any:
    """Where the words were found in data, such as a function's arguments, all of that data."""
    is_data = "messages" not in content and content.get("value") is not None
    return content["value"] if is_data and words_or_data(content, role) == words else words


def _conversation(content: Content, request: str) -> list[dict[str, str]] | None:
    """A request that follows earlier turns means little without them."""
    turns = [
        {"role": message["role"], "content": text}
        for message in content.get("messages", ())
        if message["role"] in ("user", "assistant") and (text := message_text(message))
    ]
    return turns if len(turns) > 1 and turns[-1] == {"role": "user", "content": request} else None


def _chat(trace: Trace) -> list[dict[str, str]] | None:
    """Where one trace holds several exchanges, its final answer replies to the last request."""
    # Reading steps is slow, and a chat takes a model call for each reply.
    if trace.llm_call_count < 2:
        return None
    steps = ShownTrace(trace).steps
    said = [step for step in steps if step.role in ("user", "assistant") and step.text]
    for role in ("assistant", "user"):
        while said and said[-1].role != role:
            said.pop()
    if not any(step.role == "assistant" and not step.is_history for step in said):
        return None
    return [{"role": step.role, "content": step.text} for step in said]


def _of_session(session_id: str, traces: Sequence[Trace]) -> Example:
    turns = [
        {"role": role, "content": text}
        for trace in traces
        for role, text in (("user", trace.input), ("assistant", trace.output))
    ]
    answer = turns.pop()["content"]
    said = [turn for turn in turns if turn["content"]]
    return Example({"type": "session", "session_id": session_id}, said, answer, answer=answer)


def _of_record(content: RecordContent) -> Example | None:
    if (record := content.record) is None:
        return None
    expected = record.expected_output
    return Example(
        {"type": "dataset_record", "dataset_id": str(record.dataset_id), "record_id": record.key},
        record.input,
        expected,
        expected,
        content.summary().expected_output or "",
        record.own_metadata,
        record.is_expected_withheld,
    )
