from accounts.models import Project


def labels_of(project: Project, kind: str, most: int | None = None) -> list[str]:
    """In order. It steps through the index, since DISTINCT would read every signal."""
    labels = project.signals.filter(kind=kind).order_by("label").values_list("label", flat=True)
    found = list(labels[:1])
    while found and len(found) != most and (following := labels.filter(label__gt=found[-1])[:1]):
        found += following
    return found
