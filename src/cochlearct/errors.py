"""The one error that users are meant to see."""


class Refusal(ValueError):
    """Input that cannot be analysed. The message is one sentence naming the cause and the remedy."""
