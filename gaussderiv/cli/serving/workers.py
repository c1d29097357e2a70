"""Warm processes that answer. Only a process can be stopped in the middle of its work."""

from __future__ import annotations

import asyncio
import contextlib
import multiprocessing
import signal
import time
from collections.abc import Awaitable, Callable
from typing import Any

from gaussderiv.cli.serving.forms import Form, Reply

_COUNT = 2  # so that the next request need not wait for a slow one
_GRACE = 1.0  # seconds that an abandoned request may take, since a fresh worker needs longer
_PAUSE = 0.05  # between looks at whether the browser still waits


class Stopped(Exception):
    """No answer came. The message says why."""


def _work(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server ends its workers
    from gaussderiv.cli.serving import answers

    answers.warm_up()
    with contextlib.suppress(EOFError, OSError):
        pipe.send(None)
        while True:
            pipe.send(answers.reply(*pipe.recv()))


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    async def has_spoken(self) -> bool:
        return await asyncio.to_thread(self.pipe.poll, _PAUSE)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()


class Workers:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.idle: asyncio.LifoQueue[_Worker] = asyncio.LifoQueue()
        self.hired: dict[_Worker, asyncio.Task[None]] = {}
        for _ in range(_COUNT):
            self._hire()

    def _hire(self) -> None:
        async def once_warm() -> None:
            while not await worker.has_spoken():
                pass
            with contextlib.suppress(EOFError):  # its first request then reports that it ended
                worker.pipe.recv()
            self.idle.put_nowait(worker)

        worker = _Worker()
        self.hired[worker] = asyncio.create_task(once_warm())

    def close(self) -> None:
        for worker, task in self.hired.items():
            task.cancel()
            worker.stop()

    async def ask(self, part: str, form: Form, is_gone: Callable[[], Awaitable[bool]]) -> Reply:
        worker = await self.idle.get()
        if await is_gone():
            self.idle.put_nowait(worker)
            raise Stopped("overtaken by a later request")
        try:
            reply = await self._reply(worker, part, form, is_gone)
        except Stopped:
            worker.stop()
            del self.hired[worker]
            self._hire()
            raise
        self.idle.put_nowait(worker)
        return reply

    async def _reply(
        self, worker: _Worker, part: str, form: Form, is_gone: Callable[[], Awaitable[bool]]
    ) -> Reply:
        start = time.monotonic()
        try:
            worker.pipe.send((part, form))
            while not await worker.has_spoken():
                spent = time.monotonic() - start
                if spent > self.seconds:
                    raise Stopped(
                        f"stopped at the page's limit of {self.seconds:g} seconds; "
                        "the command line has none"
                    )
                if spent > _GRACE and await is_gone():
                    raise Stopped("overtaken by a later request")
            reply: Reply = worker.pipe.recv()
        except (EOFError, OSError):
            raise Stopped("the process that worked on this ended without an answer") from None
        return reply
