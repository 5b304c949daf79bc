"""Choosing between the CPU and CUDA, and surviving a card that fails."""

from __future__ import annotations

from typing import Callable, TypeVar

import torch
from torch import nn

from cochlearct.errors import Refusal

Network = TypeVar("Network", bound=nn.Module)
_Result = TypeVar("_Result")


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise Refusal(f"There is no device {name!r}; choose auto, cpu or cuda.")
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise Refusal("PyTorch finds no CUDA card; choose the device auto or cpu, or install a CUDA build of PyTorch.")
    return torch.device("cpu")


def for_device(network: Network, device: torch.device) -> Network:
    return network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]


def mixed_precision(device: torch.device, *, training: bool = False, cpu_too: bool = False) -> torch.autocast:
    """Half precision on CUDA, and with `cpu_too` on a CPU that has it. Training's bfloat16 needs no loss scaling."""
    if device.type != "cuda":
        return torch.autocast("cpu", enabled=cpu_too and torch.cpu.get_capabilities().get("avx512_bf16", False))
    return torch.autocast("cuda", torch.bfloat16 if training else torch.float16)


def run_on(name: str, work: Callable[[torch.device], _Result]) -> tuple[_Result, str, tuple[str, ...]]:
    """Do `work` on the named device; gives its result, the device that did it, and a note if `auto` fell back."""
    device = choose_device(name)
    try:
        with torch.inference_mode():
            return work(device), device.type, ()
    except RuntimeError as error:
        if device.type != "cuda":
            raise
        cause = str(error).partition("\n")[0]
        if name == "cuda":
            raise Refusal(f"The CUDA card failed ({cause}); choose the device auto or cpu.") from error
    return run_on("cpu", work)[0], "cpu", (f"The CUDA card failed ({cause}), so the CPU was used.",)
