import asyncio
from contextlib import ExitStack

from app.api import turns


async def most_at_once(work):
    """Of twenty requests, each doing this work in its turn."""
    queue, working, counts = turns.Turns(), set(), []

    async def request(number):
        with ExitStack() as stack:
            await queue.take(stack)
            working.add(number)
            counts.append(len(working))
            await work(counts)
            working.remove(number)

    await asyncio.wait_for(asyncio.gather(*map(request, range(20))), 30)
    return max(counts)


def test_short_requests_work_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(turns, "TURN_S", 60)
    assert asyncio.run(most_at_once(lambda _: asyncio.sleep(0))) == turns.TURNS


def test_long_requests_hold_up_nobody(monkeypatch):
    async def until_all_have_begun(counts):
        while len(counts) < 20:
            await asyncio.sleep(0.001)

    monkeypatch.setattr(turns, "TURN_S", 0.001)
    assert asyncio.run(most_at_once(until_all_have_begun)) == 20
