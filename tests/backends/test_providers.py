"""What is particular to one provider: its address, its errors and its headers."""

import pytest

from runband.backends.address import Address, resolve_address
from runband.backends.config import Config
from runband.backends.endpoint import Endpoint
from runband.backends.headers import read_limits, read_retry_after, read_token_charge
from runband.backends.kinds import OpenAIConfig
from runband.calls import Fault, Reply, Sampling, TokenCharge, Usage
from runband.errors import InputError
from tests.backends.scripted import DROP, KEY, ask, entry, error, failure_of, saying

GOOGLE = "https://generativelanguage.googleapis.com/v1beta/openai"
SETTINGS = {"temperature": 0.5, "output_schema": {"type": "object"}}
GROQ_CAP = (
    "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is "
    "less than the `context_window` for this model"
)


@pytest.fixture
def gateway(server, catalog_of):
    return catalog_of(lab=entry("openai", server.url))


def relayed(raw):
    return error("Provider returned error", code=400, metadata={"raw": raw, "provider_name": "X"})


def not_json(generation):
    said = "Failed to generate JSON that fits response_format. See 'failed_generation'."
    return error(said, code="json_validate_failed", failed_generation=generation)


@pytest.mark.parametrize(
    ("status", "body", "fault"),
    [
        (500, error("Context size has been exceeded.", code=500), Fault.RATE_LIMITED),
        (400, relayed("Invalid image"), Fault.PERMANENT),
        (200, relayed("The model could not read it: file not found"), Fault.PERMANENT),
        (400, relayed('Empty message in {"temperature": 0.5}'), Fault.PERMANENT),
        (400, relayed("Unsupported parameter: 'temperature'"), Fault.FATAL),
        (498, error("Flex tier capacity exceeded."), Fault.TRANSIENT),
        (400, error(GROQ_CAP, param="max_tokens"), Fault.FATAL),
        (400, not_json("{oops"), Fault.PERMANENT),
    ],
)
async def test_each_error_is_of_its_kind(gateway, server, status, body, fault):
    server.answers(body, status)
    failure = await failure_of(gateway, params={"provider": {"sort": "price"}}, **SETTINGS)
    assert (failure.fault, failure.maybe_billed) == (fault, False)
    assert failure.crowded == (status == 500)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, error("Flagged.", code="cyber_policy")),
        (200, error("Flagged.", code="cyber_policy")),
        (400, error("Invalid prompt: we've limited access to this content for safety reasons.")),
        (400, error("Content Exists Risk", type="invalid_request_error")),
    ],
)
async def test_a_blocked_prompt_is_a_refusal(gateway, server, status, body):
    server.answers(body, status)
    reply = await ask(gateway)
    assert (reply.refused, reply.text) == (True, "")
    assert reply.output == {"refusal": body["error"]["message"]}
    assert reply.usage == (Usage(0, 0) if status == 400 else None)


async def test_json_that_groq_cut_at_the_cap_is_a_cut_off_reply(gateway, server):
    server.answers(
        not_json("max completion tokens reached before generating a valid document"), 400
    )
    assert (await ask(gateway, **SETTINGS)).cut_off


async def test_a_call_that_cloudflare_gave_up_on_may_have_been_billed(gateway, server):
    server.answers(b"<html>A timeout occurred</html>", 524)
    server.script.append(DROP)
    for failure in (await failure_of(gateway), await failure_of(gateway)):
        assert (failure.fault, failure.maybe_billed) == (Fault.TRANSIENT, True)


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"req-minute": 60, "tokens-minute": 500}, {"requests": 60, "tokens": 500}),
        ({"tokens": 900, "project-tokens": 300}, {"tokens": 300}),
        ({"tokens": 900, "project-tokens": 5000}, {"tokens": 900}),
        ({"tokens-month": 10**9}, {}),
    ],
)
def test_mistrals_and_a_projects_limits_are_read(limits, expected):
    headers = {f"x-ratelimit-limit-{name}": str(limit) for name, limit in limits.items()}
    assert read_limits(headers) == expected


