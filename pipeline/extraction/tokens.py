"""A token count without a tokenizer."""

_ASCII_CHARACTERS_PER_TOKEN = 4


def estimate_tokens(text: str) -> int:
    """About four ASCII characters make a token, while a Chinese character is one by itself."""
    if text.isascii():
        return len(text) // _ASCII_CHARACTERS_PER_TOKEN + 1
    plain = len(text.encode("ascii", "ignore"))
    return plain // _ASCII_CHARACTERS_PER_TOKEN + len(text) - plain + 1
