import pytest


def test_a_route_that_we_lack_says_so_to_datadogs_client(datadog, member):
    with pytest.raises(Exception, match="does not have this route") as refused:
        datadog(member).list_llm_obs_patterns_configs()
    assert refused.value.status == 404
