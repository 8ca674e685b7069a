"""Every file of a production that follows from the result."""

import hashlib
import json
from collections.abc import Iterator, Mapping

from launch.files import csv_bytes
from launch.matter.agreement import Caption
from launch.production import files, load_files
from launch.production.manifest import FEATURISER, Stamps, sealed_text_path
from launch.production.numbering import Family, families, text_path
from launch.result import Result
from protocol.documents.parts import own_text, time_sent
from protocol.features.featuriser import featuriser_to_bytes
from protocol.features.table import TableFeaturiser

REPORT_JSON = "report.json"
REPORT_HTML = "report.html"

File = tuple[str, bytes]


def family_files(family: Family) -> Iterator[File]:
    """The document as it was sealed, and the native and the text of each of its parts."""
    if family.treatment != "clawed back":
        yield family.sealed_path, family.document.content
        if path := sealed_text_path(family.sealed_path, family.document):
            yield path, family.document.text
    for at, part in enumerate(family.parts):
        if family.path(at) != family.sealed_path:
            yield family.path(at), part.content
        yield text_path(family.numbers[at]), own_text(part).encode("utf-8-sig")


def log_of(result: Result, bates: Mapping[int, str]) -> list[list[object]]:
    """The lines of the privilege log. `bates` has each row's first number."""
    earlier = result.matter and result.matter.agreement.earlier
    return files.log_lines(result.privilege_log, bates, earlier.next_claim if earlier else 1)


class Assembly:
    def __init__(self, result: Result, stamps: Stamps) -> None:
        self.paths: dict[int, str] = {}
        """By row, once the files have been made: that of each document, or of its substitute."""
        self._result, self._stamps = result, stamps
        self._caption = (result.matter and result.matter.agreement.caption) or Caption()
        self._bates: dict[int, str] = {}
        self._listed: list[tuple[str, ...]] = []

    def files(self) -> Iterator[File]:
        result = self._result
        if isinstance(result.featuriser, TableFeaturiser):
            rows = [one.document for one in result.production]
            yield files.DOCUMENTS, files.rows_csv(rows, result.featuriser)
        else:
            yield from self._documents()
        reviews = (
            (one.document.id, (said.producer, said.requester, said.settled))
            for one in result.deliveries
            if (said := one.decision)
        )
        yield files.REVIEW, files.review_csv(reviews)
        log = log_of(result, self._bates)
        if result.record and "policy" not in result.record.steps[-1].facts:
            yield files.PRIVILEGE_LOG, files.privilege_csv(result.privilege_log)
        else:
            yield files.PRIVILEGE_LOG, csv_bytes(files.LOG_FIELDS, log)
        yield FEATURISER, featuriser_to_bytes(result.featuriser)
        yield REPORT_HTML, self._report(log).encode()
        yield REPORT_JSON, json.dumps(result.requesters_json(), indent=1).encode() + b"\n"

    def _documents(self) -> Iterator[File]:
        originals, lines = [], list[list[str]]()
        for family in families(self._result, self._stamps):
            document = family.document
            if family.treatment != "clawed back":
                self.paths[family.row] = family.sealed_path
            if not family.treatment:
                digest = hashlib.sha256(document.content).hexdigest()
                originals.append((document.id, family.sealed_path, digest))
            yield from family_files(family)
            lines += load_files.index_lines(family, self._caption.legend)
            self._list(family)
        yield files.DOCUMENTS, files.originals_csv(originals)
        yield from load_files.indexes(lines)

    def _list(self, family: Family) -> None:
        from launch.reporting.report import label_in_words  # slow to load

        numbers, headers = family.numbers, family.parts[0].headers
        self._bates[family.row] = numbers[0]
        self._listed.append(
            (
                numbers[0] + f" to {numbers[-1]}" * bool(numbers[1:]),
                time_sent(headers)[:10],
                headers.get("From", "")[:100],
                (headers.get("Subject") or family.document.id)[:160],
                "; ".join(filter(None, (label_in_words(family.label), family.treatment))),
            )
        )

    def _report(self, log: list[list[object]]) -> str:
        from launch.reporting.report import Section, html_report, listing_by_id

        shown = "control number", "kind", "date", "author", "basis", "description", "treatment"
        claims = [[line[files.LOG_FIELDS.index(name)] for name in shown] for line in log]
        note = f"{files.PRIVILEGE_LOG} has the whole log." if log else "None was heard."
        header = "Bates number", "Date (UTC)", "From", "Subject or name", "Found"
        sections = [
            Section("Claims of privilege", note, [name.capitalize() for name in shown], claims),
            Section("The documents produced", "", header, self._listed)
            if self._listed
            else listing_by_id(self._result),
        ]
        return html_report(self._result, sections, self._stamps.date)
