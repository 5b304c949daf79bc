"""Scanners, from sharp temporal-bone CT to low-dose cone-beam."""

from __future__ import annotations

from dataclasses import dataclass

from training.randomness import Rng, chance, log_uniform

KINDS = {"sharp_ct": 0.22, "routine_ct": 0.23, "cone_beam": 0.3, "heavy_bloom": 0.25}
TWELVE_BIT_HU, EXTENDED_HU = 3071.0, 30000.0


@dataclass(frozen=True)
class Scanner:
    kind: str
    pixel_mm: float
    slice_mm: float
    blur_mm: float
    """FWHM of the point spread."""
    noise_hu: float
    kvp: float
    scatter: float
    """Uncorrected scatter over the primary beam."""
    views: int
    ceiling_hu: float
    overshoot: float
    """How much a sharp kernel rings."""
    glare: float
    """The share of the signal in a wide halo, which is what hides the duct."""
    motion_mm: float

    @property
    def is_cone_beam(self) -> bool:
        return self.kind in ("cone_beam", "heavy_bloom")


def random_scanner(rng: Rng, kind: str | None = None) -> Scanner:
    kind = kind or str(rng.choice(list(KINDS), p=list(KINDS.values())))
    cone_beam = kind in ("cone_beam", "heavy_bloom")
    if kind == "sharp_ct":
        pixel_mm, slice_mm, blur_mm = rng.uniform(0.24, 0.36), rng.uniform(0.3, 0.65), rng.uniform(0.4, 0.65)
    elif kind == "routine_ct":
        pixel_mm, slice_mm, blur_mm = rng.uniform(0.36, 0.62), rng.uniform(0.5, 1.6), rng.uniform(0.6, 1.2)
    elif kind == "cone_beam":
        pixel_mm = slice_mm = rng.choice([0.25, 0.3, 0.4, 0.4])
        blur_mm = rng.uniform(0.5, 0.9)
    else:
        pixel_mm, slice_mm, blur_mm = 0.4, 0.4, rng.uniform(0.9, 1.35)
    return Scanner(
        kind=kind,
        pixel_mm=float(pixel_mm),
        slice_mm=float(slice_mm),
        blur_mm=blur_mm,
        noise_hu=log_uniform(rng, *{"sharp_ct": (25, 170), "routine_ct": (6, 70)}.get(kind, (35, 200))),
        kvp=rng.uniform(80, 125) if cone_beam else rng.uniform(100, 140),
        scatter=log_uniform(rng, 0.03, 0.8) if cone_beam else log_uniform(rng, 0.003, 0.08),
        views=int(rng.integers(70, 170)),
        ceiling_hu=TWELVE_BIT_HU
        if chance(rng, 0.5)
        else log_uniform(rng, 6000, EXTENDED_HU)
        if cone_beam and chance(rng, 0.4)
        else EXTENDED_HU,
        overshoot=rng.uniform(0, 1.2) if kind != "heavy_bloom" and chance(rng, 0.5) else 0.0,
        glare=rng.uniform(0.05, 0.35) if kind == "heavy_bloom" else rng.uniform(0, 0.1) * cone_beam,
        motion_mm=log_uniform(rng, 0.04, 0.35) if chance(rng, 0.45 if cone_beam else 0.12) else 0.0,
    )
