"""The CochlearMAR module for 3D Slicer: a synthetic Pre-CT, the anatomy of each cochlea, and the implant's contacts."""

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
from cochlearct.landmarks import COCHLEA
from CochlearCTLib.about import describe
from CochlearCTLib.frames import flip
from CochlearCTLib.sample import loadAtlas, loadSample
from CochlearCTLib.volumes import isSynthetic
from CochlearMARLib.layouts import registerLayouts
from CochlearMARLib.logic import CochlearMARLogic
from CochlearMARLib.result import RestoredEars
from CochlearMARLib.widget import CochlearMARWidget

__all__ = ["CochlearMAR", "CochlearMARLogic", "CochlearMARTest", "CochlearMARWidget"]


class CochlearMAR(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        helpText = _(
            "Removes a cochlear implant's metal artifact by estimating how the ear looked before the surgery, "
            "then segments and measures the scala tympani, scala vestibuli and modiolus of each ear. "
            "It finds the implant's contacts, says where each lies against the nerve, and writes a report. "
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
        self.test_both_cochleae_are_segmented_and_the_contacts_are_found_in_the_right_one()
        self.delayDisplay(_("Test passed"))

    def test_only_the_implanted_ear_is_restored_and_it_gets_closer_to_the_truth(self) -> None:
        slicer.mrmlScene.Clear()
        self.delayDisplay(_("Restoring the sample scan"))
        ears = CochlearMARLogic().process(loadSample(), preCT=loadAtlas())
        assert ears.sides == ["left", "right"], ears.sides
        assert not ears.syntheticNode("left"), "the left ear has no implant, but was restored"
        assert ears.syntheticNode("right"), ears.withheld("right")
        assert isSynthetic(ears.syntheticNode("right"))
        scores = ears.comparison("right")
        assert scores, ears.notes
        assert ears.measures("right").get("source") == "pre_ct", ears.anatomyWithheld("right")
        for region in ("box", "cochlea"):
            assert scores["synthetic"][region] > scores["post"][region], scores
        ears.show("right")

    def test_both_cochleae_are_segmented_and_the_contacts_are_found_in_the_right_one(self) -> None:
        slicer.mrmlScene.Clear()
        self.delayDisplay(_("Segmenting the sample scan"))
        ears = CochlearMARLogic().process(loadSample())
        for side, source in (("left", "scan"), ("right", "synthetic_pre_ct")):
            measures, node = ears.measures(side), ears.segmentationNode(side)
            assert node, ears.anatomyWithheld(side)
            assert measures["source"] == source, measures
            assert 8.5 < measures["a_mm"] < 10, measures
            assert 2.2 < measures["turns"] < 2.9, measures
            centre = flip(atlas_landmarks()[side][COCHLEA])  # the sample lies in the atlas's space
            errorMm = np.linalg.norm(node.GetSegmentCenterRAS("modiolus") - centre)
            assert errorMm < 1.5, f"the {side} modiolus is {errorMm:.1f} mm from the cochlea's centre"
        ears.showCochlea("right")
        (implant,) = ears.implants
        electrodes = implant.electrodes
        assert (implant.side, len(electrodes.contacts)) == ("right", 12), electrodes.withheld
        assert electrodes.findings["tip_fold_over"].status == "absent", electrodes.findings
        assert 450 < (electrodes.insertion_angle_deg or 0) < 600, electrodes.insertion_angle_deg
        ears.showContacts("right")
