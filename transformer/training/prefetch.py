"""Preparing the next updates' batches while the device works on this one."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor

import torch

from transformer.data.batch import Batch
from transformer.data.batching import Batcher

AHEAD = 3


def updates(batcher: Batcher, steps: range, device: torch.device) -> Generator[list[Batch]]:
    """The micro-batches of each of these steps, in order."""
    if device.type == "cpu":  # a second thread would only take a core from the first
        yield from map(batcher.update, steps)
        return

    def prepare(step: int) -> list[Batch]:
        batches = batcher.update(step)
        if device.type != "cuda":
            return batches
        with torch.cuda.device(device):  # only pinned memory is copied without waiting
            return [type(batch)(*(tensor.pin_memory() for tensor in batch)) for batch in batches]

    with ThreadPoolExecutor(1) as worker:
        waiting = deque[Future[list[Batch]]]()
        for step in steps:
            waiting.append(worker.submit(prepare, step))
            if len(waiting) > AHEAD:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
