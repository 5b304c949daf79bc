"""Table nodes of text."""

from __future__ import annotations

import zlib
from collections.abc import Sequence

import slicer
import vtk

from CochlearCTLib.frames import Node

_SAVABLE = str.maketrans({"#": "no. ", '"': "'"})  # Slicer 5.12 reads a saved table's # as a comment, and drops quotes


def writeTable(node: Node, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    rows = [[text.translate(_SAVABLE) for text in row] for row in rows]
    if _cells(node) == [text for row in rows for text in row]:
        return
    with slicer.util.NodeModify(node):
        node.RemoveAllColumns()
        for header, texts in zip(headers, zip(*rows)):
            column = vtk.vtkStringArray()
            column.SetName(header)
            for text in texts:
                column.InsertNextValue(text)
            node.AddColumn(column)


def tableChecksum(node: Node) -> int:
    return zlib.crc32(repr(_cells(node)).encode())


def _cells(node: Node) -> list[str]:
    rows, columns = range(node.GetNumberOfRows()), range(node.GetNumberOfColumns())
    return [node.GetCellText(row, column) for row in rows for column in columns]
