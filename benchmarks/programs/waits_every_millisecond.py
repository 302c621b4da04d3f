"""It computes and waits by turns, far faster than any sampler. Three short waits add up to the larger part.

{"bound": ["waiting"], "names": "read_sensor"}
"""
import time


def read_sensor():
    time.sleep(0.0009)


def read_clock():
    time.sleep(0.0005)


def send():
    time.sleep(0.0005)


def smooth():
    end = time.perf_counter() + 0.0013
    while time.perf_counter() < end:
        pass


for _ in range(1000):
    read_sensor()
    read_clock()
    smooth()
    send()
