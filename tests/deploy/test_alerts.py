"""Each alert fires on its own fault, and no other does."""

import subprocess

import pytest
import yaml

from tests.deploy.machine import CLONE
from tests.servers.process import need

RULES = CLONE / "deploy/prometheus/spamd-milter.rules.yml"
ALERTS = {rule["alert"]: rule for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]}
UP, HAM = 'up{job="spamd-milter"}', 'spamd_verdicts_total{verdict="ham"}'
UNSCORED, MOVES = (
    'spamd_verdicts_total{verdict="unscored"}',
    'spamd_lessons_total{label="spam",source="move"}',
)
FAILING = 'spamd_imap_accounts{state="failing"}'
# One sample in five minutes: 24 in two hours, 288 in a day.
HEALTHY = {
    UP: "1x{n}",
    HAM: "0+1000x{n}",
    UNSCORED: "0+1x{n}",
    MOVES: "0x{n}",
    FAILING: "0x{n}",
    "spamd_healthy": "1x{n}",
    "spamd_held_batches": "0x{n}",
    "spamd_dns_resolver_silent": "0x{n}",
    "spamd_dns_list_set_aside": "0x{n}",
    "spamd_history_dropped_total": "3x{n}",
    "spamd_model_ready": "1x{n}",
    "spamd_imap_lag_seconds": "40x{n}",
}
CASES = {
    "all is well": (None, 24, {}),
    "no answer": ("SpamdDown", 24, {UP: "1x20 0x3"}),
    "no such target": ("SpamdDown", 24, {UP: "1x20 stale"}),
    "unscored": ("SpamdUnscoredMail", 24, {UNSCORED: "0x20 50+50x3"}),
    "a restart resets the counts": (None, 24, {HAM: "0+1000x20 0+1000x3", UNSCORED: "0+1x20 0+1x3"}),
    "database": ("SpamdStoreFailing", 24, {"spamd_healthy": "1x20 0x3"}),
    "untrained": ("SpamdUntrained", 24, {"spamd_model_ready": "0x24"}),
    "untrained at first": (None, 6, {"spamd_model_ready": "0x6"}),
    "bad password": ("SpamdWatcherFailing", 24, {FAILING: "0x12 1x11"}),
    "watcher stuck": ("SpamdWatcherBehind", 24, {"spamd_imap_lag_seconds": "0+300x24"}),
    "steady corrections": (None, 2040, {MOVES: "0+1x2040"}),
    "steady corrections at a new site": (None, 400, {MOVES: "0+1x400"}),
    "rising corrections": ("SpamdCorrectionsRising", 2040, {MOVES: "0+1x1800 1805+5x239"}),
    "a few corrections after none": (None, 2040, {MOVES: "0x1800 5x239"}),
    "held moves": ("SpamdMovesHeld", 24, {"spamd_held_batches": "0x12 1x11"}),
    "hijacked": ("SpamdLoginHijacked", 24, {'spamd_outgoing_suspect{login="a",sign="spam"}': "_x23 1 1"}),
    "dead resolver": ("SpamdResolverSilent", 24, {"spamd_dns_resolver_silent": "0x12 1x11"}),
    "dead list": ("SpamdDnsListSetAside", 24, {"spamd_dns_list_set_aside": "0x12 1x11"}),
    "gaps in the history": ("SpamdHistoryDropping", 24, {"spamd_history_dropped_total": "0+9x24"}),
    "silence": ("SpamdSilent", 96, {HAM: "7x96", UNSCORED: "0x96"}),
    "a quiet hour or two": (None, 36, {HAM: "7x36", UNSCORED: "0x36"}),
}


@pytest.mark.parametrize("case", CASES)
def test_alerts(case, tmp_path):
    alert, samples, changes = CASES[case]
    series = [
        {"series": name, "values": text.format(n=samples)} for name, text in (HEALTHY | changes).items()
    ]
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": f"{5 * samples}m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    test = {"interval": "5m", "input_series": series, "promql_expr_test": [firing]}
    step = "5m" if samples < 300 else "20m"
    suite = {"rule_files": [str(RULES)], "evaluation_interval": step, "tests": [test]}
    (tmp_path / "test.yml").write_text(yaml.safe_dump(suite))
    subprocess.run([need("promtool"), "test", "rules", tmp_path / "test.yml"], check=True)


def test_every_alert_is_tested_and_documented_and_says_what_to_do():
    assert {alert for alert, _, _ in CASES.values() if alert} == set(ALERTS)
    page = (CLONE / "docs/monitoring.md").read_text()
    assert [
        name for name, rule in ALERTS.items() if name not in page or "`" not in rule["annotations"]["action"]
    ] == []
