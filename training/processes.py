"""Several processes under `torchrun`. Alone, a process is the first of one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed, nn

_PATIENCE = timedelta(days=1)  # the others wait while the first prepares data or validates


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def wait_for_all() -> None:
    if distributed.is_initialized():
        distributed.barrier()


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Join the other processes, if `torchrun` started this one. Each takes a card of its own."""
    if "LOCAL_RANK" not in os.environ:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def parallel(network: nn.Module) -> nn.Module:
    """Call this in place of the network, and its gradients are averaged over the processes."""
    if not distributed.is_initialized():
        return network
    # Batch statistics stay each process's own until the checkpoint, so a network may run twice in one step.
    return nn.parallel.DistributedDataParallel(network, broadcast_buffers=False)
