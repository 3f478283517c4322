"""The services that the Anthropic SDK has a client for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from pytest_codereview.errors import ReviewError


@dataclass(frozen=True, kw_only=True)
class Platform:
    title: str
    client_class: str
    url_variable: str
    place_variables: tuple[str, ...] = ()  # a region or resource, from which the SDK builds the address
    set_up: str  # how to give it credentials
    extra: str = ""
    modules: tuple[str, ...] = ()  # what the extra installs

    def base_url(self, environment: Mapping[str, str]) -> str | None:
        url = environment.get(self.url_variable, "").strip()
        if url and not _origin(url):
            # Not quoted, since an address can hold a password.
            raise ReviewError(
                f"{self.url_variable} is not an address. Write it as https://HOST[:PORT][/PATH]."
            )
        return url or None

    def destination(self, environment: Mapping[str, str]) -> str:
        if origin := _origin(self.base_url(environment) or ""):
            return origin
        place = next(filter(None, map(environment.get, self.place_variables)), None)
        return f"{self.title} ({place})" if place else self.title


def _origin(url: str) -> str | None:
    """Without the user, path and query, any of which can hold a credential."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if is_valid else None


PLATFORMS = {
    "anthropic": Platform(
        title="the Anthropic API",
        client_class="Anthropic",
        url_variable="ANTHROPIC_BASE_URL",
        set_up="Set ANTHROPIC_API_KEY to a valid key",
    ),
    "bedrock": Platform(
        title="Amazon Bedrock",
        client_class="AnthropicBedrock",
        url_variable="ANTHROPIC_BEDROCK_BASE_URL",
        place_variables=("AWS_REGION", "AWS_DEFAULT_REGION"),
        set_up="Set AWS_REGION, and AWS credentials that may invoke the model",
        extra="bedrock",
        modules=("boto3",),
    ),
    "vertex": Platform(
        title="Google Vertex AI",
        client_class="AnthropicVertex",
        url_variable="ANTHROPIC_VERTEX_BASE_URL",
        place_variables=("CLOUD_ML_REGION",),
        set_up="Set CLOUD_ML_REGION and ANTHROPIC_VERTEX_PROJECT_ID, "
        "and run `gcloud auth application-default login`",
        extra="vertex",
        modules=("google.auth",),
    ),
    "foundry": Platform(
        title="Microsoft Foundry",
        client_class="AnthropicFoundry",
        url_variable="ANTHROPIC_FOUNDRY_BASE_URL",
        place_variables=("ANTHROPIC_FOUNDRY_RESOURCE",),
        set_up="Set ANTHROPIC_FOUNDRY_RESOURCE and ANTHROPIC_FOUNDRY_API_KEY",
    ),
}
