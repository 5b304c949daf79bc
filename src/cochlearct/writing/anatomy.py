"""A fitted cochlea as a Slicer segmentation and as meshes."""

from __future__ import annotations

import errno
from pathlib import Path

from cochlearct.anatomy.result import COLOURS, INFERRED, Anatomy
from cochlearct.anatomy.shape import STRUCTURES
from cochlearct.volume import Volume
from cochlearct.writing import names
from cochlearct.writing.volumes import write_volume


def write_anatomy(anatomy: Anatomy, side: str, folder: Path) -> None:
    from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

    from cochlearct.anatomy.meshes import label_map, surface

    header = {"note": INFERRED}
    for number, (name, rings) in enumerate(zip(STRUCTURES, anatomy.cochlea.tubes)):
        segment = {
            "ID": name,
            "Name": name.replace("_", " ").capitalize(),
            "Color": " ".join(map(str, COLOURS[name])),
            "LabelValue": str(number + 1),
            "Layer": "0",
        }
        header |= {f"Segment{number}_{key}": value for key, value in segment.items()}
        path = folder / names.MESHES[name].format(side=side)
        writer = vtkXMLPolyDataWriter()
        writer.SetFileName(str(path))
        writer.SetInputData(surface(rings))
        if not writer.Write():
            raise OSError(errno.EIO, "the mesh could not be written", str(path))
    labels = label_map(anatomy.cochlea)
    write_volume(
        Volume(labels.array, labels.affine, synthetic=True), folder / names.SEGMENTATION.format(side=side), header
    )
