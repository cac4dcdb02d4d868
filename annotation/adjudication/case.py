"""One item as its adjudicator has it before them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

from annotation.adjudication.disputes import undecided_labels
from annotation.items.reports import ItemReport
from annotation.labels.kinds import KINDS
from annotation.labels.questions import Question, questions
from annotation.labels.specs import Answer, Answers, LabelSpec, LabelType
from annotation.models import Dispute, Review
from annotation.reviews.tally import ItemTally, Rating
from annotation.reviews.verdicts import LabelVerdict

# Their verdict is everything that was written, which taking one person's side should not drop.
_GATHERED = (LabelType.TEXT, LabelType.ASSERTIONS)

LONG_TEXT = 200


@dataclass(frozen=True)
class CaseRow:
    label: LabelSpec
    dispute: Dispute | None
    verdict: LabelVerdict | None
    # One for each review.
    answers: list[Answer]
    raters: list[str]

    @property
    def needs_whole_width(self) -> bool:
        """Rewrites and other long texts cannot be read in a column each."""
        if not KINDS[self.label.type].is_free_text:
            return False
        written = [each["value"] for each in self.answers if each.get("value")]
        return any(not isinstance(each, str) or len(each) > LONG_TEXT for each in written)

    @property
    def answers_by_rater(self) -> list[tuple[str, Answer]]:
        return list(zip(self.raters, self.answers, strict=True))


@dataclass(frozen=True)
class Case:
    report: ItemReport

    @cached_property
    def rows(self) -> list[CaseRow]:
        """Those in dispute first."""
        rows = [
            CaseRow(
                label,
                self._undecided.get(label.id),
                self._verdicts.get(label.id),
                [review.answers.get(label.id, {}) for review in self.report.reviews],
                [review.rater for review in self.report.reviews],
            )
            for label in self.report.item.queue.active_labels
        ]
        answered = (row for row in rows if row.verdict or any(row.answers))
        return sorted(answered, key=lambda row: row.label not in self.at_issue)

    @cached_property
    def at_issue(self) -> list[LabelSpec]:
        """What a decision covers: what is undecided, or else was adjudicated, or else all."""
        labels = self.report.item.queue.active_labels
        adjudicated = {each.label.id for each in self.report.adjudicated}
        return (
            [label for label in labels if label.id in self._undecided]
            or [label for label in labels if label.id in adjudicated]
            or [each for each in labels if each.has_assessment or not KINDS[each.type].is_free_text]
            or labels
        )

    @cached_property
    def choices(self) -> list[tuple[Review, Answers]]:
        """Each review, and what taking it would decide."""
        return [(review, self._relevant(review.answers)) for review in self.report.reviews]

    @cached_property
    def standing(self) -> Answers:
        """The verdicts at issue as they are now, without their tied parts."""
        answers: dict[str, Any] = {}
        for label_id, verdict in self._verdicts.items():
            parts = {"value": verdict.value, "assessment": verdict.assessment}
            answers[label_id] = {part: said for part, said in parts.items() if said is not None}
        decided = {
            each.label.id: each.adjudication.answer
            for each in self.report.verdicts
            if each.adjudication
        }
        merged = self._relevant(answers)
        return {
            label.id: answer
            for label in self.at_issue
            if (answer := merged.get(label.id, {}) | decided.get(label.id, {}))
        }

    @property
    def can_confirm(self) -> bool:
        verdicts = (self._verdicts.get(label.id) for label in self.at_issue)
        return bool(self.standing) and not any(each and each.tied for each in verdicts)

    @property
    def note(self) -> str:
        """That of the decision which a new one would replace."""
        earlier = (each for each in self.report.verdicts if each.label in self.at_issue)
        return next((each.adjudication.note for each in earlier if each.adjudication), "")

    def questions(self, answers: Answers) -> list[Question]:
        # The label that a condition looks at may not be among those at issue.
        return questions([replace(label, show_if=None) for label in self.at_issue], answers)

    def _relevant(self, answers: Answers) -> Answers:
        relevant = {}
        for label in self.at_issue:
            answer = dict(answers.get(label.id, {}))
            if label.type in _GATHERED:
                answer.pop("value", None)
            if answer.keys() - {"reasoning"}:
                relevant[label.id] = cast(Answer, answer)
        return relevant

    @cached_property
    def _verdicts(self) -> dict[str, LabelVerdict]:
        return {each.label.id: each for each in self.report.verdicts}

    @cached_property
    def _undecided(self) -> dict[str, Dispute]:
        item = self.report.item
        ratings = [Rating.of(review) for review in self.report.reviews]
        adjudications = list(item.adjudications.all())
        return undecided_labels(ItemTally(item.queue.active_labels, ratings, adjudications))
