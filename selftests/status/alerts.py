# SPDX-License-Identifier: GPL-2.0
"""The Prometheus alert rules: that they fire, and that they ask for what the tool emits."""

import re

import yaml

from harness import equal, fails, metrics
from harness.datasets import export
from lab import host

USUAL_KERNELS = ["6.12"]
RULES = host.ROOT / "tools/packaging/alerts.yaml"
TESTS = host.ROOT / "selftests/status/alerts_test.yaml"
SERIES = re.compile(r"\b([a-z]+_\w+)\b(?!\s*\()(?:\{(.*?)\})?")
MATCHER = re.compile(r'(\w+)\s*(?:=~|!~|!=|=)\s*"(.*?)"')
GROUPING = re.compile(r"\b(?:by|without|on|ignoring)\s*\((.*?)\)")


def rules():
    return [rule for group in yaml.safe_load(RULES.read_text())["groups"]
            for rule in group["rules"]]


def names_used(rule):
    """Each metric, with the labels that the rule selects it by, groups by or prints."""
    shared = re.findall(r"\w+", " ".join(GROUPING.findall(rule["expr"])))
    shared += re.findall(r"\$labels\.(\w+)", str(rule["annotations"]))
    return [(metric, {*shared, *(name for name, _ in MATCHER.findall(selector))})
            for metric, selector in SERIES.findall(rule["expr"])]


def test_each_rule_fires_and_is_silent(lab):
    metrics.promtool("test", "rules", TESTS)
    seen = {(check["alertname"], "exp_alerts" in check)
            for test in yaml.safe_load(TESTS.read_text())["tests"]
            for check in test["alert_rule_test"]}
    equal(seen, {(rule["alert"], fires) for rule in rules() for fires in (False, True)})


def test_the_rules_use_what_the_tool_emits(lab):
    near = lab.near
    near.run("""mkdir tree /mnt/small; mount -t tmpfs -o size=64k none /mnt/small
        lab-random 200000 1 >tree/file""")
    device = export(lab)["device"]
    near.run(f"nvwan fetch {device} out --label good")
    fails(near, f"nvwan fetch {device} /mnt/small/out --label full", "")
    samples = metrics.checked(near.run("nvwan stat --prometheus").stdout)
    for label, result, cause in (("good", "done", ""), ("full", "failed", "no_space")):
        equal(metrics.total(samples, "nvwan_label_last_result", label=label, result=result,
                            cause=cause), 1)

    emitted = {metric: set(dict(labels)) for metric, labels in samples}
    causes = re.findall(r'return "(\w+)";', (host.ROOT / "tools/nvwan/lib/error.c").read_text())
    for rule in rules():
        assert names_used(rule), rule
        for metric, labels in names_used(rule):
            assert metric in emitted, f"{rule['alert']}: the tool emits no {metric}"
            assert labels <= emitted[metric], f"{rule['alert']}: {metric} lacks some of {labels}"
        for name, words in MATCHER.findall(rule["expr"]):
            if name == "cause":
                assert set(words.split("|")) <= set(causes), f"{rule['alert']}: no cause {words}"
