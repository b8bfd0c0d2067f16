import hashlib
import secrets


def new_token() -> str:
    """128 random bits. Hex, so that no chat program or spreadsheet trims or reads it."""
    return secrets.token_hex(16)


def digest_of(token: str) -> str:
    """What is stored of a secret that is shown only once."""
    return hashlib.sha256(token.encode()).hexdigest()
