"""How the outputs look when they are first made."""

from CochlearCTLib.frames import Node
from CochlearCTLib.pointlists import stylePoints


def styleRoi(node: Node, side: str) -> None:
    stylePoints(node, side)
    display = node.GetDisplayNode()
    display.SetFillVisibility(False)
    display.SetHandlesInteractive(False)  # they would cover the cochlea's landmark
    display.SetPropertiesLabelVisibility(False)


def styleHeatMap(node: Node) -> None:
    display = node.GetDisplayNode()
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeIron")
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(0, 1)
    display.SetThreshold(0.1, 2)
    display.ApplyThresholdOn()
