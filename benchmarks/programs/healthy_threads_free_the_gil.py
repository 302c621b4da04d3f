"""Threads in a library that frees the GIL. More threads than cores are ready to run, and none waits.

{"bound": ["cpu"], "names": "derive_key"}
"""
import hashlib
from concurrent.futures import ThreadPoolExecutor


def derive_key(salt):
    return hashlib.pbkdf2_hmac("sha256", b"secret", bytes(salt), 600_000)


with ThreadPoolExecutor(6) as pool:
    list(pool.map(derive_key, range(18)))
