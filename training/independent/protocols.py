"""Scanners, described by their hardware and settings; blur and bloom follow from these."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from training.randomness import Rng, chance, log_uniform

_CONE_BEAM = ("cone_beam", "heavy_bloom")
KINDS = ("sharp_ct", "routine_ct", *_CONE_BEAM)


@dataclass(frozen=True)
class Protocol:
    """Sizes on the detector are given as they appear at the isocentre."""

    kind: str
    pixel_mm: float
    slice_mm: float
    cell_mm: float
    spot_mm: float
    """FWHM of the focal spot's and the scintillator's blur together."""
    window: str
    """One of the windows of RTK's ramp filter."""
    cut: float
    """Where the window ends, as a share of the detector's Nyquist frequency."""
    views: int
    kvp: float = 120.0
    aluminium_mm: float = 8.0
    source_mm: float = 570.0
    """To the isocentre."""
    magnification: float = 1.8
    noise_hu: float = 0.0
    scatter: float = 0.0
    """Over the primary beam."""
    glare: float = 0.0
    """The share of the detector's light that spreads `glare_mm` (FWHM) wide."""
    glare_mm: float = 2.5
    motion_mm: float = 0.0
    """From end to end of the head's movement."""
    ceiling_hu: float = 30710.0
    shading: float = 0.0
    """How much the gain drifts over 30 mm."""
    gain: float = 1.0
    air: float = -1000.0
    """The stored value of air; with `gain`, the scale of a scanner that does not give HU."""

    @property
    def is_cone_beam(self) -> bool:
        return self.kind in _CONE_BEAM


@dataclass(frozen=True)
class _Preset:
    """Sizes to choose from, then ranges."""

    pixels_mm: tuple[float, ...]
    slices_mm: tuple[float, ...] | None
    """None for a cone-beam scanner, whose voxels are cubes."""
    cell_mm: tuple[float, float]
    spot_mm: tuple[float, float]
    cuts: dict[str, tuple[float, float]]
    noise_hu: tuple[float, float]
    scatter: tuple[float, float]
    views: int


_PRESETS = {
    "sharp_ct": _Preset(
        pixels_mm=(0.25, 0.293, 0.33),
        slices_mm=(0.3, 0.4, 0.5, 0.625),
        cell_mm=(0.22, 0.28),
        spot_mm=(0.2, 0.35),
        cuts={"RamLak": (0.65, 0.9), "SheppLogan": (0.7, 1), "Cosine": (0.9, 1)},
        noise_hu=(45, 180),
        scatter=(0.01, 0.1),
        views=221,
    ),
    "routine_ct": _Preset(
        pixels_mm=(0.39, 0.43, 0.488, 0.55),
        slices_mm=(0.6, 0.75, 1.0, 1.25),
        cell_mm=(0.3, 0.38),
        spot_mm=(0.35, 0.6),
        cuts={"SheppLogan": (0.55, 0.8), "Cosine": (0.65, 1), "Hamming": (0.75, 1)},
        noise_hu=(12, 60),
        scatter=(0.01, 0.1),
        views=181,
    ),
    "cone_beam": _Preset(
        pixels_mm=(0.25, 0.3, 0.3, 0.4),
        slices_mm=None,
        cell_mm=(0.24, 0.3),
        spot_mm=(0.25, 0.45),
        cuts={"SheppLogan": (0.7, 1), "Hamming": (0.8, 1), "Hann": (0.85, 1)},
        noise_hu=(40, 170),
        scatter=(0.2, 1.2),
        views=201,
    ),
    "heavy_bloom": _Preset(
        pixels_mm=(0.4,),
        slices_mm=None,
        cell_mm=(0.34, 0.4),
        spot_mm=(0.45, 0.75),
        cuts={"Hamming": (0.7, 1), "Hann": (0.75, 1)},
        noise_hu=(40, 170),
        scatter=(0.2, 0.6),
        views=151,
    ),
}


def random_protocol(rng: Rng, kind: str) -> Protocol:
    preset, cone_beam = _PRESETS[kind], kind in _CONE_BEAM
    pixel_mm, window = float(rng.choice(preset.pixels_mm)), str(rng.choice(list(preset.cuts)))
    own_scale = cone_beam and chance(rng, 0.35)
    return Protocol(
        kind=kind,
        pixel_mm=pixel_mm,
        slice_mm=float(rng.choice(preset.slices_mm)) if preset.slices_mm else pixel_mm,
        cell_mm=rng.uniform(*preset.cell_mm),
        spot_mm=rng.uniform(*preset.spot_mm),
        window=window,
        cut=rng.uniform(*preset.cuts[window]),
        views=preset.views,
        kvp=float(rng.choice((85, 90, 100, 110, 120) if cone_beam else (100, 120, 120, 140))),
        aluminium_mm=rng.uniform(4, 9) if cone_beam else rng.uniform(7, 12),
        source_mm=rng.uniform(380, 550) if cone_beam else rng.uniform(535, 625),
        magnification=rng.uniform(1.3, 1.7) if cone_beam else rng.uniform(1.7, 1.85),
        noise_hu=log_uniform(rng, *preset.noise_hu),
        scatter=log_uniform(rng, *preset.scatter),
        glare=rng.uniform(0.1, 0.3) if kind == "heavy_bloom" else rng.uniform(0.02, 0.1) * cone_beam,
        glare_mm=rng.uniform(1.8, 3.5),
        motion_mm=log_uniform(rng, 0.1, 0.6) if chance(rng, 0.4 if cone_beam else 0.12) else 0.0,
        ceiling_hu=float(rng.choice((3071, 3071, 7191, 15383, 30710) if cone_beam else (3071, 30710))),
        shading=rng.uniform(0.02, 0.1) * cone_beam,
        gain=log_uniform(rng, 0.65, 1.4) if own_scale else 1.0,
        air=float(rng.choice((0, rng.uniform(-1100, -600)))) if own_scale else -1000.0,
    )


def foil_mm(rng: Rng, kind: str) -> float:
    """The contacts' thickness; heavy bloom takes heavy contacts as well as a soft scanner."""
    return rng.uniform(0.09, 0.14) if kind == "heavy_bloom" else rng.uniform(0.025, 0.055)


def course_mm(rng: Rng, protocol: Protocol) -> np.ndarray:
    """Where the head is at each view: it sways, and may not come back."""
    time = np.linspace(0, 1, protocol.views)[:, None]
    course = np.sin(2 * np.pi * (rng.uniform(0.3, 2, 3) * time + rng.random(3))) * rng.normal(size=3)
    course += (time > rng.uniform(0.2, 0.8)) * rng.normal(size=3)
    return course * protocol.motion_mm / np.linalg.norm(np.ptp(course, axis=0))
