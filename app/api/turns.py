"""Let only a few requests work at once, while the rest wait unparsed.

Python runs one thread at a time, so more would only slow each other, and each would hold its working memory.
"""

import asyncio
from contextlib import ExitStack

TURNS = 3  # kernels release the GIL, so a few keep more than one core busy
TURN_S = 0.1


class Turns:
    def __init__(self) -> None:
        self._free = asyncio.Semaphore(TURNS)

    async def take(self, request: ExitStack) -> None:
        """Wait for one. It ends with the request or after TURN_S, so that long work holds up nobody."""
        await self._free.acquire()
        turn = ExitStack()  # which does nothing when it is closed again
        turn.callback(self._free.release)
        turn.callback(asyncio.get_running_loop().call_later(TURN_S, turn.close).cancel)
        request.push(turn)
