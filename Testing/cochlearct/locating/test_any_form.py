"""One scan in any form gives one answer."""

import shutil
from functools import cache

import numpy as np
import pytest

import cochlearct
from cochlearct import Volume
from cochlearct.geometry import affine
from Testing.cochlearct.reading.exports import FORMATS, compress, enhanced, export, series, write

SCANS = ["train/nasalseg-014", "train/pcir-a-soft", "train/nasalseg-095", "train/nasalseg-124"]
FORMS = [*FORMATS, "folder", "zip", "JPEG", "enhanced", "JPEG2000"]
GREYS = [
    lambda hu: hu,
    lambda hu: (np.maximum(hu, -1024) + 1024).astype(np.uint16),
    lambda hu: hu.astype(np.float32),
    lambda hu: (0.62 * hu + 911).astype(np.int16),
]


def landmarks(scan):
    return {side: np.array(list(ear.landmarks.values())) for side, ear in cochlearct.locate(scan).ears.items()}


@cache
def original(path):
    scan = cochlearct.read(path)
    return scan, landmarks(scan)


def reordered(rng, scan):
    order, signs = rng.permutation(3), rng.choice([-1, 1], 3)
    size = np.array(scan.array.shape[::-1])
    array = scan.array[:: signs[2], :: signs[1], :: signs[0]].T.transpose(order).T
    return Volume(array, scan.affine @ affine(np.diag(signs)[:, order], (size - 1) * (signs < 0)))


def as_dicom(rng, scan, form, folder):
    intercept = int(rng.choice([0, -1024]))
    images = series(scan.affine, range(len(scan.array)), (1, 1), RescaleIntercept=intercept)
    for image, plane in zip(images, scan.array):
        image.Rows, image.Columns = plane.shape
        image.PixelData = (plane.astype(int) - intercept).astype("<i2").tobytes()
        if form.startswith("JPEG"):
            compress(image, form, folder)
    files = [enhanced(images)] if form == "enhanced" else [images[n] for n in rng.permutation(len(images))]
    export(files, folder / "étude" / "a b")
    return shutil.make_archive(folder / "scan", "zip", folder / "étude") if form == "zip" else folder


@pytest.mark.parametrize(("seed", "form"), list(enumerate(FORMS)))
def test_a_real_scan_saved_in_a_random_form_gives_the_same_landmarks(shared_data, tmp_path, seed, form):
    rng = np.random.default_rng(seed)
    scan, expected = original(shared_data / f"{SCANS[seed % len(SCANS)]}.nrrd")
    scan = reordered(rng, Volume(GREYS[rng.integers(len(GREYS))](scan.array), scan.affine))
    path = write(scan, tmp_path / f"tête 1{form}") if form in FORMATS else as_dicom(rng, scan, form, tmp_path)
    found = landmarks(path)
    assert found.keys() == expected.keys() != set()
    assert max(np.linalg.norm(found[side] - expected[side], axis=1).max() for side in found) < 1
