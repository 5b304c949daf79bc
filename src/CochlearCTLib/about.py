"""What both modules say about themselves."""

from __future__ import annotations

from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate

from CochlearCTLib.results import Result
from CochlearCTLib.sample import registerSample
from CochlearCTLib.watching import watcher

_DOCS = "https://github.com/CochlearCT/SlicerCochlearCT/blob/main/docs/tutorial.md"


def describe(module: Any, title: str, helpText: str, paper: str, kind: type[Result]) -> None:
    module.title = title
    module.categories = [translate("qSlicerAbstractCoreModule", "Otolaryngology")]
    module.dependencies = ["Markups", "SampleData"]
    module.contributors = ["The CochlearCT contributors"]
    module.helpText = _(
        "<p>{helpText}</p><p><b>Research software, not a medical device.</b> Every implant that it was trained and "
        'tested on is simulated. See the <a href="{url}">tutorial</a>.</p>'
    ).format(helpText=helpText, url=_DOCS)
    module.acknowledgementText = _(
        "<p>An independent implementation of: {paper} Its authors did not take part.</p>"
        "<p>The models and the atlas are computed from public scans: the Patient Contributed Image Repository; "
        "the Visible Human Project, courtesy of the U.S. National Library of Medicine; NasalSeg; dcm_qa_ct; "
        "TCIA LIDC-IDRI; the labyrinths of Wimmer et al. 2019; and the scala tympani of Fröhlich et al. 2024. "
        "The landmarks that they learned from are model-labelled.</p>"
    ).format(paper=paper)
    slicer.app.connect("startupCompleted()", lambda: startUp(kind))


def startUp(kind: type[Result]) -> None:
    registerSample()
    watcher(kind)  # a loaded scene's results stay in step even if the panel is never opened