def test_a_spent_project_limit_says_how_long_to_wait():
    headers = {
        "x-ratelimit-remaining-project-tokens": "0",
        "x-ratelimit-reset-project-tokens": "3s",
    }
    assert read_retry_after(headers, "", throttled=True) == 3


@pytest.mark.parametrize(
    ("prompt", "used", "charge"),
    [
        (300, 400, TokenCharge.LARGER),
        (500, 500, TokenCharge.LARGER),
        (300, 700, None),
        (300, 5000, None),
        (300, 320, TokenCharge.LESS),
        (2, 402, None),
    ],
)
async def test_the_quota_in_use_shows_what_a_call_was_charged(
    gateway, server, prompt, used, charge
):
    headers = {"x-ratelimit-limit-tokens": "9000", "x-ratelimit-remaining-tokens": str(9000 - used)}
    usage = {"prompt_tokens": prompt, "completion_tokens": 20}
    server.answers({**saying("5"), "usage": usage}, 200, headers)
    assert (await ask(gateway, max_tokens=400)).token_charge is charge
    assert read_token_charge({**headers, "x-ratelimit-remaining-tokens": "-1"}, prompt, 400) is None


async def test_openais_rule_is_known_without_headers(server):
    address = Address("openai", server.url, at_vendor=True, api_key_env=None)
    endpoint = Endpoint.for_api(address, OpenAIConfig(kind="openai"), lambda _: {})
    reply = await endpoint.call({}, lambda *_: Reply("5"))
    await endpoint.close()
    assert reply.token_charge is TokenCharge.KNOWN_LARGER


@pytest.mark.parametrize(
    ("url", "is_azure"),
    [
        ("https://team.openai.azure.com/openai/v1", True),
        ("https://team.services.ai.azure.com/openai/v1", True),
        ("https://team.cognitiveservices.azure.com/openai/v1", True),
        ("https://team.azure-api.net/v1", True),
        ("https://gateway.example/openai/deployments/m?api-version=1", True),
        ("http://vllm.westeurope.cloudapp.azure.com:8000/v1", False),
        ("https://openai.azure.com.example/v1", False),
    ],
)
def test_only_azure_openai_is_taken_for_it(url, is_azure):
    assert Address("lab", url, False, None).is_azure is is_azure


@pytest.mark.parametrize(
    ("settings", "url", "variable"),
    [
        ({"rpm": 10}, GOOGLE, "GEMINI_API_KEY"),
        ({"api_key_env": "TEAM_KEY"}, GOOGLE, "TEAM_KEY"),
        ({"api_key_file": "key"}, GOOGLE, None),
        ({"base_url": "http://proxy.example"}, "http://proxy.example", None),
        ({"kind": "openai", "base_url": f"{GOOGLE}?key=1"}, f"{GOOGLE}?key=1", None),
    ],
)
def test_geminis_key_goes_only_to_the_built_in_url(monkeypatch, settings, url, variable):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://other.example")
    config = Config.model_validate({"backends": {"gemini": settings}}).backends["gemini"]
    address = resolve_address("gemini", config)
    assert (address.base_url, address.api_key_env) == (url, variable)


async def test_gemini_is_built_in_unless_a_config_has_its_own(server, catalog_of, monkeypatch):
    with pytest.raises(InputError, match="Set the variable GEMINI_API_KEY"):
        (catalog := catalog_of()).check(catalog.resolve("gemini/m"), Sampling())
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    for kind in ("openai", "http"):
        assert (await ask(catalog_of(gemini=entry(kind, server.url)), "gemini/m")).text == "5"
    assert KEY not in str(server.seen)


@pytest.mark.parametrize("setting", [{"functions": [{"name": "f"}]}, {"reasoning_effort": "low"}])
def test_a_setting_that_a_kind_cannot_take_is_refused(catalog_of, setting):
    with pytest.raises(InputError, match=f"sim/water cannot be given {next(iter(setting))}"):
        (catalog := catalog_of()).check(catalog.resolve("sim/water"), Sampling(**setting))
