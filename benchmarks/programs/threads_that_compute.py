"""A thread pool for pure Python.

{"bound": ["gil"], "names": "count_primes"}
"""
from concurrent.futures import ThreadPoolExecutor


def count_primes(limit):
    return sum(all(number % factor for factor in range(2, int(number**0.5) + 1)) for number in range(2, limit))


with ThreadPoolExecutor(4) as pool:
    list(pool.map(count_primes, [120_000] * 8))
