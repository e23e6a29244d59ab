"""A bounded queue, and the thread that empties it."""

import collections
import random
import sys
import threading

from ._batch import Item, requests
from ._log import harmless, warn_once
from ._server import TROUBLES, Server

BATCH_EVENTS = 50
BATCH_SECONDS = 0.5
#: A backlog leaves in larger batches.
MOST_EVENTS, MOST_CHARS = 1000, 4 << 20
QUEUE_CHARS = 64 << 20
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 5.0
EXIT_SECONDS = 2.0
#: Longer than the server waits for its database.
ANSWER_SECONDS = 60.0
TRY_AGAIN = (408, 429, 500, 502, 503, 504, 507)
BAD_CONTENT = (400, 413, 422)


class Sender:
    def __init__(self, endpoint: str, api_key: str | None, queue_size: int) -> None:
        self.endpoint, self.api_key, self._queue_size = endpoint, api_key, queue_size
        self.reset()

    def reset(self) -> None:
        """A forked child begins again too: the thread did not come along, and the queue is the parent's to send."""
        self._server = Server(self.endpoint, self.api_key, ANSWER_SECONDS)
        # Its lock is reentrant, because a signal handler or a finaliser may record while we hold it.
        self._changed = threading.Condition()
        self._queue: collections.deque[Item] = collections.deque()
        self._chars = self._accepted = self._settled = self._wanted = self._attempts = self._failed = self._lost = 0
        self._flushes = 0
        self._thread: threading.Thread | None = None
        self._closed = False

    def put(self, item: Item) -> None:
        with self._changed:
            if len(self._queue) >= self._queue_size or self._chars + len(item.json) > QUEUE_CHARS:
                self._lost += 1
                return warn_once("the queue is full, so events are being dropped")
            self._queue.append(item)
            self._chars += len(item.json)
            self._accepted += 1
            if self._thread is None:
                self._start()
            if len(self._queue) in (1, BATCH_EVENTS):
                self._changed.notify_all()

    def flush(self, timeout: float) -> bool:
        with self._changed:
            target = self._wanted = self._accepted
            lost, attempts = self._lost, self._attempts
            self._flushes += 1
            self._changed.notify_all()
            # It gives up once an attempt that began after now has found nobody there.
            self._changed.wait_for(lambda: self._settled >= target or self._failed > attempts, timeout)
            return self._settled >= target and self._lost == lost

    def close(self) -> None:
        self.flush(EXIT_SECONDS)
        with self._changed:
            if lost := self._lost + self._accepted - self._settled:
                warn_once("%d events were not delivered to %s", lost, self.endpoint)
            self._closed = True
            self._changed.notify_all()

    def _start(self) -> None:
        self._thread = threading.Thread(target=self._run, name="acpscope", daemon=True)
        self._thread.start()
        processes = sys.modules.get("multiprocessing.util")
        if processes and sys.modules["multiprocessing"].parent_process():
            # Such a child ends without running `atexit`.
            processes.Finalize(None, self.close, exitpriority=0)

    def _run(self) -> None:
        while batch := self._take():
            self._deliver(batch)
            with self._changed:
                self._settled += len(batch)
                self._changed.notify_all()
        self._server.close()

    def _take(self) -> list[Item]:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed)
            self._changed.wait_for(
                lambda: len(self._queue) >= BATCH_EVENTS or self._wanted > self._settled, BATCH_SECONDS
            )
            batch: list[Item] = []
            floor = self._chars - MOST_CHARS
            while self._queue and len(batch) < MOST_EVENTS and self._chars > floor and not self._closed:
                batch.append(self._queue.popleft())
                self._chars -= len(batch[-1].json)
            return batch

    @harmless
    def _deliver(self, batch: list[Item], is_simplified: bool = False) -> None:
        for path, body in requests(batch):
            status, answer = self._post(path, body)
            if status in BAD_CONTENT and len(batch) > 1:
                # One bad event must not take the others with it.
                self._deliver(batch[: len(batch) // 2])
                return self._deliver(batch[len(batch) // 2 :])
            if status in BAD_CONTENT and not is_simplified:
                return self._deliver([batch[0].simplified()], True)
            if not 200 <= status < 300:
                self._lost += len(batch)
                return warn_once(f"the server refused events with {status}: %r", answer[:300]) if status else None
        return None

    def _post(self, path: str, body: str) -> tuple[int, bytes]:
        """Tries for as long as the program runs. Meanwhile the queue fills, up to its bound."""
        pause = FIRST_PAUSE
        while not self._closed:
            with self._changed:
                self._attempts += 1
                flushes = self._flushes
            try:
                status, answer = self._server.post(path, body)
                if status not in TRY_AGAIN:
                    return status, answer
            except TROUBLES as error:
                warn_once("cannot reach %s (%s); events wait until it is back", self.endpoint, error)
                self._failed = self._attempts
            self._rest(pause * random.SystemRandom().uniform(0.5, 1), flushes)
            pause = min(2 * pause, LONGEST_PAUSE)
        return 0, b""

    def _rest(self, seconds: float, flushes: int) -> None:
        """A new flush cuts it short."""
        with self._changed:
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._closed or self._flushes != flushes, seconds)
