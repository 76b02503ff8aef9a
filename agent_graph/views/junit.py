"""The gate's report as JUnit XML: one test case a result."""

import re
from typing import Final
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from agent_graph.views.gate import exit_status, reasons_of, title_of, verdict_of
from agent_graph.views.report import Report

# XML 1.0 has no way to write these, escaped or not.
_FORBIDDEN: Final = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit(report: Report, fail_on: str) -> str:
    """A result that `fail_on` forgives is skipped, since it did not pass."""
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name="warrant check")
    for result in report.results or (report,):
        place = result.details.get("path") or "warrant"
        case = SubElement(suite, "testcase", name=title_of(result), classname=place)
        if result.outcome != "pass":
            kind = {0: "skipped", 2: "error"}.get(exit_status(result, fail_on), "failure")
            outcome = SubElement(case, kind, message=f"{verdict_of(result)}: {result.message}")
            outcome.text = "\n".join([*reasons_of(result), result.next_step]).strip()
    suite.set("tests", str(len(suite)))
    for total, kind in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f"testcase/{kind}"))))
    indent(suites)
    return _FORBIDDEN.sub(" ", tostring(suites, encoding="unicode", xml_declaration=True)) + "\n"
