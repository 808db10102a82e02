"""Shares that need no message, because dealer and receiver both derive them from a key.

There is a key for each run, dealer and receiver, which only those two hold. The shares are AES in
counter mode under it, with the label of the message that they replace as the nonce. A label that
came twice would give away the difference of two secrets, so only `Runtime.post_shares` draws, and
it takes a new label each time.
"""

import os

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_BYTES = 32
_NONCE_BYTES = 12


def new_key() -> bytes:
    return os.urandom(KEY_BYTES)


class Stream:
    def __init__(self, key: bytes) -> None:
        self._cipher = AESGCM(key)  # counter mode and a tag, and quick to give a new nonce

    def draw(self, label: int, size: int) -> bytes:
        nonce = (label % (1 << 8 * _NONCE_BYTES)).to_bytes(_NONCE_BYTES)
        return self._cipher.encrypt(nonce, bytes(size), None)[:size]
