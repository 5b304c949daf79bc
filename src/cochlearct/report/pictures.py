"""The scan in pictures: before-and-after slices, and the cochlear view with its contacts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cochlearct.anatomy.result import COLOURS
from cochlearct.electrodes.duct import Duct
from cochlearct.electrodes.result import OUTSIDE, TYMPANI, UNCERTAIN, VESTIBULI, Contact
from cochlearct.geometry import transform
from cochlearct.report import slices
from cochlearct.report.content import ReportedEar
from cochlearct.report.slices import Plane
from cochlearct.volume import Volume

# Shapes as well as colours, for a black-and-white print.
_MARKERS = {
    None: ("Contact", "o", "#ffe680"),
    TYMPANI: ("Scala tympani", "o", "#ffe680"),
    VESTIBULI: ("Scala vestibuli", "s", "#8fc7ff"),
    UNCERTAIN: ("Scala uncertain", "h", "#e4e4e4"),
    OUTSIDE: ("Outside", "D", "#ff9d5c"),
}
_FILL = 0.985
_LINES = "#00e5ff"


def before_and_after(ear: ReportedEar, scan: Volume) -> Figure:
    """The scan above its synthetic Pre-CT, if it has one. The lower row carries the fitted outlines."""
    cochlea = ear.anatomy.cochlea if ear.anatomy else None
    planes = [slices.axial(ear.centre), slices.coronal(ear.centre)]
    if cochlea:
        planes = [slices.axial(cochlea.point("base")), slices.basal_turn(cochlea), slices.mid_modiolar(cochlea)]
    rows = {"As scanned": scan} | ({"Synthetic, not a scan": ear.pre_ct} if ear.pre_ct else {})
    pixels = [[plane.values(volume) for plane in planes] for volume in rows.values()]
    low, high = _window(pixels[-1], has_metal=not ear.pre_ct and ear.electrodes is not None)
    figure, axes = _canvas(len(planes), len(rows), 2.4)
    for row, name in enumerate(rows):
        for column, plane in enumerate(planes):
            middle = np.array([2 * column, -2 * row])
            _picture(axes, middle, plane, (pixels[row][column] - low) / (high - low))
            _tag(axes, middle + np.array([-0.94, 0.94]), f"{plane.title}\n{name}", "left", "top")
            for tube, colour in zip(cochlea.tubes if cochlea and row == len(rows) - 1 else (), COLOURS.values()):
                ends = (slices.cuts(tube, plane) / plane.half_mm).clip(-1, 1) * _FILL + middle
                axes.plot(
                    *np.pad(ends, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2).T,
                    color=colour,
                    linewidth=0.6,
                )
    return figure


def cochlear_view(ear: ReportedEar, scan: Volume | None, contacts: Sequence[Contact]) -> Figure:
    """The brightest voxels along the line of sight, through the slab that holds the contacts."""
    cochlea, positions = ear.anatomy.cochlea if ear.anatomy else None, np.array([each.position for each in contacts])
    plane = slices.basal_turn(cochlea) if cochlea else slices.along_contacts(positions)
    shown = np.r_[positions, cochlea.surface] if cochlea else positions
    flat = plane.local(shown)[:, :2]
    x, y = (flat.min(0) + flat.max(0)) / 2
    half_mm = max(float(np.ptp(flat, axis=0).max()) / 2 + 1.1, 4.5)
    plane = replace(plane, origin=plane.origin + x * plane.right + y * plane.up, half_mm=half_mm)
    local = plane.local(positions)
    pixels = np.zeros((2, 2))
    if scan:
        near, far = local[:, 2].min() - 0.3, local[:, 2].max() + 0.3
        pixels = plane.values(scan, np.linspace(near, far, int(np.clip((far - near) / 0.35, 2, 20))))
    figure, axes = _canvas(1, 1, 4.3)
    _picture(axes, np.zeros(2), plane, _compressed(pixels))
    if cochlea:
        _draw_duct(axes, plane, Duct(cochlea))
    _draw_contacts(axes, local / half_mm * _FILL, contacts)
    return figure


def _finite(pictures: Sequence[np.ndarray]) -> np.ndarray:
    values = np.concatenate([each[np.isfinite(each)] for each in pictures])
    return values if values.size else np.zeros(1)


def _window(pictures: Sequence[np.ndarray], *, has_metal: bool) -> tuple[float, float]:
    """A bone window from the pictures themselves, since cone-beam values are not HU."""
    low, high = np.percentile(_finite(pictures), (0.5, 95 if has_metal else 99))
    return float(low), float(high + 0.25 * (high - low) + 1e-6)


def _compressed(pixels: np.ndarray) -> np.ndarray:
    """Bone dark grey and metal white, whether the scanner clipped the metal or left it ten times brighter."""
    levels = np.percentile(_finite([pixels]), (1, 60, 99.8)) + np.arange(3) * 1e-6
    return np.interp(pixels, levels, (0, 0.33, 0.95))


def _canvas(columns: int, rows: int, inches: float) -> tuple[Figure, Axes]:
    """One set of axes for all pictures, which is quicker than one each. A picture is 2 wide, the first about (0, 0)."""
    figure = Figure((inches * columns, inches * rows))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-1, 2 * columns - 1), ylim=(1 - 2 * rows, 1), autoscale_on=False)
    axes.set_axis_off()
    return figure, axes


def _picture(axes: Axes, middle: np.ndarray, plane: Plane, grey: np.ndarray) -> None:
    (x, y), bar = middle, 2 * _FILL / plane.half_mm
    extent = (x - _FILL, x + _FILL, y - _FILL, y + _FILL)
    pixels = (255 * np.nan_to_num(grey).clip(0, 1)).astype(np.uint8)[..., None].repeat(3, -1)
    axes.imshow(pixels, origin="lower", extent=extent, interpolation="none")
    axes.plot([x + 0.9 - bar, x + 0.9], [y - 0.93] * 2, color="white", linewidth=1.5, solid_capstyle="butt")
    _tag(axes, np.array([x + 0.9 - bar / 2, y - 0.85]), "2 mm")
    for edge, offset in zip(plane.edges, ((-0.92, 0), (0.92, 0), (0.5, 0.9), (0, -0.9))):
        _tag(axes, middle + offset, edge)


def _tag(axes: Axes, at: np.ndarray, text: str, across: str = "center", down: str = "center") -> None:
    behind = {"facecolor": "black", "alpha": 0.55, "pad": 1.2, "linewidth": 0}
    axes.text(at[0], at[1], text, ha=across, va=down, color="white", fontsize=7, bbox=behind)


def _draw_duct(axes: Axes, plane: Plane, duct: Duct) -> None:
    def flat(points: np.ndarray) -> np.ndarray:
        return plane.local(transform(duct.frame, points))[..., :2] / plane.half_mm * _FILL

    axes.plot(*flat(duct.lateral_wall(np.arange(0, duct.angle_deg[-1], 5))).T, color=_LINES, linewidth=0.7)
    axes.plot(*flat(np.array([[0, 0, 0], duct.window])).T, color=_LINES, linewidth=0.6, linestyle=":", marker="+")
    quarters_deg = np.arange(0, 360, 90)
    for angle_deg, at in zip(quarters_deg, flat(duct.lateral_wall(quarters_deg, -0.65))):
        _tag(axes, at, f"{angle_deg}°")


def _draw_contacts(axes: Axes, local: np.ndarray, contacts: Sequence[Contact]) -> None:
    axes.plot(*local[:, :2].T, color="#d98e00", linewidth=0.9)
    pitch = np.median(np.linalg.norm(np.diff(local, axis=0), axis=1)) if len(local) > 1 else 1
    size_pt = float(np.clip(150 * pitch, 9, 13))
    for (x, y, depth), contact in zip(local, contacts):
        _, marker, colour = _MARKERS[contact.scala]
        edge: dict[str, Any] = {"mec": "#e0218a", "mew": 1.6} if contact.folded else {"mec": "black", "mew": 0.5}
        order = 10 + np.arctan(depth)
        axes.plot(x, y, marker, color=colour, markersize=size_pt * (0.9 if marker in "sD" else 1), zorder=order, **edge)
        text = contact.label[1:] + "*" * contact.edited
        axes.text(x, y, text, fontsize=0.58 * size_pt, ha="center", va="center_baseline", zorder=order + 1e-6)
    kinds = [_MARKERS[scala] for scala in _MARKERS if any(contact.scala == scala for contact in contacts)]
    keys = [axes.plot([], [], marker, color=colour, mec="black", label=name)[0] for name, marker, colour in kinds]
    if any(contact.folded for contact in contacts):
        keys += axes.plot([], [], "o", mfc="none", mec="#e0218a", mew=1.6, label="Folded")
    axes.legend(
        handles=keys,
        loc="upper left",
        ncols=3,
        labelcolor="white",
        fontsize=7,
        handletextpad=0.1,
        columnspacing=0.8,
        frameon=True,
        facecolor="black",
        edgecolor="none",
        framealpha=0.55,
    )
