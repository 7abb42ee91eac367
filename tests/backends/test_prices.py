import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot
from hypothesis import given, settings
from hypothesis import strategies as st

from runband.backends.prices import Price
from runband.calls import Sampling, Usage
from runband.errors import InputError
from tests.backends.scripted import KEY, entry

OWN = {"input": 1, "cached_input": 0.1, "output": 4}


def price_of(catalog, name):
    return catalog.price(catalog.resolve(name))


def test_cached_tokens_cost_less():
    assert Price(**OWN).cost(Usage(1000, 0, cached_tokens=800)) == pytest.approx(0.00028)
    assert Price(input=1, output=4).cost(Usage(1000, 10, 800, 100, 5)) == pytest.approx(0.00104)


def test_a_tier_applies_to_the_whole_call():
    price = Price(input=1, output=2, tiers=[{"above": 100, "input": 10, "output": 20}])
    assert price.cost(Usage(100, 10)) == pytest.approx(120e-6)
    assert price.cost(Usage(101, 10)) == pytest.approx(1210e-6)
    assert price.max_cost(100, 10) == pytest.approx(120e-6)


@pytest.mark.parametrize("vendor", ["openai", "anthropic"])
def test_every_list_price_agrees_with_genai_prices(catalog_of, vendor):
    catalog, compared = catalog_of(), 0
    for listed in get_snapshot().find_provider(None, vendor, None).models:
        if not (price := price_of(catalog, f"{vendor}/{listed.id}")):
            continue
        stored = Price.model_validate_json(price.model_dump_json())
        for read in (1000, 200_000, 200_001, 300_000):
            usage = genai_prices.Usage(
                input_tokens=read, output_tokens=70, cache_read_tokens=500, cache_write_tokens=200
            )
            theirs = genai_prices.calc_price(usage, listed.id, provider_id=vendor).total_price
            assert stored.cost(Usage(read, 70, 500, 200)) == pytest.approx(float(theirs))
        compared += 1
    assert compared > 15


def test_only_a_vendors_address_has_its_prices(catalog_of, monkeypatch):
    catalog = catalog_of(
        local=entry("openai", "http://127.0.0.1:1/v1"),
        private=entry("openai", "https://127.0.0.1:1/v1"),
        second=entry("openai", "https://api.openai.com/v1"),
    )
    assert price_of(catalog, "second/gpt-4o-mini").input == 0.15
    for name in ("local/gpt-4o-mini", "private/gpt-4o-mini", "openai/unheard-of", "replay/gpt-4o"):
        assert price_of(catalog, name) is None
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    assert price_of(catalog, "openai/gpt-4o-mini") is None


def test_the_config_comes_first(catalog_of):
    catalog = catalog_of(openai={"prices": {"gpt-4o": OWN}}, sim={"prices": {"water": OWN}})
    assert price_of(catalog, "openai/gpt-4o") == price_of(catalog, "sim/water") == Price(**OWN)
    assert price_of(catalog, "openai/gpt-4o-mini").input == 0.15


def test_params_that_pick_another_tariff_need_a_configured_price(catalog_of, monkeypatch):
    def check(catalog, **params):
        catalog.check(catalog.resolve("openai/gpt-5"), Sampling(params=params))

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    check(catalog_of(), service_tier="default", reasoning_effort="low")
    check(catalog_of(openai={"prices": {"gpt-5": OWN}}), service_tier="priority")
    check(catalog_of(), service_tier="priority")  # a list price has every tier
    with pytest.raises(InputError, match=r"params\.processing changes what"):
        check(catalog_of(), processing="batch")


dollars, tokens = st.floats(0, 100), st.integers(0, 1000)
rates = {"input": dollars, "output": dollars}
optional = {"cached_input": dollars, "cache_write": dollars}
tiers = st.lists(st.fixed_dictionaries({**rates, "above": tokens}, optional=optional), max_size=3)


@pytest.mark.slow
@settings(derandomize=True, deadline=None)
@given(
    st.fixed_dictionaries({**rates, "tiers": tiers}, optional=optional), st.tuples(*[tokens] * 5)
)
def test_the_worst_case_bounds_every_smaller_call(fields, counts):
    price, (fresh, cached, stored, written, spare) = Price(**fields), counts
    usage = Usage(fresh + cached + stored, written, cached, stored)
    assert 0 <= price.cost(usage) <= price.max_cost(usage.input_tokens + spare, written)
