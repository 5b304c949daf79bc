"""How the outputs look when they are first made."""

from CochlearCTLib.frames import Node

# Blue for left and red for right, as on an audiogram.
_COLOURS = {"left": (0.3, 0.65, 1.0), "right": (1.0, 0.35, 0.3)}
_EXTRAPOLATED = (0.7, 0.7, 0.7)


def pointLabel(side: str, name: str) -> str:
    """Never translated: it is how a saved list is read back as an atlas."""
    return f"{side[0].upper()}: {name.replace('_', ' ')}"


def styleLandmarks(node: Node, side: str) -> None:
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetSelectedColor(_COLOURS[side])
    display.SetColor(_EXTRAPOLATED)
    display.SetGlyphScale(2.0)
    display.SetTextScale(2.2)  # the ossicles are only 10 mm from the cochlea


def styleRoi(node: Node, side: str) -> None:
    styleLandmarks(node, side)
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
