"""The CochlearMAR module for 3D Slicer: a synthetic Pre-CT of each implanted ear."""

# ruff: noqa: E402
import sys
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

_SOURCE = Path(__file__).resolve().parents[1] / "src"
if (_SOURCE / "CochlearCTLib").is_dir():  # a clone; once installed, the packages lie beside this file
    sys.path.append(str(_SOURCE))

from CochlearCTLib.about import describe
from CochlearCTLib.sample import loadAtlas, loadSample
from CochlearCTLib.volumes import isSynthetic
from CochlearMARLib.comparison import registerLayouts
from CochlearMARLib.logic import CochlearMARLogic
from CochlearMARLib.result import RestoredEars
from CochlearMARLib.widget import CochlearMARWidget

__all__ = ["CochlearMAR", "CochlearMARLogic", "CochlearMARTest", "CochlearMARWidget"]


class CochlearMAR(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        helpText = _(
            "Removes a cochlear implant's metal artifact by estimating how the ear looked before the surgery. "
            "Select the post-implant scan and press Apply. The new image is synthetic: do not read pathology from it."
        )
        paper = (
            "Wang, Noble and Dawant, <i>Metal artifact reduction for the segmentation of the intra cochlear anatomy "
            "in CT images of the ear with 3D-conditional GANs</i>, Medical Image Analysis, 2019."
        )
        describe(parent, _("CochlearMAR"), helpText, paper, RestoredEars)
        slicer.app.connect("startupCompleted()", registerLayouts)


class CochlearMARTest(ScriptedLoadableModuleTest):
    """Works offline. Like every self-test, it closes the scene."""

    def runTest(self) -> None:
        self.test_only_the_implanted_ear_is_restored_and_it_gets_closer_to_the_truth()

    def test_only_the_implanted_ear_is_restored_and_it_gets_closer_to_the_truth(self) -> None:
        slicer.mrmlScene.Clear()
        self.delayDisplay(_("Restoring the sample scan"))
        ears = CochlearMARLogic().process(loadSample(), preCT=loadAtlas())
        assert ears.sides == ["left", "right"], ears.sides
        assert not ears.syntheticNode("left"), "the left ear has no implant, but was restored"
        assert ears.syntheticNode("right"), ears.withheld("right")
        assert isSynthetic(ears.syntheticNode("right"))
        scores = ears.comparison("right")
        assert "withheld" not in scores, scores
        for region in ("box", "cochlea"):
            assert scores["synthetic"][region] > scores["post"][region], scores
        ears.show("right")
        self.delayDisplay(_("Test passed"))
