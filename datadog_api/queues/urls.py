from django.urls import include, path

from datadog_api.queues import annotations, interactions, queues, reading

in_queue = [
    path("label-schema", queues.LabelSchema.as_view(), name="label_schema"),
    path("interactions", interactions.Interactions.as_view(), name="interactions"),
    path("interactions/delete", interactions.DeleteInteractions.as_view(), name="remove_items"),
    path("annotated-interactions", reading.AnnotatedInteractions.as_view(), name="annotated"),
    path(
        "annotated-interactions/<uuid:item_id>",
        reading.AnnotatedInteraction.as_view(),
        name="annotated_item",
    ),
    path("annotations", annotations.Annotations.as_view(), name="annotations"),
    path("annotations/delete", annotations.DeleteAnnotations.as_view(), name="delete_annotations"),
]

urlpatterns = [
    path("annotation-queues", queues.Queues.as_view(), name="queues"),
    path("annotation-queues/<uuid:queue_id>", queues.OneQueue.as_view(), name="queue"),
    path("annotation-queues/<uuid:queue_id>/", include(in_queue)),
    path(
        "annotated-interactions",
        reading.AnnotatedInteractionsByContent.as_view(),
        name="annotated_content",
    ),
]
