"""The token, which opens everything, and the keys of drivers' links, each of which opens one cab's advice.

A key is `cab.expiry.signature`. The signature depends on the token alone, so nothing is stored, a link outlives a
restart, and a new token ends every link.
"""

import base64
import hashlib
import hmac
import time

# A driver holds a signature, and can try tokens against it at home. Each guess then costs about 50 ms.
STRETCHING_ROUNDS = 100_000
SIGNATURE_BYTES = 18  # 144 bits
NEVER = 0  # as an expiry


class Access:
    def __init__(self, token: str) -> None:
        self._digest = hashlib.sha256(token.encode()).digest()
        self._signing = hashlib.pbkdf2_hmac("sha256", token.encode(), b"irl-dist driver links", STRETCHING_ROUNDS)

    def is_token(self, offered: bytes) -> bool:
        """Digests are compared, so that the time taken shows neither the token's characters nor its length."""
        return hmac.compare_digest(hashlib.sha256(offered).digest(), self._digest)

    def key_for(self, vehicle: str, expires_s: int = NEVER) -> str:
        """The key to a cab's advice, until a Unix time."""
        claim = b"%s.%d" % (_encoded(vehicle.encode()), expires_s)
        return (claim + b"." + self._signature(claim)).decode()

    def cab_of(self, offered: bytes) -> str | None:
        """The cab that a key opens now, or None for anything else."""
        claim, _, signature = offered.rpartition(b".")
        if not hmac.compare_digest(signature, self._signature(claim)):
            return None
        vehicle, expires_s = claim.split(b".")
        is_current = int(expires_s) == NEVER or time.time() < int(expires_s)
        return base64.urlsafe_b64decode(vehicle + b"==").decode() if is_current else None

    def _signature(self, claim: bytes) -> bytes:
        return _encoded(hmac.digest(self._signing, claim, "sha256")[:SIGNATURE_BYTES])


def _encoded(content: bytes) -> bytes:
    return base64.urlsafe_b64encode(content).rstrip(b"=")
