"""The names of the files that a run writes."""

from cochlearct.landmarks import SIDES

RESULT = "result.json"
PRE_CT = "{side}-pre-ct.nrrd"
LANDMARKS = "{side}-landmarks.mrk.json"
TO_ATLAS = "{side}-to-atlas.tfm"

ALL = (RESULT, *(name.format(side=side) for name in (PRE_CT, LANDMARKS, TO_ATLAS) for side in SIDES))
"""`RESULT` comes first: it is the first to go when a run is replaced, and the last to arrive."""
