"""A stand-in for a clinic's folder: the sample scan as a Post-CT, and the atlas, moved, as its Pre-CT."""

import json

import numpy as np
from scipy.spatial.transform import Rotation

import cochlearct
from cochlearct.atlas import atlas_landmarks, load_atlas
from cochlearct.geometry import affine
from cochlearct.landmarks import LANDMARKS
from cochlearct.volume import Volume
from cochlearct.writing import write_volume

TO_PRE_CT = affine(Rotation.from_rotvec([8, -4, 6], degrees=True).as_matrix() * (1.02, 0.985, 1), (30, -12, 55))
TINY_LOCATOR = ["real_share=1", "locator={epochs=1, epoch_steps=2, network={width=2, spacing_mm=9, size=16}}"]
TINY_GENERATOR = [
    "real_share=1",
    "generator={epochs=1, epoch_steps=2, crop=24, validation_pairs=0, discriminator.width=2}",
    "generator.network={width=2, kernel=3, upsampling=1}",
]


def write_markups(path, side, names=LANDMARKS):
    """In RAS and with typed labels, as Slicer may save them."""
    points = dict(zip(LANDMARKS, (atlas_landmarks()[side] * (-1, -1, 1)).tolist()))
    placed = [{"label": name.replace("_", " ").title(), "position": points[name]} for name in names]
    path.write_text(json.dumps({"markups": [{"coordinateSystem": "RAS", "controlPoints": placed}]}))


def write_patient(folder, to_pre_ct=None):
    folder.mkdir(parents=True)
    (folder / "post.nrrd").write_bytes(cochlearct.SAMPLE_SCAN.read_bytes())
    for side in ("left", "right"):
        write_markups(folder / f"{side}.mrk.json", side)
    if to_pre_ct is not None:
        atlas = load_atlas().volume
        write_volume(Volume(atlas.array.astype(np.int16), to_pre_ct @ atlas.affine), folder / "pre.nrrd")
