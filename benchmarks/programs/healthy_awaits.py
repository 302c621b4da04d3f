"""Awaits that overlap, beside a heartbeat. The loop is never blocked.

{"bound": ["waiting"], "names": "download.*side by side"}
"""
import asyncio


async def heartbeat():
    while True:
        await asyncio.sleep(0.5)


async def download(slots):
    async with slots:
        await asyncio.sleep(0.2)
    return sum(range(10_000))


async def main():
    beating, slots = asyncio.create_task(heartbeat()), asyncio.Semaphore(10)
    await asyncio.gather(*(download(slots) for _ in range(100)))
    beating.cancel()


asyncio.run(main())
