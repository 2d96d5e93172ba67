"""Well-known providers: where each is reached, and what its models cost."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal

Api = Literal["chat", "responses"]


@dataclass(frozen=True)
class Preset:
    label: str
    base_url: str
    key_variable: str | None = None
    price_list: str | None = None  # the provider's id in genai-prices. None for a server of the user's own
    api: Api = "chat"


PRESETS = {
    "openai": Preset("OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY", "openai", "responses"),
    "anthropic": Preset("Anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic"),
    "gemini": Preset("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "google"),
    "deepseek": Preset("DeepSeek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", "deepseek"),
    "openrouter": Preset("OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openrouter"),
    "ollama": Preset("Ollama", "http://localhost:11434/v1"),
    "vllm": Preset("vLLM", "http://localhost:8000/v1"),
    "lmstudio": Preset("LM Studio", "http://localhost:1234/v1"),
}


@lru_cache(256)
def list_prices(preset: str | None, base_url: str, model: str) -> tuple[float, float] | None:
    """The dollars per million input and output tokens, from the data bundled with genai-prices, if it has the model.

    The provider is the preset's, or else the one at that address. Of prices that vary by the hour, this is the highest.
    """
    provider = PRESETS[preset].price_list if preset else None
    if not provider and not base_url.startswith("https://"):
        return None
    from genai_prices import Usage, calc_price  # its data takes half a second to load

    usage, name = Usage(input_tokens=1000, output_tokens=1000), model.removeprefix("models/")
    hours = [datetime.now(UTC).replace(hour=hour) for hour in range(24)]
    try:
        bills = [
            calc_price(usage, name, provider_id=provider, genai_request_timestamp=hour)
            if provider
            else calc_price(usage, name, provider_api_url=base_url, genai_request_timestamp=hour)
            for hour in hours
        ]
    except LookupError:
        return None
    return float(1000 * max(b.input_price for b in bills)), float(1000 * max(b.output_price for b in bills))
