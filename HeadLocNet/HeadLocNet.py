"""The HeadLocNet module for 3D Slicer: which inner ears a head CT holds, and seven landmarks on each."""

# ruff: noqa: E402
import sys
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

_SOURCE = Path(__file__).resolve().parents[1] / "src"
if (_SOURCE / "CochlearCTLib").is_dir():  # a clone; once installed, the packages lie beside this file
    sys.path.append(str(_SOURCE))

from cochlearct.atlas import atlas_landmarks
from cochlearct.geometry import transform
from cochlearct.landmarks import SIDES
from CochlearCTLib.about import describe
from CochlearCTLib.frames import flip
from CochlearCTLib.sample import loadSample
from HeadLocNetLib.logic import HeadLocNetLogic
from HeadLocNetLib.result import LocatedEars
from HeadLocNetLib.widget import HeadLocNetWidget

__all__ = ["HeadLocNet", "HeadLocNetLogic", "HeadLocNetTest", "HeadLocNetWidget"]


class HeadLocNet(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        helpText = _(
            "Finds the inner ears in a head CT, places seven landmarks on each, and aligns each ear with an atlas. "
            "Select a scan and press Apply. Drag a landmark to correct it: the transform follows."
        )
        paper = (
            "Zhang, Wang, Noble and Dawant, <i>HeadLocNet: Deep Convolutional Neural Networks for Accurate "
            "Classification and Multi-landmark Localization of Head CTs</i>, Medical Image Analysis, 2020."
        )
        describe(parent, _("HeadLocNet"), helpText, paper, LocatedEars)


class HeadLocNetTest(ScriptedLoadableModuleTest):
    """Works offline. Like every self-test, it closes the scene."""

    def runTest(self) -> None:
        self.test_both_ears_of_the_sample_are_found_and_aligned()

    def test_both_ears_of_the_sample_are_found_and_aligned(self) -> None:
        slicer.mrmlScene.Clear()
        self.delayDisplay(_("Finding the ears of the sample scan"))
        ears = HeadLocNetLogic().process(loadSample(), roi=True, crop=True, heatMaps=True, refine=True)
        assert ears.content == "both", ears.content
        for side in SIDES:
            truth = flip(atlas_landmarks()[side])  # the sample lies in the atlas's space
            found = slicer.util.arrayFromMarkupsControlPoints(ears.landmarksNode(side), world=True)
            errorMm = np.linalg.norm(found - truth, axis=1).mean()
            assert errorMm < 2.5, f"the {side} landmarks are {errorMm:.1f} mm off"
            toAtlas = slicer.util.arrayFromTransformMatrix(ears.transformNode(side))
            errorMm = np.linalg.norm(transform(toAtlas, truth) - truth, axis=1).mean()
            assert errorMm < 0.5, f"the refined {side} transform is {errorMm:.1f} mm off"
            assert all([ears.roiNode(side), ears.cropNode(side), ears.heatMapNode(side)])
        self.delayDisplay(_("Test passed"))
