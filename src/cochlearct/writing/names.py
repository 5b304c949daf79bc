"""The names of the files that a run writes."""

from cochlearct.anatomy.shape import STRUCTURES
from cochlearct.landmarks import SIDES

RESULT = "result.json"
REPORT = "report.html"
PRE_CT = "{side}-pre-ct.nrrd"
LANDMARKS = "{side}-landmarks.mrk.json"
TO_ATLAS = "{side}-to-atlas.tfm"
SEGMENTATION = "{side}-anatomy.seg.nrrd"
POINTS = "{side}-anatomy-points.mrk.json"
CONTACTS = "{side}-contacts.mrk.json"
CONTACTS_CSV = "{side}-contacts.csv"
MESHES = {structure: f"{{side}}-{structure.replace('_', '-')}.vtp" for structure in STRUCTURES}

_OF_AN_EAR = (PRE_CT, LANDMARKS, TO_ATLAS, SEGMENTATION, POINTS, CONTACTS, CONTACTS_CSV, *MESHES.values())
ALL = (RESULT, REPORT, *(name.format(side=side) for name in _OF_AN_EAR for side in SIDES))
"""`RESULT` comes first: it is the first to go when a run is replaced, and the last to arrive."""
