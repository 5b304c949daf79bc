"""Draw the tutorial's pictures, the icon and the sample's thumbnail: `python -m Testing.Slicer.render_pictures`.

The slice views are drawn by Slicer's own C++ classes, and the panels by the stand-in widgets.
"""

import numpy as np
import slicer
import vtk
from PySide6 import QtCore, QtGui, QtSvg
from vtk.util import numpy_support

from Testing.Slicer.conftest import ROOT  # starts Slicer, so it comes before the rest
from Testing.Slicer.helpers import COCHLEA, apply, click_row, slice_view
from Testing.Slicer.standins import application
from Testing.Slicer.standins.pythonqt import unwrap

IMAGES = ROOT / "docs" / "images"
ORIENTATIONS = ("Axial", "Coronal", "Sagittal")
SLICE_MANAGERS = ("vtkMRMLMarkupsDisplayableManager", "vtkMRMLSegmentationsDisplayableManager2D")
THREE_D_MANAGERS = (
    "vtkMRMLCameraDisplayableManager",
    "vtkMRMLViewDisplayableManager",
    "vtkMRMLMarkupsDisplayableManager",
    "vtkMRMLSegmentationsDisplayableManager3D",
)


def draw(view, size, factory, managers, prepare=lambda renderer: None):
    renderer, window, interactor = vtk.vtkRenderer(), vtk.vtkRenderWindow(), vtk.vtkRenderWindowInteractor()
    window.SetOffScreenRendering(True)
    window.SetSize(size)
    window.AddRenderer(renderer)
    interactor.SetRenderWindow(window)
    group, shot = slicer.vtkMRMLDisplayableManagerGroup(), vtk.vtkWindowToImageFilter()
    prepare(renderer)  # first, or the image would not show through the segments
    if managers:
        factory.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        for manager in managers:
            if not factory.IsDisplayableManagerRegistered(manager):
                factory.RegisterDisplayableManager(manager)
        group.Initialize(factory, renderer)
        group.SetMRMLDisplayableNode(view)
    renderer.ResetCameraClippingRange()
    window.Render()
    shot.SetInput(window)
    shot.ReadFrontBufferOff()
    shot.Update()
    return numpy_support.vtk_to_numpy(shot.GetOutput().GetPointData().GetScalars()).reshape(*size[::-1], 3)[::-1].copy()


def draw_view(name, size, field_mm, overlays=True):
    view = slice_view(name)[0]
    view.SetDimensions(*size, 1)
    view.SetFieldOfView(field_mm, field_mm * size[1] / size[0], 1)

    def add_image(renderer):
        mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        mapper.SetColorWindow(255)
        mapper.SetColorLevel(127.5)
        mapper.SetInputConnection(slicer.app.applicationLogic().GetSliceLogic(view).GetImageDataConnection())
        actor.SetMapper(mapper)
        actor.GetProperty().SetDisplayLocationToBackground()
        renderer.AddViewProp(actor)
        renderer.GetActiveCamera().ParallelProjectionOn()

    factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
    return draw(view, size, factory, SLICE_MANAGERS if overlays else (), add_image)


def draw_3d(name, size):
    view = slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLViewNode")
    factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance()
    return draw(view, size, factory, THREE_D_MANAGERS)


def draw_plot(name, size):
    """Slicer's plot view is a Qt widget, so this hands the same nodes to the VTK chart that it wraps."""
    node = slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLPlotViewNode").GetPlotChartNode()
    chart, actor = vtk.vtkChartXY(), vtk.vtkContextActor()
    chart.SetTitle(node.GetTitle())
    for series in map(node.GetNthPlotSeriesNode, range(node.GetNumberOfPlotSeriesNodes())):
        line = chart.AddPlot(chart.LINE)
        line.SetInputData(series.GetTableNode().GetTable(), series.GetXColumnName(), series.GetYColumnName())
        line.SetColorF(*series.GetColor())
        line.SetWidth(series.GetLineWidth())
    for place, title, limits in (
        (vtk.vtkAxis.BOTTOM, node.GetXAxisTitle(), node.GetXAxisRange()),
        (vtk.vtkAxis.LEFT, node.GetYAxisTitle(), node.GetYAxisRange()),
    ):
        chart.GetAxis(place).SetTitle(title)
        chart.GetAxis(place).SetBehavior(vtk.vtkAxis.FIXED)
        chart.GetAxis(place).SetUnscaledRange(limits)
    chart.GetAxis(vtk.vtkAxis.BOTTOM).SetLogScale(node.GetXAxisLogScale())
    actor.GetScene().AddItem(chart)

    def add_chart(renderer):
        renderer.SetBackground(1, 1, 1)
        renderer.AddActor(actor)

    return draw(None, size, None, (), add_chart)


