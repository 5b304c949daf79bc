"""Noble's distance-against-frequency curves as a chart, with one series for each contact."""

from __future__ import annotations

import colorsys

import numpy as np
import slicer
from slicer.i18n import tr as _
from vtk.util import numpy_support

from cochlearct.electrodes.result import Curves, Electrodes
from CochlearCTLib.frames import Node
from CochlearCTLib.outputs import PARTS, partsOf
from CochlearCTLib.pointlists import earTitle

_FREQUENCY = "Hz"
_RANGE_HZ, _RANGE_MM = (100, 20000), (0, 4)
_CHOSEN, _OFF = (0.0, 0.0, 0.0), (0.55, 0.55, 0.55)


def writeCurves(chart: Node, electrodes: Electrodes, chosen: int | None) -> None:
    curves, contacts = electrodes.curves, electrodes.contacts
    with slicer.util.NodeModify(chart):
        if not chart.GetXAxisLogScale():
            _style(chart)
        chart.SetTitle(_title(electrodes, chosen))
        shown = _parts(chart, "vtkMRMLPlotSeriesNode", len(contacts) if curves else 0)
        if [chart.GetNthPlotSeriesNode(n) for n in range(chart.GetNumberOfPlotSeriesNodes())] != shown:
            chart.RemoveAllPlotSeriesNodeIDs()
            for series in shown:
                chart.AddAndObservePlotSeriesNodeID(series.GetID())
        if not curves:
            return
        (table,) = _parts(chart, "vtkMRMLTableNode", 1)
        _fill(table, curves)
        for index, (series, contact) in enumerate(zip(shown, contacts)):
            colour = colorsys.hsv_to_rgb(index * 0.38 % 1, 0.85, 0.75)  # neighbours differ most
            series.SetName(contact.label)
            series.SetAndObserveTableNodeID(table.GetID())
            series.SetPlotType(series.PlotTypeScatter)
            series.SetXColumnName(_FREQUENCY)
            series.SetYColumnName(_column(index))
            series.SetMarkerStyle(series.MarkerStyleNone)
            series.SetLineStyle(series.LineStyleDash if contact.disabled else series.LineStyleSolid)
            series.SetLineWidth(4 if index == chosen else 1.5)
            series.SetColor(*(_CHOSEN if index == chosen else _OFF if contact.disabled else colour))


def _title(electrodes: Electrodes, chosen: int | None) -> str:
    ear = earTitle(electrodes.side)
    if not electrodes.curves:
        return _("{ear}: no curves").format(ear=ear)
    return (
        ear if chosen is None else _("{ear}: {label} in black").format(ear=ear, label=electrodes.contacts[chosen].label)
    )


def _style(chart: Node) -> None:
    chart.SetXAxisTitle(_("Spiral-ganglion frequency (Hz)"))
    chart.SetYAxisTitle(_("Distance (mm)"))
    chart.SetXAxisLogScale(True)
    chart.SetXAxisRangeAuto(False)
    chart.SetXAxisRange(*_RANGE_HZ)
    chart.SetYAxisRangeAuto(False)
    chart.SetYAxisRange(*_RANGE_MM)
    chart.SetLegendVisibility(False)  # 22 entries would cover the curves; a curve's tooltip names it
    chart.SetEnablePointMoveAlongX(False)
    chart.SetEnablePointMoveAlongY(False)


def _parts(chart: Node, kind: str, count: int) -> list[Node]:
    """Spare ones are kept, so that an edit never removes a node while the scene is removing another."""
    parts = [part for part in partsOf(chart) if part.IsA(kind)]
    while len(parts) < count:
        parts.append(slicer.mrmlScene.CreateNodeByClass(kind))
        parts[-1].UnRegister(None)
        parts[-1].SetHideFromEditors(True)
        parts[-1].SetName(slicer.mrmlScene.GenerateUniqueName("CochlearMAR curves"))
        chart.AddNodeReferenceID(PARTS, slicer.mrmlScene.AddNode(parts[-1]).GetID())
    return parts[:count]


def _column(index: int) -> str:
    return f"{index + 1} from the tip (mm)"


def _fill(table: Node, curves: Curves) -> None:
    """A curve ends where the sites lie behind bone, in another turn than its contact."""
    distance_mm = np.where(curves.own_turn, curves.distance_mm, np.nan)
    names = [_FREQUENCY, *map(_column, range(len(curves.distance_mm)))]
    with slicer.util.NodeModify(table):
        table.RemoveAllColumns()
        for name, values in zip(names, np.vstack([curves.frequency_hz, distance_mm])):
            column = numpy_support.numpy_to_vtk(values, deep=True)
            column.SetName(name)
            table.AddColumn(column)
