"""The scan in pictures: before-and-after slices, and the cochlear view with its contacts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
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
_LINES = "#00e5ff"
_TAG = {"color": "white", "fontsize": 7, "bbox": {"facecolor": "black", "alpha": 0.55, "pad": 1.2, "linewidth": 0}}


def before_and_after(ear: ReportedEar, scan: Volume) -> Figure:
    """The scan above its synthetic Pre-CT, if it has one. The lower row carries the fitted outlines."""
    cochlea = ear.anatomy.cochlea if ear.anatomy else None
    planes = [slices.axial(ear.centre), slices.coronal(ear.centre)]
    if cochlea:
        planes = [slices.axial(cochlea.point("base")), slices.basal_turn(cochlea), slices.mid_modiolar(cochlea)]
    rows = {"As scanned": scan} | ({"Synthetic, not a scan": ear.pre_ct} if ear.pre_ct else {})
    figure = Figure((2.4 * len(planes), 2.4 * len(rows)))
    pixels = [[plane.values(volume) for plane in planes] for volume in rows.values()]
    low, high = _window(pixels[-1], has_metal=not ear.pre_ct and ear.electrodes is not None)
    for row, name in enumerate(rows):
        for column, plane in enumerate(planes):
            box = np.array([column + 0.01, len(rows) - 0.99 - row, 0.98, 0.98]) / ([len(planes), len(rows)] * 2)
            axes = _picture(figure.add_axes(tuple(box)), plane, pixels[row][column], low, high)
            axes.text(0.025, 0.975, f"{plane.title}\n{name}", transform=axes.transAxes, va="top", **_TAG)
            for tube, colour in zip(cochlea.tubes if cochlea and row == len(rows) - 1 else (), COLOURS.values()):
                axes.add_collection(LineCollection(list(slices.cuts(tube, plane)), colors=[colour], linewidths=0.6))
    return figure


def cochlear_view(ear: ReportedEar, scan: Volume | None, contacts: Sequence[Contact]) -> Figure:
    """The brightest voxels along the line of sight, through the slab that holds the contacts."""
    cochlea, positions = ear.anatomy.cochlea if ear.anatomy else None, np.array([each.position for each in contacts])
    plane = slices.basal_turn(cochlea) if cochlea else slices.along_contacts(positions)
    duct = Duct(cochlea) if cochlea else None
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
    figure = Figure((4.3, 4.3))
    low, high = np.percentile(np.nan_to_num(pixels, nan=np.nanmin(pixels, initial=np.inf)), (2, 99.8))
    axes = _picture(figure.add_axes((0, 0, 1, 1)), plane, pixels, low, high + 0.3 * (high - low))
    if duct:
        _draw_duct(axes, plane, duct)
    _draw_contacts(axes, local, contacts, half_mm)
    return figure


def _window(pictures: Sequence[np.ndarray], *, has_metal: bool) -> tuple[float, float]:
    """A bone window from the pictures themselves, since cone-beam values are not HU."""
    values = np.concatenate([each[np.isfinite(each)] for each in pictures])
    low, high = np.percentile(values, (0.5, 95 if has_metal else 99)) if values.size else (0, 1)
    return float(low), float(high + 0.25 * (high - low))


def _picture(axes: Axes, plane: Plane, pixels: np.ndarray, low: float, high: float) -> Axes:
    half = plane.half_mm
    grey = np.nan_to_num((pixels - low) / max(high - low, 1e-6)).clip(0, 1)
    axes.imshow(grey, "gray", vmin=0, vmax=1, origin="lower", extent=(-half, half, -half, half), interpolation="none")
    axes.set_axis_off()
    axes.set_autoscale_on(False)
    axes.plot([0.92 * half - 2, 0.92 * half], [-0.94 * half] * 2, color="white", linewidth=1.5, solid_capstyle="butt")
    axes.text(0.92 * half - 1, -0.89 * half, "2 mm", ha="center", **_TAG)
    for edge, (x, y) in zip(plane.edges, ((0.04, 0.5), (0.96, 0.5), (0.75, 0.955), (0.5, 0.04))):
        axes.text(x, y, edge, transform=axes.transAxes, ha="center", va="center", **_TAG)
    return axes


def _draw_duct(axes: Axes, plane: Plane, duct: Duct) -> None:
    def flat(points: np.ndarray) -> np.ndarray:
        return plane.local(transform(duct.frame, points))[..., :2]

    axes.plot(*flat(duct.lateral_wall(np.arange(0, duct.angle_deg[-1], 5))).T, color=_LINES, linewidth=0.7)
    axes.plot(*flat(np.array([[0, 0, 0], duct.window])).T, color=_LINES, linewidth=0.6, linestyle=":", marker="+")
    quarters_deg = np.arange(0, 360, 90)
    for angle_deg, at in zip(quarters_deg, flat(duct.lateral_wall(quarters_deg, -0.65))):
        axes.text(*at, f"{angle_deg}°", ha="center", va="center", **_TAG)


def _draw_contacts(axes: Axes, local: np.ndarray, contacts: Sequence[Contact], half_mm: float) -> None:
    axes.plot(*local[:, :2].T, color="#ffe680", linewidth=0.7)
    pitch_mm = np.median(np.linalg.norm(np.diff(local, axis=0), axis=1)) if len(local) > 1 else 2
    size_pt = float(np.clip(0.95 * pitch_mm / half_mm * 155, 9, 13))
    for (x, y, depth), contact in zip(local, contacts):
        _, marker, colour = _MARKERS[contact.scala]
        edge = {"mec": "#e0218a", "mew": 1.6} if contact.folded else {"mec": "black", "mew": 0.5}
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
