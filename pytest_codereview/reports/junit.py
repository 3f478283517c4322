"""junit.xml, in the dialect that Jenkins' schema accepts."""

from __future__ import annotations

from xml.etree import ElementTree

from junit_xml import TestCase, TestSuite

from pytest_codereview.judgement.result import Result
from pytest_codereview.reports.cases import Case, cases
from pytest_codereview.reports.text import one_line, plain
from pytest_codereview.reports.wording import TOOL


def junit(result: Result) -> str:
    properties = {"verdict": result.verdict, "risk": result.risk, "next": result.next}
    suite = TestSuite(TOOL, [_test(case) for case in cases(result)], properties=properties).build_xml_doc()
    # junit-xml 1.9 writes what the schema refuses: `disabled`, totals on the root, and long fractions.
    del suite.attrib["disabled"]
    for element in suite.iter():
        if seconds := element.get("time"):
            element.set("time", f"{float(seconds):.3f}")
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _test(case: Case) -> TestCase:
    test = TestCase(plain(f"{case.kind}[{one_line(case.id)}]"), classname="review", elapsed_sec=case.seconds)
    # GitLab shows the body alone.
    body = case.details or case.message
    if case.status == "failure":
        test.add_failure_info(case.message, body)
    elif case.status == "error":
        test.add_error_info(case.message, body)
    elif case.status == "skipped":
        test.add_skipped_info(case.message, body)
    elif case.status == "noted":
        test.stdout = body
    return test
