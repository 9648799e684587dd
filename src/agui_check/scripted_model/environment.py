"""The variables that point each SDK at the scripted model, and away from real credentials."""

KEY = "agui-check-dummy-key"  # it occurs nowhere else, so a leak of it shows


def environment_for(origin: str) -> dict[str, str]:
    return {
        "OPENAI_BASE_URL": f"{origin}/v1",
        "OPENAI_API_BASE": f"{origin}/v1",  # LlamaIndex, LangChain
        "OPENAI_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": origin,
        "ANTHROPIC_API_BASE": origin,  # LiteLLM
        "ANTHROPIC_API_URL": origin,  # LangChain
        "ANTHROPIC_API_KEY": KEY,
        "GOOGLE_GEMINI_BASE_URL": origin,
        "GEMINI_API_BASE": f"{origin}/v1beta",  # LiteLLM
        "GOOGLE_GENERATIVE_AI_BASE_URL": f"{origin}/v1beta",  # CopilotKit
        "GEMINI_API_KEY": KEY,
        "GOOGLE_API_KEY": KEY,
        "GOOGLE_GENERATIVE_AI_API_KEY": KEY,  # the AI SDK
        "GOOGLE_GENAI_USE_VERTEXAI": "false",
        "GOOGLE_GENAI_USE_ENTERPRISE": "false",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": origin,
        "AWS_BEDROCK_RUNTIME_ENDPOINT": origin,  # LiteLLM
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": KEY,
        "AWS_SESSION_TOKEN": KEY,
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",  # no header stops boto3 from retrying
    }
