"""What the chart gives KEDA, with its queries and rules evaluated by Prometheus's own tool."""

import pytest
import yaml

from scripts import tools
from tests.deploy.programs import CHART, output_of
from tests.deploy.test_chart import by_name
from tests.parts import require

ON = {"enabled": True, "prometheus": {"serverAddress": "http://prometheus:9090"}}
CPU = {"name": "cpu", "queues": ["sim", "api"], "replicas": 2}
GPU = {"name": "gpu", "queues": ["gpu"], "maxReplicas": 9, "shardsPerWorker": 2}
FIXED = {"name": "fixed", "queues": ["api"], "replicas": 3, "maxReplicas": None}


def values_of(*pools, **scaling):
    monitoring = {name: {"enabled": True} for name in ("serviceMonitor", "prometheusRule")}
    return {"autoscaling": ON | scaling, "workers": {"pools": pools}, **monitoring}


def query_of(scaled_object):
    [trigger] = scaled_object["spec"]["triggers"]
    return trigger["metadata"]["query"]


@pytest.fixture(scope="module")
def scaled(helm):
    return helm.render(values_of(CPU, GPU, FIXED))


@pytest.fixture
def evaluate(tmp_path):
    """Checks what expressions give after 20 minutes of constant series, under a chart's rules."""
    promtool = require(tools.find("promtool"), tools.PROMETHEUS_ADVICE)

    def check(documents, series, expected):
        rules = by_name(documents, "PrometheusRule")["rules"]["spec"]
        (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
        given = [{"series": name, "values": f"{value}x20"} for name, value in series.items()]
        cases = [
            {"expr": query, "eval_time": "20m", "exp_samples": [{"value": each} for each in values]}
            for query, values in expected.items()
        ]
        test = {"interval": "1m", "input_series": given, "promql_expr_test": cases}
        (path := tmp_path / "test.yaml").write_text(
            yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": [test]})
        )
        output_of(promtool, "test", "rules", path)

    return check


@pytest.mark.parametrize("values", [{}, {"autoscaling": None}])
def test_it_is_off_by_default_and_in_values_from_before_it(helm, values):
    documents = helm.render(values)
    assert not by_name(documents, "ScaledObject")
    assert by_name(documents, "Deployment")["worker-cpu"]["spec"]["replicas"] == 2


def test_a_pools_size_is_set_by_keda_or_by_replicas_and_never_by_both(scaled):
    deployments, objects = by_name(scaled, "Deployment"), by_name(scaled, "ScaledObject")
    assert objects.keys() == {"worker-cpu", "worker-gpu"}
    assert deployments["worker-fixed"]["spec"]["replicas"] == 3
    for name, sizes in {"worker-cpu": (1, 4, "8"), "worker-gpu": (0, 9, "2")}.items():
        spec = objects[name]["spec"]
        settings = spec["triggers"][0]["metadata"]
        assert (spec["minReplicaCount"], spec["maxReplicaCount"], settings["threshold"]) == sizes
        assert (ON["prometheus"] | {"ignoreNullValues": "false"}).items() <= settings.items()
        assert spec["scaleTargetRef"] == {"name": deployments[name]["metadata"]["name"]}
        assert "replicas" not in deployments[name]["spec"]


def test_a_query_adds_up_its_own_queues_once_and_is_empty_without_a_scrape(scaled, evaluate):
    cpu, gpu = map(query_of, by_name(scaled, "ScaledObject").values())
    service = by_name(scaled, "Service")["service"]["metadata"]
    ours = f'namespace="{service["namespace"]}", service="{service["name"]}"'
    others = {
        f'runband_queue_demand{{queue="gpu", namespace="other", service="{service["name"]}"}}': 70,
        f'runband_queue_demand{{queue="sim", namespace="{service["namespace"]}", service="b"}}': 70,
    }
    series = {
        f'runband_queue_demand{{queue="{queue}", {ours}, pod="{pod}"}}': demand
        for queue, demand in {"sim": 20, "api": 3, "gpu": 0}.items()
        for pod in "ab"
    }
    evaluate(scaled, series | others, {cpu: [23], gpu: [0]})
    evaluate(scaled, others, {cpu: [], gpu: []})


def test_another_prometheus_may_have_its_own_labels_and_a_password(helm, evaluate):
    prometheus, secret = ON["prometheus"] | {"authModes": "basic"}, {"name": "prometheus"}
    scaling = {"prometheus": prometheus, "authenticationRef": secret, "seriesLabels": {"job": "a"}}
    documents = helm.render(values_of(GPU, **scaling))
    found = by_name(documents, "ScaledObject")["worker-gpu"]
    [trigger] = found["spec"]["triggers"]
    assert (trigger["authenticationRef"], trigger["metadata"]["authModes"]) == (secret, "basic")
    series = {f'runband_queue_demand{{queue="gpu", job="{job}"}}': len(job) for job in ("a", "bb")}
    evaluate(documents, series, {query_of(found): [1]})


@pytest.mark.parametrize(
    ("pools", "alerts"),
    [((CPU | {"minReplicas": 0}, GPU), []), ((CPU, GPU), [1]), ((FIXED, GPU), [1])],
)
def test_an_idle_fleet_with_no_worker_alerts_unless_every_pool_may_be_at_zero(
    helm, evaluate, pools, alerts
):
    series = {"runband_workers": 0}
    series |= {f'runband_queue_{name}{{queue="gpu"}}': 0 for name in ("workers", "demand")}
    evaluate(helm.render(values_of(*pools)), series, {'sum(ALERTS{alertstate="firing"})': alerts})


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"autoscaling": {"enabled": True}}, "autoscaling.prometheus.serverAddress"),
        (values_of(CPU, prometheus={"query": "1"}), "/autoscaling/prometheus/query"),
        (values_of(CPU | {"minReplicas": 5}), "above its maxReplicas"),
        (values_of(CPU | {"shardsPerWorker": 0}), "/workers/pools/0/shardsPerWorker"),
        # As --reuse-values leaves the values of release 0.1.0.
        (values_of(CPU, cooldownSeconds=None), "cooldownSeconds is missing"),
        (
            {"autoscaling": ON, "workers": {"defaults": {"shardsPerWorker": None}}},
            "shardsPerWorker is missing",
        ),
    ],
)
def test_a_mistake_in_the_values_is_named(helm, values, named):
    assert named in helm("template", "trial", CHART, values=values, fails=True)
