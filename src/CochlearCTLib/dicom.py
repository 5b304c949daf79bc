"""The DICOM files that a volume node was loaded from."""

from __future__ import annotations

from pathlib import Path

import slicer

from CochlearCTLib.frames import Node

_UIDS = "DICOM.instanceUIDs"


def dicomFiles(node: Node) -> list[Path]:
    """Those that the DICOM module loaded, as far as its database still has them."""
    uids = (node.GetAttribute(_UIDS) or "").split()
    database = slicer.app.dicomDatabase() if uids else None
    paths = [Path(database.fileForInstance(uid)) for uid in uids] if database else []
    return [path for path in paths if path.is_file()]


def isSyntheticSeries(node: Node) -> bool:
    import pydicom  # not at the top: this file runs at every start-up

    storage = node.GetStorageNode()
    added = [Path(storage.GetFileName() or "")] if storage else []  # by Add Data, which goes past the database
    paths = dicomFiles(node) or [path for path in added if path.suffix.lower() == ".dcm" and path.is_file()]
    return any(
        "SYNTHETIC" in pydicom.dcmread(path, force=True, specific_tags=["ImageType"]).get("ImageType", ())
        for path in paths[:1]
    )


def isFromDicom(node: Node) -> bool:
    return bool(node.GetAttribute(_UIDS))
