"""Gathered coroutines make a blocking call, so they run one after another.

{"bound": ["event-loop"], "names": "look_up"}
"""
import asyncio
import time


async def look_up():
    time.sleep(0.2)


async def main():
    await asyncio.gather(*(look_up() for _ in range(10)))


asyncio.run(main())
