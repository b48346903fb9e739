"""Several processes on one run, as torchrun starts them. One process is the simplest case."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from transformer.devices import choose_device
from transformer.errors import InputError

Result = TypeVar("Result")

PEER_GONE = re.compile("Connection (closed|reset)|Broken pipe|remote process exited")


@dataclass(frozen=True)
class Ranks:
    """This process's place among those that train together."""

    device: torch.device
    rank: int = 0
    size: int = 1
    # Gradients travel between the devices. All other talk goes through this group, on the CPU,
    # so that it neither waits for a GPU nor times out while rank 0 prepares a corpus.
    control: Any = None

    def on_rank_zero(self, work: Callable[[], Result]) -> Result:
        """Rank 0 does the work while the others wait. All get its result, or its error."""
        if self.size == 1:
            return work()
        outcome: list[Any] = [None]
        if self.rank == 0:
            try:
                outcome = [work()]
            except (InputError, OSError) as error:
                outcome = [InputError(str(error))]
        dist.broadcast_object_list(outcome, 0, self.control, torch.device("cpu"))
        if isinstance(outcome[0], InputError):
            raise outcome[0]
        return outcome[0]

    def sum(self, values: list[float]) -> list[float]:
        """Each value, added up over the ranks."""
        totals = torch.tensor(values, dtype=torch.float64)
        if self.size > 1:
            dist.all_reduce(totals, group=self.control)
        return totals.tolist()


@contextmanager
def join(device_name: str) -> Iterator[Ranks]:
    """Meet the other ranks, if torchrun started any. Each takes the GPU of its local rank."""
    device, size = choose_device(device_name), int(os.environ.get("WORLD_SIZE", 1))
    if size > 1 and device.type == "cuda":
        device = choose_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
    elif size > 1:
        device = torch.device("cpu")  # MPS cannot exchange gradients
    if device.type == "cuda":
        device = torch.device("cuda", device.index or 0)
        torch.cuda.set_device(device)
    if size == 1:
        yield Ranks(device)
        return
    try:
        use_nccl = device.type == "cuda" and dist.is_nccl_available()
        dist.init_process_group("nccl" if use_nccl else "gloo")
        control = dist.new_group(backend="gloo", timeout=timedelta(days=1))
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"The ranks cannot meet: {str(error).splitlines()[0]}\nStart them with torchrun. "
            "Across machines, set GLOO_SOCKET_IFNAME to the interface that joins them."
        ) from None
    try:
        yield Ranks(device, dist.get_rank(), size, control)
    except RuntimeError as error:
        if not PEER_GONE.search(str(error)):
            raise
        raise InputError("Another rank has stopped. Run the same command again to go on.") from None
    dist.destroy_process_group()  # only after success: it may wait for ranks that are gone
