import json
import os
import re
import time
import urllib.request
from pathlib import Path

import ray
from prometheus_client.parser import text_string_to_metric_families

from cluster.metrics import RayMetrics
from tests.runs import eval_row, metrics_row

DASHBOARD = json.loads((Path(__file__).parents[2] / "cluster/grafana.json").read_text())
QUERY = re.compile(
    r'max by \((?P<by>[\w, ]+)\) \((?P<name>\w+)\{run=~"\$run"(?:, (?P<label>\w+)="(?P<value>\w+)")?\}\)'
)


def scrape(run):
    here = ray.get_runtime_context().get_node_id()
    [port] = [node["MetricsExportPort"] for node in ray.nodes() if node["NodeID"] == here]
    token_path = Path(os.environ.get("RAY_AUTH_TOKEN_PATH", "~/.ray/auth_token")).expanduser()
    token = os.environ.get("RAY_AUTH_TOKEN") or token_path.read_text().strip()
    request = urllib.request.Request(f"http://127.0.0.1:{port}/metrics", headers={"Authorization": f"Bearer {token}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as response:
        families = text_string_to_metric_families(response.read().decode())
    return [sample for family in families for sample in family.samples if sample.labels.get("run") == run]


def answers(query, sample):
    return (
        sample.name == query["name"]
        and set(query["by"].split(", ")) <= set(sample.labels)
        and sample.labels.get(query["label"]) == query["value"]
    )


def test_a_scrape_of_ray_holds_every_series_that_the_dashboard_uses(ray_cluster):
    queries = [QUERY.fullmatch(target["expr"]) for panel in DASHBOARD["panels"] for target in panel["targets"]]
    assert queries and all(queries)
    metrics = RayMetrics("scraped")
    metrics.publish(dict.fromkeys(metrics_row(1)) | {"loss": float("nan")})
    metrics.publish(eval_row("sft", 0, 0.25))
    metrics.publish(metrics_row(7))

    deadline, missing, samples = time.monotonic() + 120, queries, []
    while missing and time.monotonic() < deadline:
        time.sleep(0.5)
        try:
            samples = scrape("scraped")
        except OSError:  # Ray's agent starts after its node does.
            continue
        missing = [query[0] for query in queries if not any(answers(query, sample) for sample in samples)]
    assert not missing
    values = {sample.name: sample.value for sample in samples}
    assert (values["ray_verigrad_step"], values["ray_verigrad_eval_pass_at_1"]) == (7, 0.25)
