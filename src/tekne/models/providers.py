"""Providers are rows of data. One that speaks a known wire format needs nothing more than its row."""

from collections.abc import Iterable
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean

WireName = Literal["chat_completions", "responses", "messages", "ollama"]
SUBSCRIPTION_PREFIX = "sk-ant-oat"


class Provider(Struct, frozen=True):
    id: str
    title: str
    base_url: str = ""
    url_variable: str = ""
    key_variables: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    wire: WireName = "chat_completions"
    context_length: int = 128_000
    """Assumed when nothing says better."""
    self_hosted: bool = False
    """`tekne setup` looks for it running on this machine."""
    has_login: bool = False
    optional_key_variables: tuple[str, ...] = ()
    """For a server of one's own that can be set to ask for a key."""
    key_prefixes: tuple[str, ...] = ()
    """A key that starts so is this vendor's, whichever variable holds it."""
    plan_url: str = ""
    """Where the keys with such a prefix are served, if that is not `base_url`."""
    other_urls: tuple[str, ...] = ()
    """A key works at one of these or at `base_url`, and only a request tells which."""

    maker: str = ""
    """What resellers put before the names of its models, as in `anthropic/claude-sonnet-4`."""
    families: tuple[str, ...] = ()
    """How the names of its models start."""
    resells: bool = False
    priced_as: str = ""
    """Its id in genai-prices."""
    reports_cost: bool = False

    effort_style: Literal["level", "object", "switch", "switch and level"] = "level"
    """How Chat Completions takes the reasoning effort here."""
    needs_reasoning_back: bool = False
    """It refuses an assistant's message that has no reasoning, even one from another model."""
    placeholder_signature: str = ""
    """What it wants, in place of a thought signature, on another model's tool calls."""
    takes_schemas: bool = True
    models_route: str = "models"
    limit_field: str = "max_tokens"
    """The name of the reply's token limit in Chat Completions. Empty if no format may send one."""
    longest_reply: int = 8192
    """For Messages, when its list of models does not say. Thinking counts towards it."""
    session_header: str = ""
    """Names the conversation, so that its requests reach the machine that holds their cache."""

    @property
    def is_hosted(self) -> bool:
        return bool(self.key_variables or self.has_login)

    def makes(self, model: str) -> bool:
        maker, _, name = model.lower().rpartition("/")
        return maker == self.maker if maker else name.startswith(self.families)


def _self_hosted(id: str, title: str, port: int, variable: str, wire: WireName, *aliases: str) -> Provider:
    return Provider(id, title, f"http://127.0.0.1:{port}/v1", variable, (), aliases, wire, 16_384, self_hosted=True)


CUSTOM = Provider(
    "custom", "Another OpenAI-compatible server", "", "CUSTOM_BASE_URL", (), ("vllm",), context_length=32_768
)
LOCAL = Provider("local", "The embedded model", context_length=16_384)
OPENAI = Provider(
    id="openai",
    title="OpenAI",
    base_url="https://api.openai.com/v1",
    url_variable="OPENAI_BASE_URL",
    key_variables=("OPENAI_API_KEY",),
    aliases=("openai-api",),
    wire="responses",
    key_prefixes=("sk-proj-", "sk-svcacct-"),
    maker="openai",
    families=("gpt-", "o1", "o3", "o4"),
    priced_as="openai",
    limit_field="max_completion_tokens",
)
ANTHROPIC = Provider(
    id="anthropic",
    title="Anthropic",
    base_url="https://api.anthropic.com",
    url_variable="ANTHROPIC_BASE_URL",
    key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_TOKEN"),
    aliases=("claude",),
    wire="messages",
    context_length=200_000,
    key_prefixes=("sk-ant-",),
    maker="anthropic",
    families=("claude-",),
    priced_as="anthropic",
)
_KIMI = Provider(
    id="kimi-coding",
    title="Kimi",
    base_url="https://api.moonshot.ai/v1",
    url_variable="KIMI_BASE_URL",
    key_variables=("KIMI_API_KEY", "KIMI_CODING_API_KEY"),
    aliases=("kimi", "moonshot"),
    key_prefixes=("sk-kimi-",),
    plan_url="https://api.kimi.com/coding",
    maker="moonshotai",
    families=("kimi-", "moonshot-"),
    priced_as="moonshotai",
    effort_style="switch",
    needs_reasoning_back=True,
)
_MINIMAX = Provider(
    id="minimax",
    title="MiniMax",
    base_url="https://api.minimax.io/anthropic",
    url_variable="MINIMAX_BASE_URL",
    key_variables=("MINIMAX_API_KEY",),
    wire="messages",
    maker="minimax",
    families=("minimax-",),
    priced_as="minimax",
    longest_reply=131_072,
)

