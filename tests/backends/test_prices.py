import pytest

from pytest_codereview.backends.prices import PRICES, priced
from pytest_codereview.config import Models, Price
from pytest_codereview.judgement.result import Usage

USAGE = Usage(input_tokens=1000, cache_write_tokens=2000, cache_read_tokens=10_000, output_tokens=500)


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        ("claude-sonnet-5-6", 0.013),
        ("global.anthropic.claude-sonnet-5-6", 0.013),
        ("claude-sonnet-5", 0.014),
        ("claude-haiku-4-5-20251001", 0.007),
        ("claude-haiku-4-5@20251001", 0.007),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-haiku-4-5-20251001-v1:0", 0.007),
    ],
)
def test_each_kind_of_token_has_its_price(model, dollars):
    assert priced(USAGE, model, {}).cost_usd == dollars


def test_the_default_models_have_prices():
    assert set(Models().model_dump().values()) <= set(PRICES)


@pytest.mark.parametrize(("cached", "dollars"), [(50_000, 0.006), (50_020, 0.030001)])
def test_cached_tokens_count_towards_the_long_prompt_tier(cached, dollars):
    usage = Usage(input_tokens=50_000, cache_read_tokens=cached, output_tokens=1000)
    assert priced(usage, "claude-haiku-5-5", {}).cost_usd == dollars


@pytest.mark.parametrize("model", ["local", "claude-sonnet-5-9"])
def test_an_unknown_model_has_an_unknown_cost(model):
    usage = priced(USAGE, model, {})
    assert usage.cost_usd is None
    assert f"{model}; add it under `prices`" in usage.cost_unknown_reason


def test_a_rejected_request_is_free_on_any_model():
    assert priced(Usage(requests=1), "local", {}).cost_usd == 0


def test_overrides_win_under_either_spelling():
    free_cache = Price.model_validate({"input": 1, "output": 2, "cache-write": 0, "cache-read": 0})
    for name in ("claude-sonnet-5-6", "eu.anthropic.claude-sonnet-5-6"):
        assert priced(USAGE, "eu.anthropic.claude-sonnet-5-6", {name: free_cache}).cost_usd == 0.002


def test_a_cost_that_the_backend_cannot_know_stays_unknown():
    usage = Usage(input_tokens=10, cost_usd=None, cost_unknown_reason="estimates")
    assert priced(usage, "claude-sonnet-5-6", {}) == usage
