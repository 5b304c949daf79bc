"""The scans that ship with the extension. Nothing is downloaded."""

from __future__ import annotations

from pathlib import Path

import slicer

import cochlearct
from cochlearct.atlas import load_atlas
from cochlearct.volume import Volume
from CochlearCTLib.frames import Node
from CochlearCTLib.views import setBoneWindow, showScan
from CochlearCTLib.volumes import writeVolume

SAMPLE_NAME = "SimulatedImplantCT"


def loadSample() -> Node:
    """Both ears of the atlas, with a simulated implant in the right one."""
    return _show(cochlearct.read(cochlearct.SAMPLE_SCAN), SAMPLE_NAME)


def loadAtlas() -> Node:
    """The built-in atlas, which is also the sample scan's true Pre-CT."""
    return _show(load_atlas().volume, "CochlearCTAtlas")


def _show(volume: Volume, name: str) -> Node:
    """The node has no storage node, so saving the scene cannot overwrite the extension's own file."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", slicer.mrmlScene.GenerateUniqueName(name))
    writeVolume(node, volume)
    setBoneWindow(node)
    showScan(node)
    return node


def registerSample() -> None:
    import SampleData

    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category="CochlearCT",
        sampleName=SAMPLE_NAME,
        uris=cochlearct.SAMPLE_SCAN.as_uri(),
        fileNames=f"{SAMPLE_NAME}-{cochlearct.__version__}.nrrd",
        nodeNames=SAMPLE_NAME,
        thumbnailFileName=str(Path(__file__).parent / "Resources" / f"{SAMPLE_NAME}.png"),
        customDownloader=_onSampleClicked,
    )


def _onSampleClicked(source: object) -> Node:
    return loadSample()
