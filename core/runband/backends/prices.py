"""Token prices in US dollars per million: configured ones, and the vendors' list prices."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer

from runband.calls import Usage
from runband.schema import Number, Section

Dollars = Annotated[float, Field(ge=0)]

BATCH = "batch"
"""The service tier of a call that was made in a batch."""

STANDARD_TIERS = (None, "default", "standard", "auto", "on_demand")
ANYWHERE = (None, "global", "not_available")
_REGIONS = {"anthropic": {"us": 1.1}}  # which genai-prices does not list
_MILLION = 1e6
_PUBLISHED_AS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached_input": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}


class Rates(Section):
    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None
    """This and `cache_write` are the same as `input` when absent."""
    cache_write: Dollars | None = None


class Tier(Rates):
    above: int = Field(ge=0)
    """A call with more input tokens than this pays these rates for all of its tokens."""


class Tariff(Rates):
    """The rates of one service tier."""

    tiers: tuple[Tier, ...] = ()

    @field_validator("tiers")
    @classmethod
    def _in_order(cls, tiers: tuple[Tier, ...]) -> tuple[Tier, ...]:
        return tuple(sorted(tiers, key=lambda tier: tier.above))

    def _cost(self, usage: Usage) -> float:
        read, written, cached, stored = usage[:4]
        rates: Rates = self
        for tier in self.tiers:
            if read > tier.above:
                rates = tier
        total = (read - cached - stored) * rates.input + written * rates.output
        total += cached * (rates.input if rates.cached_input is None else rates.cached_input)
        total += stored * (rates.input if rates.cache_write is None else rates.cache_write)
        return total / _MILLION

    def _max_cost(self, input_tokens: int, output_tokens: int) -> float:
        most = 0.0
        for rates in (self, *(tier for tier in self.tiers if input_tokens > tier.above)):
            highest = max(rates.input, rates.cached_input or 0.0, rates.cache_write or 0.0)
            most = max(most, input_tokens * highest + output_tokens * rates.output)
        # The margin covers rounding, which differs with the order of a sum.
        return most / _MILLION * (1 + 1e-12)


class Price(Tariff):
    """A model's standard rates, and how a batch, a service tier or a region changes them."""

    batch_discount: Annotated[Number, Field(ge=0, le=1)] | None = None
    """The share that a batch takes off. By default, half, or the service tier named `batch`."""
    service_tiers: dict[str, Tariff] | None = None
    """By the name that replies give. If absent, the rates are those of the tier a job asks for."""
    regions: dict[str, Annotated[Number, Field(gt=0)]] | None = None
    """What each region multiplies the cost by. If absent, as for `service_tiers`."""

    @model_serializer(mode="wrap")
    def _without_absent(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """An earlier release's workers refuse a stored price with a key that they do not know."""
        fields = dump(self).items()
        return {k: v for k, v in fields if v is not None or k in Tariff.model_fields}

    def cost(self, usage: Usage) -> float:
        """What a call cost. A tier or region with no price counts as standard: see `unlisted`."""
        if usage.service_tier is None and usage.region is None:
            return self._cost(usage)
        tariff, share = self._tariff(usage.service_tier)
        return tariff._cost(usage) * share * (self.regions or {}).get(usage.region or "", 1.0)

    def max_cost(
        self,
        input_tokens: int,
        output_tokens: int,
        batch: bool = False,
        params: Mapping[str, Any] | None = None,
    ) -> float:
        """The most that a call of at most this size can cost, in the tier that `params` ask for."""
        if not (batch or params):
            return self._max_cost(input_tokens, output_tokens)
        tier, region = asked_for(params)
        # A provider that is short of the tier that was asked for falls back to the standard one.
        tariffs = map(self._tariff, [BATCH] if batch else [None, tier])
        most = max(each._max_cost(input_tokens, output_tokens) * share for each, share in tariffs)
        return most * max(1.0, (self.regions or {}).get(region or "", 1.0))

    def unlisted(self, usage: Usage, params: Mapping[str, Any] | None = None) -> str | None:
        """Names the service tier or region that a call was billed in, if it has no price here."""
        tier, region = asked_for(params)
        tiers = (
            *STANDARD_TIERS,
            BATCH,
            *([tier] if self.service_tiers is None else self.service_tiers),
        )
        if not any(name in tiers for name in _names_of(usage.service_tier)):
            return f"service tier {usage.service_tier!r}"
        if usage.region not in (*ANYWHERE, *([region] if self.regions is None else self.regions)):
            return f"region {usage.region!r}"
        return None

    def _tariff(self, tier: str | None) -> tuple[Tariff, float]:
        """A service tier's rates, and the share of them that is paid."""
        listed = self.service_tiers or {}
        if tier == BATCH and self.batch_discount is not None:
            return self, 1 - self.batch_discount
        for name in _names_of(tier):
            if name and name in listed:
                return listed[name], 1.0
        return self, 0.5 if tier == BATCH else 1.0


def _names_of(tier: str | None) -> tuple[str | None, ...]:
    """OpenAI has two names for one tier."""
    return (tier, "priority", "fast") if tier in ("priority", "fast") else (tier,)


def asked_for(params: Mapping[str, Any] | None) -> tuple[str | None, str | None]:
    """The service tier and the region that a call's `params` ask for."""
    tier, region = (params or {}).get("service_tier"), (params or {}).get("inference_geo")
    return tier if isinstance(tier, str) else None, region if isinstance(region, str) else None


def published_price(url: str, model: str, params: Mapping[str, Any] | None = None) -> Price | None:
    """The list price at the vendor whose API is at `url`. Some `params` pick another tariff.

    Only the address identifies a vendor: anyone's server may have a model of the same name.
    """
    if not url.startswith("https://"):
        return None
    import genai_prices

    try:
        entry = genai_prices.calc_price(genai_prices.Usage(), model, provider_api_url=url)
    except LookupError:
        return None
    listed, regions = entry.model, _REGIONS.get(entry.provider.id, {})
    context = {name: value for name, value in (params or {}).items() if isinstance(value, str)}
    context.pop("service_tier", None)  # the price has every tier

    def tariff_at(at: datetime, context: dict[str, Any]) -> Tariff | None:
        return _tariff(listed.get_prices(at, context), writes="embed" not in model)

    # Some vendors charge less at night. A job has one price, so take the day's highest.
    day = [datetime.now(UTC).replace(hour=hour) for hour in range(24)]
    hourly = [(found, at) for at in day if (found := tariff_at(at, context))]
    if not hourly:
        return None
    standard, at = max(hourly, key=lambda each: each[0].input + each[0].output)
    tiers = {}
    for variant in listed.price_variants or ():
        name = BATCH if variant.when == {"processing": BATCH} else variant.when.get("service_tier")
        tariff = tariff_at(at, context | variant.when)
        if tariff and name not in STANDARD_TIERS:
            tiers[name] = tariff
    return Price(**dict(standard), service_tiers=tiers, regions=regions)


def _tariff(listed: Any, writes: bool) -> Tariff | None:
    """Convert a price from genai-prices' form to ours."""
    if (
        listed.input_mtok is None
        or (writes and listed.output_mtok is None)
        or listed.requests_kcount
    ):
        return None  # not charged by the token alone
    rates = {ours: getattr(listed, theirs) for ours, theirs in _PUBLISHED_AS.items()}
    rates["output"] = rates["output"] or 0
    starts = {tier.start for rate in rates.values() for tier in getattr(rate, "tiers", ())}

    def rates_for(tokens: int) -> dict[str, float]:
        return {name: _rate(rate, tokens) for name, rate in rates.items() if rate is not None}

    tiers = [{"above": start, **rates_for(start + 1)} for start in starts]
    return Tariff.model_validate({**rates_for(0), "tiers": tiers})


def _rate(rate: Any, input_tokens: int) -> float:
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if input_tokens > tier.start]
    return float(reached[-1] if reached else getattr(rate, "base", rate))
