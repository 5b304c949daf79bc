"""Scan an implanted ear.

The tissue is already a reconstruction, and a scanner is linear in it but for what `measuring` gives. So tissue passes
through the scanner's transfer function, and everything else through RTK.
"""

from __future__ import annotations

import numpy as np
from scipy import fft

from cochlearct.filters import FWHM_PER_SIGMA
from cochlearct.geometry import affine
from cochlearct.resampling import positions
from cochlearct.volume import Volume
from training.independent.gantry import Gantry, ramp_matrix
from training.independent.implant import Implant
from training.independent.measuring import error_mm, row_blur_mm
from training.independent.protocols import Protocol, course_mm
from training.randomness import Rng, direction

_SILICONE_HU = 240.0
_SOURCE_FWHM_MM = 0.55
_BINNED_MM = 1.4
_PAD = 6


def _gaussian(per_mm: np.ndarray, fwhm_mm: float) -> np.ndarray:
    return np.exp(-2 * (np.pi * per_mm * fwhm_mm / FWHM_PER_SIGMA) ** 2)


def _detector_response(protocol: Protocol, per_mm: np.ndarray) -> np.ndarray:
    """The spot, the cell's aperture and the back-projector's interpolation."""
    return _gaussian(per_mm, protocol.spot_mm) * np.sinc(per_mm * protocol.cell_mm) ** 3


def _plane_response(protocol: Protocol, per_mm: np.ndarray) -> np.ndarray:
    windowed, plain = (fft.rfft(fft.ifftshift(ramp_matrix(protocol, 128, windowed=w)[64])).real for w in (True, False))
    window = np.interp(per_mm, fft.rfftfreq(128, protocol.cell_mm), np.r_[1, windowed[1:] / plain[1:]], right=0)
    return window * _detector_response(protocol, per_mm)


def blur_mm(protocol: Protocol) -> float:
    """The FWHM of the Gaussian that loses half its contrast where this scanner does, in the plane."""
    per_mm = np.linspace(0, 3, 600)
    return float(2 * np.log(2) / np.pi / per_mm[np.argmax(_plane_response(protocol, per_mm) < 0.5)])


def _seen(tissue: Volume, gantry: Gantry, *, moving: bool) -> np.ndarray:
    """The tissue with the blur that the scanner has beyond the source's."""
    protocol, shape = gantry.protocol, tissue.array.shape
    size = [fft.next_fast_len(n + 2 * _PAD, real=True) for n in shape]
    padded = np.pad(tissue.array, [(_PAD, total - n - _PAD) for n, total in zip(shape, size)], "edge")
    x_mm, y_mm, z_mm = tissue.grid.spacing_mm
    x, y, z = (
        fft.rfftfreq(size[2], x_mm),
        fft.fftfreq(size[1], y_mm)[:, None],
        fft.fftfreq(size[0], z_mm)[:, None, None],
    )
    radial = np.hypot(x, y)
    plane = _plane_response(protocol, radial) / _gaussian(radial, _SOURCE_FWHM_MM)
    axial = _detector_response(protocol, z) * _gaussian(z, row_blur_mm(protocol)) / _gaussian(z, _SOURCE_FWHM_MM)
    response = plane.clip(0, 1).astype(np.float32) * axial.clip(0, 1).astype(np.float32)
    response *= 1 - protocol.glare * (1 - _gaussian(radial, protocol.glare_mm) * _gaussian(z, protocol.glare_mm))
    if moving and protocol.motion_mm:
        # Each direction in the plane is measured by two opposite views, and each saw the head where it then was.
        moved = 0j
        for sign in (1, -1):
            angle = np.arctan2(-sign * y, sign * x)
            u, v = (np.interp(angle, gantry.angles, each, period=2 * np.pi) for each in gantry.drift_mm.T)
            moved = moved + np.exp(-2j * np.pi * (sign * radial * u + z * v).astype(np.float32)) / 2
        response = response * moved
    return fft.irfftn(fft.rfftn(padded) * response, size)[tuple(slice(_PAD, _PAD + n) for n in shape)]


def scan(rng: Rng, ear: Volume, implant: Implant, protocol: Protocol, medial: np.ndarray) -> tuple[Volume, Volume]:
    """The Post-CT and the clean CT of an ear near the origin; `medial` points to the middle of the head.

    The ear has the protocol's pixels, and its slices divide the protocol's.
    """
    step = round(protocol.slice_mm / ear.grid.spacing_mm[2])
    field = Volume(ear.array[::step], ear.affine @ affine(np.diag([1, 1, step]))).grid
    head = np.array([np.sign(medial[0]) * rng.uniform(30, 38), rng.normal(0, 5), rng.uniform(15, 35)])
    # A cone-beam scanner may be centred on one ear or on the head, and its central plane may miss the ear by far.
    isocentre = head * (rng.random(), 1, 0) if protocol.is_cone_beam else head * (1, 1, 0)
    isocentre[2] = rng.uniform(-1, 1) * (25 if protocol.is_cone_beam else 6)
    binning = round(_BINNED_MM / protocol.cell_mm)
    gantry = Gantry(protocol, field, isocentre, rng.uniform(0, 2 * np.pi), course_mm(rng, protocol), binning)

    silicone = implant.carrier.shares(ear.grid).clip(max=1)
    tissue = Volume(ear.array + silicone * (_SILICONE_HU - ear.array).clip(0), ear.affine)
    post = _seen(tissue, gantry, moving=True)[::step]
    post = post + 1000 * gantry.reconstruct(error_mm(rng, gantry, tissue, implant, head))
    # As in training, a conventional scan is its own standard of sharpness, and a cone-beam scan's is the source.
    pre = (ear.array if protocol.is_cone_beam else _seen(ear, gantry, moving=False))[::step]

    drift = 1 + protocol.shading * (positions(field).numpy() @ direction(rng)) / 30
    above_air = ((post + 1000) * drift).clip(-24, protocol.ceiling_hu + 1000)
    stored = (above_air * protocol.gain + protocol.air).clip(max=np.iinfo(np.int16).max)
    post, pre = (np.rint(each).astype(np.int16) for each in (stored, pre.clip(-1024, protocol.ceiling_hu)))
    return Volume(post, field.affine), Volume(pre, field.affine)
