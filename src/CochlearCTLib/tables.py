"""Table nodes of text."""

from __future__ import annotations

import zlib
from collections.abc import Sequence

import slicer
import vtk

from CochlearCTLib.frames import Node


def writeTable(node: Node, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    with slicer.util.NodeModify(node):
        node.RemoveAllColumns()
        for header, texts in zip(headers, zip(*rows)):
            column = vtk.vtkStringArray()
            column.SetName(header)
            for text in texts:
                column.InsertNextValue(text)
            node.AddColumn(column)


def tableChecksum(node: Node) -> int:
    rows, columns = range(node.GetNumberOfRows()), range(node.GetNumberOfColumns())
    return zlib.crc32(repr([node.GetCellText(row, column) for row in rows for column in columns]).encode())
