from functools import partial

from accounts.tenancy import tenant_scope
from tests.support import threads


def at_once(project, jobs):
    """Each job runs in the scope of the project's organization."""

    def run(job):
        with tenant_scope(project.organization_id):
            return job()

    return threads.at_once(*(partial(run, job) for job in jobs))
