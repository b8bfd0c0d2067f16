import secrets


def new_token() -> str:
    """128 random bits. Hex, so that no chat program or spreadsheet trims or reads it."""
    return secrets.token_hex(16)