def save_views(path, rows, titles=()):
    framed = [np.hstack([np.pad(view, ((1, 1), (1, 1), (0, 0))) for view in row]) for row in rows]
    pixels = np.vstack(framed)
    image = QtGui.QImage(pixels.data, *pixels.shape[1::-1], pixels.strides[0], QtGui.QImage.Format_RGB888).copy()
    painter = QtGui.QPainter(image)
    painter.setPen(QtCore.Qt.white)
    for row, title in enumerate(titles):
        box = QtCore.QRect(0, row * len(framed[0]), painter.fontMetrics().horizontalAdvance(title) + 12, 20)
        painter.fillRect(box, QtCore.Qt.black)
        painter.drawText(box, QtCore.Qt.AlignCenter, title)
    painter.end()
    assert image.save(str(path))


def save_panel(path, panel):
    widget = unwrap(panel.parent)
    widget.setFixedWidth(540)
    slicer.app.processEvents()
    widget.resize(540, widget.heightForWidth(540))
    slicer.app.processEvents()
    assert widget.grab().save(str(path))


def save_icon():
    image = QtGui.QImage(128, 128, QtGui.QImage.Format_ARGB32)
    image.fill(QtCore.Qt.transparent)
    painter = QtGui.QPainter(image)
    QtSvg.QSvgRenderer(str(ROOT / "CochlearMAR/Resources/Icons/CochlearMAR.svg")).render(painter)
    painter.end()
    assert image.save(str(ROOT / "Resources" / "CochlearCT.png"))


def main():
    save_icon()
    locator, restorer = application.open_panel("HeadLocNet"), application.open_panel("CochlearMAR")
    locator.ui.sampleButton.click()
    locator.ui.roiBox.click()
    apply(locator)
    click_row(locator.ui.landmarkTable, 7 + COCHLEA)
    save_panel(IMAGES / "headlocnet-panel.png", locator)
    views = [draw_view(name, (340, 320), 46) for name in ("Red", "Green", "Yellow")]
    save_views(IMAGES / "headlocnet-views.png", [views])
    thumbnail = ROOT / "src" / "CochlearCTLib" / "Resources" / "SimulatedImplantCT.png"
    save_views(thumbnail, [[draw_view("Red", (160, 120), 48, overlays=False)]])

    apply(restorer)
    restorer.ui.cochleaRightButton.click()
    basal, *sections = (
        draw_view(f"CochlearMAR{each}", (420, 360), 23.3) for each in ("Basal", "Modiolar0", "Modiolar90")
    )
    save_views(IMAGES / "cochlearmar-cochlea.png", [[basal, draw_3d("CochlearMAR3D", (420, 360))], sections])

    click_row(restorer.ui.contactTable, 4)
    across, along = (draw_view(f"CochlearMAR{each}", (420, 360), 18.7) for each in ("Across", "Along"))
    rows = [[across, draw_3d("CochlearMAR3D", (420, 360))], [along, draw_plot("CochlearMARCurves", (420, 360))]]
    save_views(IMAGES / "cochlearmar-contacts.png", rows)
    save_panel(IMAGES / "cochlearmar-panel.png", restorer)

    locator.ui.loadAtlasButton.click()
    restorer.ui.preCTSelector.setCurrentNode(slicer.util.getNode("CochlearCTAtlas"))
    apply(restorer)
    rows = [
        [draw_view(f"CochlearMAR{row}{each}", (230, 200), 34.5, overlays=False) for each in ORIENTATIONS]
        for row in (1, 2, 3)
    ]
    titles = ["Post-CT (simulated implant)", "Synthetic Pre-CT", "True Pre-CT (the atlas)"]
    save_views(IMAGES / "cochlearmar-views.png", rows, titles)
    for panel in (locator, restorer):
        application.close_panel(panel)


if __name__ == "__main__":
    main()
