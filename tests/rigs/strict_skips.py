"""A pytest plugin: in CI a skip is a failure, unless it is for want of the real recordings."""

import os

import pytest


def _refuse_skip(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        path, line, reason = report.longrepr
        if "FOBPRINT_RECORDINGS" not in reason:
            report.outcome = "failed"
            report.longrepr = f"{path}:{line}: nothing may skip in CI. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))
