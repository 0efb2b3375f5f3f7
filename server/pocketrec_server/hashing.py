"""The hash under which a token, a code or a tracker's password is stored."""

import hashlib


def secret_hash(secret: str | bytes) -> str:
    """It is quick, so it is only for secrets that were drawn at random."""
    return hashlib.sha256(secret.encode(errors="replace") if isinstance(secret, str) else secret).hexdigest()
