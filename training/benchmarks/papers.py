"""The yardstick: the papers' forward passes for a head with two implants. Writes the seconds of each to a file."""

import sys
import time
from pathlib import Path

import torch

from cochlearct.locating.paper_networks import PaperHeadLocNet
from cochlearct.restoring.paper_generator import PaperGenerator


def main(output: Path) -> None:
    patch, generator, seconds = torch.zeros(1, 1, 96, 96, 96), PaperGenerator().layers, []
    with torch.inference_mode():
        for network in (PaperHeadLocNet(), generator, generator):
            start = time.perf_counter()
            network.eval()(patch)
            seconds.append(time.perf_counter() - start)
    output.write_text("\n".join(map(str, seconds)), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
