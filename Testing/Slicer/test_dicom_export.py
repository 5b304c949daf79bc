"""The synthetic Pre-CT of a scan that came from Slicer's DICOM database."""

import pydicom
import pytest
from numpy.testing import assert_allclose

from cochlearct import Refusal
from cochlearct.writing import dicom
from CochlearCTLib.dicom import isSyntheticSeries
from Testing.Slicer.helpers import put_under_linear, wait_until
from Testing.Slicer.phantoms import head
from Testing.Slicer.standins import application
from Testing.Slicer.standins.widgets import Desktop


def enter_in_database(node, folder, monkeypatch):
    files = {f"1.2.{number}": str(path) for number, path in enumerate(sorted(folder.iterdir()))}
    monkeypatch.setattr(application, "dicom_files", files)
    node.SetAttribute("DICOM.instanceUIDs", " ".join(files))


def test_the_export_lies_in_the_sources_frame_or_is_refused(scan, open_panel, tmp_path, monkeypatch):
    panel, patient = open_panel("CochlearMAR"), pydicom.Dataset()
    patient.update({"PatientName": "Doe^Jane", "StudyInstanceUID": "1.2.3", "FrameOfReferenceUID": "1.2.4"})
    with monkeypatch.context() as scanner:
        scanner.setattr(dicom, "IMAGE_TYPE", ["ORIGINAL", "PRIMARY", "AXIAL"])
        dicom.write_series(head(), patient, tmp_path / "source", side="left", model="")
    origin = panel.logic.process(scan, anatomy=False).syntheticNode("right").GetOrigin()
    assert not panel.ui.exportButton.visible
    enter_in_database(scan, tmp_path / "source", monkeypatch)
    put_under_linear(scan, offset=[0, 0, 2])
    assert panel.ui.exportButton.visible

    Desktop.answers[:] = [tmp_path]
    panel.ui.exportButton.click()
    wait_until(lambda: not panel.job)
    assert "name the patient" in panel.ui.statusLabel.text
    series = tmp_path / "synthetic-dicom-1" / "right-pre-ct-dicom"
    first = pydicom.dcmread(min(series.iterdir()))
    assert (first.PatientName, first.FrameOfReferenceUID) == ("Doe^Jane", "1.2.4")
    assert_allclose(first.ImagePositionPatient, [-origin[0], -origin[1], origin[2]], atol=1e-3)

    scan.HardenTransform()
    with pytest.raises(Refusal, match="no longer lies where"):
        panel.logic.export(scan, tmp_path / "misplaced")
    assert not isSyntheticSeries(scan)
    enter_in_database(scan, series, monkeypatch)
    with pytest.raises(Refusal, match="synthetic"):
        panel.logic.process(scan)
