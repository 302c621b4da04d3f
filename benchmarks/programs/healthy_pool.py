"""Even jobs on every core. Nothing waits, and the GIL is not to blame.

{"bound": ["cpu"], "names": "simulate"}
"""
from concurrent.futures import ProcessPoolExecutor


def simulate(seed):
    return sum(step * seed % 7 for step in range(2_000_000))


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(simulate, range(24)))
