from django.urls import include, path

from annotation.assignments import views as assignments
from annotation.content import views as content
from annotation.content.pair_views import pair_traces
from annotation.items import views as items
from annotation.labels import views as labels
from annotation.queues import settings_views as settings
from annotation.queues import views as queues
from annotation.reviews import comment_views as comments
from annotation.reviews import moves
from annotation.reviews import views as reviews

in_queue = [
    path("people", queues.queue_people, name="queue_people"),
    path("settings", settings.queue_settings, name="queue_settings"),
    path("access", settings.queue_access, name="queue_access"),
    path("hand-over", settings.hand_over_queue, name="hand_over_queue"),
    path("labels/<uuid:label_id>/merge", settings.merge_label_options, name="merge_options"),
    path("labels/<uuid:label_id>/options", labels.add_option, name="add_option"),
    path("copy", settings.copy_queue, name="copy_queue"),
    path("archive", settings.archive_queue, name="archive_queue"),
    path("delete", settings.delete_queue, name="delete_queue"),
    path("assign", assignments.assign_items, name="assign_items"),
    path("pairs", pair_traces, name="pair_traces"),
    path("remove", items.remove_items, name="remove_items"),
    path("send-back", items.send_back, name="send_back"),
    path("priority", items.set_priority, name="set_priority"),
    path("next", reviews.start_reviewing, name="start_reviewing"),
    path("nothing-left", reviews.nothing_left, name="nothing_left"),
]

in_item = [
    path("move", moves.move, name="move"),
    path("content", content.item_content, name="item_content"),
    path("undo", reviews.undo, name="undo"),
    path("delete-review", reviews.delete_own_review, name="delete_review"),
    path("ahead", reviews.content_ahead, name="content_ahead"),
    path("steps", labels.item_steps, name="item_steps"),
    path("original", labels.item_original, name="item_original"),
    path("answers", reviews.item_answers, name="item_answers"),
    path("comments", comments.add_comment, name="add_comment"),
]

app_name = "annotation"
urlpatterns = [
    path("", include("annotation.adjudication.urls")),
    path("", include("annotation.agreement.urls")),
    path("", include("annotation.label_import.urls")),
    path("", include("annotation.sample.urls")),
    path("", include("annotation.judges.urls")),
    path("", include("annotation.error_analysis.urls")),
    path("", include("annotation.rules.urls")),
    path("", include("annotation.sampling.urls")),
    path("", include("annotation.triage.urls")),
    path("projects/<uuid:project_id>/flag", items.flag_traces, name="flag_traces"),
    path("projects/<uuid:project_id>/annotate", items.annotate_trace, name="annotate_trace"),
    path("queues", queues.queue_list, name="queues"),
    path("queues/new", settings.new_queue, name="new_queue"),
    path("queues/preview", settings.preview, name="preview"),
    path("queues/<uuid:queue_id>", queues.queue_items, name="queue"),
    path("queues/<uuid:queue_id>/", include(in_queue)),
    path("items/<uuid:item_id>", reviews.review_item, name="item"),
    path("items/<uuid:item_id>/", include(in_item)),
    path("comments/<uuid:comment_id>", comments.change_comment, name="change_comment"),
]
