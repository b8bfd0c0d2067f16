"""The default judge, kept apart so that help texts and forms can name it without a slow import."""

# OpenAI's successor to GPT-5, which judged Hello-Chat.
DEFAULT_JUDGE = "gpt-6.2-sol"
