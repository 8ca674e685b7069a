"""To be deleted once the review page calls `readers.pictures`."""

from types import SimpleNamespace

from protocol.documents.readers.pictures import page_as_png, page_count
from protocol.documents.version2.parsed import Job


def run(job: Job) -> SimpleNamespace:
    png = page_as_png(job.data, job.picture)
    return SimpleNamespace(page_count=page_count(job.data), files=[("", png)] if png else [])
