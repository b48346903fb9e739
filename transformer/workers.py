"""Two pieces of work side by side, each on half of the CPU's threads.

PyTorch shares out each operation among the threads, which then wait for one another. For small
operations it is faster to give each thread whole operations of its own.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def has_workers(device: torch.device) -> bool:
    """Only OpenMP lets each worker have its own number of threads. Autocast would not follow."""
    halves = torch.get_num_threads() % 2 == 0 and torch.backends.openmp.is_available()
    running = threading.main_thread().is_alive()  # Python shuts its pools when that thread ends
    return device.type == "cpu" and halves and running and not torch.is_autocast_enabled("cpu")


@cache
def worker_pool(threads: int, process: int) -> ThreadPoolExecutor:
    """The workers of this process. A forked child inherits no threads, so it needs its own."""
    pool, both_started = ThreadPoolExecutor(2, "worker"), threading.Barrier(2)

    def set_threads(_: int) -> None:
        both_started.wait()
        torch.get_num_threads()  # a thread's first call resets its number, so make that call first
        torch.set_num_threads(threads // 2)

    list(pool.map(set_threads, range(2)))
    torch.set_num_threads(threads)  # the last number set is also the default for new threads
    return pool


def parallel_map(
    work: Callable[[Item], Result], items: Sequence[Item], device: torch.device
) -> list[Result]:
    """`[work(item) for item in items]`, two at a time where that helps."""
    if len(items) < 2 or not has_workers(device):
        return [work(item) for item in items]
    return list(worker_pool(torch.get_num_threads(), os.getpid()).map(work, items))
