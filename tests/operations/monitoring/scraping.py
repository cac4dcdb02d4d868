from prometheus_client.parser import text_string_to_metric_families

TOKEN = "a token for Prometheus"


def samples_in(text):
    """Each value, by the sample's name and the values of its labels, in their names' order."""
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
