"""A session, and the totals of what was recorded in it, whether or not that was sent."""

import itertools
import threading
import time
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from ._batch import Item, timestamp
from ._client import client
from ._values import encode, label, number

MAX_CONFIG_CHARS = 16 << 10


class Session:
    def __init__(
        self,
        session_id: object,
        agent_name: str,
        framework: str,
        config: Mapping[str, Any] | None = None,
        tags: Iterable[str] = (),
    ) -> None:
        self.id = label(session_id or uuid.uuid4())
        self.is_open = True
        self.checkpoints = itertools.count(1)
        self._totals = dict.fromkeys(("total_tokens", "total_cost_usd", "tool_calls", "llm_calls"), 0.0)
        self._counting = threading.RLock()
        self.json = encode(
            {
                "id": self.id,
                "agent_name": label(agent_name),
                "framework": label(framework),
                "started_at": timestamp(time.time()),
                "tags": [label(tag) for tag in ([tags] if isinstance(tags, str) else tags or ())],
                "config": config if isinstance(config, Mapping) else None,
            },
            MAX_CONFIG_CHARS,
        )
        self._tell(status="running")

    def count(self, kind: str, outcome: Mapping[str, Any]) -> None:
        usage = outcome.get("usage") or {}
        tokens = (number(usage.get("input_tokens")) or 0) + (number(usage.get("output_tokens")) or 0)
        with self._counting:
            self._totals["tool_calls"] += kind == "tool"
            self._totals["llm_calls"] += kind == "model"
            self._totals["total_tokens"] += tokens
            self._totals["total_cost_usd"] += number(outcome.get("cost_usd")) or 0

    def end(self, has_failed: bool) -> None:
        self.is_open = False
        self._tell(status="error" if has_failed else "completed", ended_at=timestamp(time.time()), **self._totals)

    def _tell(self, **fields: object) -> None:
        client().send(Item("sessions", encode({"id": self.id, **fields}), self.json))