# With `provider: auto`, the first that has a key and serves the model is taken.
PROVIDERS = (
    Provider(
        id="openrouter",
        title="OpenRouter",
        base_url="https://openrouter.ai/api/v1",
        url_variable="OPENROUTER_BASE_URL",
        key_variables=("OPENROUTER_API_KEY",),
        aliases=("or",),
        key_prefixes=("sk-or-",),
        resells=True,
        priced_as="openrouter",
        reports_cost=True,
        session_header="x-session-id",
        effort_style="object",
    ),
    OPENAI,
    ANTHROPIC,
    Provider(
        id="gemini",
        title="Google Gemini",
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        url_variable="GEMINI_BASE_URL",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        aliases=("google",),
        context_length=1_000_000,
        maker="google",
        families=("gemini-",),
        priced_as="google",
        placeholder_signature="skip_thought_signature_validator",
    ),
    Provider(
        id="deepseek",
        title="DeepSeek",
        base_url="https://api.deepseek.com",
        url_variable="DEEPSEEK_BASE_URL",
        key_variables=("DEEPSEEK_API_KEY",),
        maker="deepseek",
        families=("deepseek-",),
        priced_as="deepseek",
        effort_style="switch and level",
        needs_reasoning_back=True,
        takes_schemas=False,
    ),
    Provider(
        id="zai",
        title="Z.AI (GLM)",
        base_url="https://api.z.ai/api/paas/v4",
        url_variable="GLM_BASE_URL",
        key_variables=("GLM_API_KEY", "ZAI_API_KEY", "Z_AI_API_KEY"),
        aliases=("glm", "z-ai", "z.ai", "zhipu"),
        other_urls=(
            "https://open.bigmodel.cn/api/paas/v4",
            "https://api.z.ai/api/coding/paas/v4",
            "https://open.bigmodel.cn/api/coding/paas/v4",
        ),
        maker="z-ai",
        families=("glm-",),
        priced_as="zai",
        effort_style="switch",
        takes_schemas=False,
    ),
    _KIMI,
    replace(
        _KIMI,
        id="kimi-coding-cn",
        title="Kimi (China)",
        base_url="https://api.moonshot.cn/v1",
        url_variable="",
        key_variables=("KIMI_CN_API_KEY",),
        aliases=("kimi-cn", "moonshot-cn"),
    ),
    _MINIMAX,
    replace(
        _MINIMAX,
        id="minimax-cn",
        title="MiniMax (China)",
        base_url="https://api.minimaxi.com/anthropic",
        url_variable="MINIMAX_CN_BASE_URL",
        key_variables=("MINIMAX_CN_API_KEY",),
    ),
    Provider(
        id="nous",
        title="Nous Portal",
        base_url="https://inference-api.nousresearch.com/v1",
        url_variable="NOUS_INFERENCE_BASE_URL",
        key_variables=("NOUS_API_KEY",),
        aliases=("nous-portal",),
        has_login=True,
        resells=True,
        effort_style="object",
    ),
    Provider(
        id="openai-codex",
        title="OpenAI Codex, with a ChatGPT plan",
        base_url="https://chatgpt.com/backend-api/codex",
        url_variable="CODEX_BASE_URL",
        aliases=("codex",),
        wire="responses",
        has_login=True,
        maker="openai",
        families=("gpt-",),
        limit_field="",
        session_header="session-id",
        models_route="models?client_version=1.0.0",
    ),
    _self_hosted("ollama", "Ollama", 11434, "OLLAMA_BASE_URL", "ollama"),
    _self_hosted("llamacpp", "llama.cpp", 8080, "LLAMACPP_BASE_URL", "chat_completions", "llama.cpp"),
    replace(
        _self_hosted("lmstudio", "LM Studio", 1234, "LM_BASE_URL", "chat_completions", "lm-studio"),
        optional_key_variables=("LM_API_KEY", "LM_API_TOKEN"),
    ),
    CUSTOM,
    LOCAL,
)


def find_provider(name: str) -> Provider | None:
    return next((each for each in PROVIDERS if name.strip().lower() in (each.id, *each.aliases)), None)


def provider_named(name: str, others: Iterable[str] = ()) -> Provider:
    """`others` are offered too when the name is unknown."""
    if provider := find_provider(name):
        return provider
    known = [*(provider.id for provider in PROVIDERS), *others]
    raise TekneError(f"Unknown provider `{name}`.", f"{did_you_mean(name, known)}Choose from: {', '.join(known)}.")


def vendor_at(address: str) -> Provider | None:
    for provider in PROVIDERS:
        hosts = {host_of(url) for url in (provider.base_url, provider.plan_url, *provider.other_urls) if url}
        if provider.is_hosted and host_of(address) in hosts:
            return provider
    return None


def vendor_of_key(key: str) -> Provider | None:
    return next((provider for provider in PROVIDERS if key.startswith(provider.key_prefixes)), None)


def wire_at(address: str) -> WireName | None:
    """The format that a URL gives away."""
    host, path = host_of(address), address.removesuffix("/v1")
    if path.endswith("/anthropic") or (host == "api.kimi.com" and path.endswith("/coding")):
        return "messages"
    if host in ("api.minimax.io", "api.minimaxi.com"):
        return "chat_completions"
    return "responses" if host == "api.x.ai" else None


def host_of(address: str) -> str:
    try:
        return urlsplit(address.strip()).hostname or ""
    except ValueError:
        return ""
