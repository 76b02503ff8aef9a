"""The catalog's documents and glossary terms that have any of some words, with their text."""

import re
from typing import Final

from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.gms import Gms, aspect_of
from agent_graph.datahub.records import document_of, entities
from guards.jobs.question.documents import Document
from guards.records.warrants.record import DOCUMENT_PREFIX, ID_PATTERN

_MOST: Final = 12
_LONGEST: Final = 20_000


def read_documents(words: str, discovery: Discovery, gms: Gms) -> list[Document]:
    """The best match first. Warrant's own records are left out, and a failed search is a gap."""
    hits = discovery.attempt("", lambda: discovery.documents(words, _MOST, any_word=True)) or ()
    urns = [hit.urn for hit in hits if not re.match(DOCUMENT_PREFIX + ID_PATTERN, hit.urn)]
    documents = []
    for entity in entities(gms, urns, ["documentInfo", "subTypes"]):
        info = aspect_of(entity, "documentInfo")
        title = info.get("title") or entity["urn"]
        kinds = " ".join([title, *(aspect_of(entity, "subTypes").get("typeNames") or ())]).lower()
        assets = tuple(each["asset"] for each in info.get("relatedAssets") or ())
        text = (document_of(entity) or "")[:_LONGEST]
        documents.append(Document(entity["urn"], title, text, assets, "runbook" in kinds))
    return sorted(documents, key=lambda document: urns.index(document.urn))


def read_terms(words: str, discovery: Discovery, gms: Gms) -> list[Document]:
    hits = discovery.search([words], ["glossaryTerm"], pages=1).hits[:_MOST]
    return [
        Document(entity["urn"], info.get("name") or entity["urn"], info.get("definition") or "")
        for entity in entities(gms, [hit.urn for hit in hits], ["glossaryTermInfo"])
        if (info := aspect_of(entity, "glossaryTermInfo"))
    ]
