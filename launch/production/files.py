"""Every file of a production that follows from the result. Verifying makes them again."""

import hashlib
import json
from collections.abc import Iterator, Sequence

from launch.files import csv_bytes
from launch.production import index, listings
from launch.production.bates import native_path, text_path
from launch.production.manifest import FEATURISER
from launch.reporting.report import html_report
from launch.result import Result
from protocol.documents.extraction import extract
from protocol.features.featuriser import featuriser_to_bytes
from protocol.features.table import TableFeaturiser

REPORT_JSON = "report.json"
REPORT_HTML = "report.html"

File = tuple[str, bytes]


def document_files(result: Result, numbers: Sequence[str]) -> Iterator[File]:
    """`numbers` are the Bates numbers, which a table does not use."""
    if isinstance(result.featuriser, TableFeaturiser):
        rows = [one.document for one in result.deliveries]
        yield listings.DOCUMENTS, listings.rows_csv(rows, result.featuriser)
        return
    originals, lines = [], []
    for bates, one in zip(numbers, result.deliveries, strict=True):
        document, found = one.document, extract(one.document, result.featuriser.extractor)
        file = native_path(bates, document.kind)
        yield file, document.content
        yield text_path(bates), found.text.encode()
        originals.append((document.id, file, hashlib.sha256(document.content).hexdigest()))
        settled = one.decision.settled if one.decision else None
        lines.append(index.index_line(bates, document, found, settled))
    yield listings.DOCUMENTS, listings.originals_csv(originals)
    yield index.CSV, csv_bytes(index.FIELDS, lines)
    yield index.DAT, index.dat_bytes(lines)


def report_files(result: Result) -> Iterator[File]:
    reviews = (
        (one.document.id, (said.producer, said.requester, said.settled))
        for one in result.deliveries
        if (said := one.decision)
    )
    yield listings.REVIEW, listings.review_csv(reviews)
    yield listings.PRIVILEGE_LOG, listings.privilege_csv(result.privilege_log)
    yield FEATURISER, featuriser_to_bytes(result.featuriser)
    yield REPORT_HTML, html_report(result).encode()
    yield REPORT_JSON, json.dumps(result.requesters_json(), indent=1).encode() + b"\n"
