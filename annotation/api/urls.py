from django.urls import include, path

from annotation.adjudication import urls as adjudication
from annotation.agreement import urls as agreement
from annotation.api import adding, comments, direct, items, queues, reviews
from annotation.error_analysis import urls as error_analysis
from annotation.judges import urls as judges
from annotation.label_import import urls as label_import
from annotation.rules import urls as rules
from annotation.sample import urls as sample
from annotation.sampling import urls as sampling
from annotation.triage import urls as triage

in_queue = [
    path("copy", queues.CopyQueue.as_view(), name="copy_queue"),
    path("labels/<uuid:label_id>/merge", queues.MergeOptions.as_view(), name="merge_options"),
    path("labels/<uuid:label_id>/options", queues.AddOption.as_view(), name="add_option"),
    path("people", queues.QueuePeople.as_view(), name="queue_people"),
    path("items", items.QueueItems.as_view(), name="queue_items"),
    path("pairs", adding.QueuePairs.as_view(), name="queue_pairs"),
    path("items/remove", items.RemoveItems.as_view(), name="remove_items"),
    path("items/send-back", items.SendBack.as_view(), name="send_back"),
    path("items/priority", items.SetPriority.as_view(), name="set_priority"),
    path("assignments", items.Assignments.as_view(), name="assignments"),
    path("next", reviews.NextItem.as_view(), name="next_item"),
    path("remainder", reviews.Remainder.as_view(), name="remainder"),
    path("restore-skipped", reviews.RestoreSkipped.as_view(), name="restore_skipped"),
]

in_item = [
    path("content", items.ItemContent.as_view(), name="item_content"),
    path("assignees", items.ItemAssignees.as_view(), name="item_assignees"),
    path("review", reviews.OwnReview.as_view(), name="review"),
    path("review/reveal", reviews.RevealEvaluations.as_view(), name="reveal"),
    path("review/undo", reviews.UndoSubmission.as_view(), name="undo"),
    path("revisions", reviews.Revisions.as_view(), name="revisions"),
    path("skip", reviews.SkipItem.as_view(), name="skip_item"),
    path("renew", reviews.RenewLease.as_view(), name="renew_lease"),
    path("comments", comments.ItemComments.as_view(), name="item_comments"),
]

urlpatterns = [
    path("", include(adjudication.api_urlpatterns)),
    path("", include(agreement.api_urlpatterns)),
    path("", include(label_import.api_urlpatterns)),
    path("", include(sample.api_urlpatterns)),
    path("", include(judges.api_urlpatterns)),
    path("", include(error_analysis.api_urlpatterns)),
    path("", include(rules.api_urlpatterns)),
    path("", include(sampling.api_urlpatterns)),
    path("", include(triage.api_urlpatterns)),
    path(
        "projects/<uuid:project_id>/queues", queues.ProjectQueues.as_view(), name="project_queues"
    ),
    path("queue-templates", queues.QueueTemplates.as_view(), name="queue_templates"),
    path(
        "projects/<uuid:project_id>/annotate", direct.AnnotateTrace.as_view(), name="annotate_trace"
    ),
    path("queues", queues.AllQueues.as_view(), name="queues"),
    path("queues/<uuid:queue_id>", queues.OneQueue.as_view(), name="queue"),
    path("queues/<uuid:queue_id>/", include(in_queue)),
    path("items/<uuid:item_id>", items.OneItem.as_view(), name="item"),
    path("items/<uuid:item_id>/", include(in_item)),
    path("comments/<uuid:comment_id>", comments.OneComment.as_view(), name="comment"),
]
