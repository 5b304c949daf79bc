"""Each ear as a strip of small views. None reaches further than 26 mm from the cochlea, so none can show a face."""

from __future__ import annotations

import io
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from cochlearct.anatomy.measures import lateral_wall
from cochlearct.anatomy.result import AnalysedEar
from cochlearct.geometry import transform
from cochlearct.intensity import AIR_HU, GreyScale, grey_scale
from cochlearct.landmarks import COCHLEA, LANDMARKS
from cochlearct.report.slices import Plane, axial, basal_turn, coronal
from cochlearct.volume import Volume
from cochlearct.writing.document import Result, parts

_EAR_MM = 36.0
_PIXELS, _GAP = 160, 2
_SMOOTH = 3  # lines are drawn this much larger, then reduced
_BONE_HU = 2500.0
_MARK, _WALL, _CONTACT = (255, 200, 0), (0, 220, 255), (255, 60, 60)


def pictures(scan: Volume, result: Result) -> dict[str, bytes]:
    """A JPEG file for each ear whose cochlea was placed."""
    location, restored, analysed = parts(result)
    located = location.ears if location else {}
    centres = {side: ear.landmarks.get(LANDMARKS[COCHLEA]) for side, ear in located.items()}
    centres |= {side: ear.centre for side, ear in restored.items()}
    scale, drawn = grey_scale(scan.array) if centres else GreyScale(), {}
    for side, centre in centres.items():
        if centre is not None:
            to_atlas = located[side].to_atlas if side in located else None
            tiles = _upright(scan, scale, centre, np.eye(3) if to_atlas is None else to_atlas[:3, :3])
            if side in analysed:
                tiles += _basal_turn(scan, restored[side].pre_ct, scale, analysed[side])
            drawn[side] = _strip(tiles)
    return drawn


def _upright(scan: Volume, scale: GreyScale, centre: np.ndarray, to_atlas: np.ndarray) -> list[Image.Image]:
    """Turned like the atlas, so that every ear looks alike and a wrong one stands out."""
    tiles = []
    for plane in (axial(centre), coronal(centre)):
        plane = replace(plane, right=plane.right @ to_atlas, up=plane.up @ to_atlas, half_mm=_EAR_MM / 2)
        tiles.append(_tile(plane, scale.to_hu(plane.values(scan))))
        for direction in (plane.right, plane.up, -plane.right, -plane.up):
            tick = _pixels(plane, centre + np.outer((7, 10), direction))
            ImageDraw.Draw(tiles[-1]).line(tick.ravel().tolist(), _MARK, _SMOOTH)
    return tiles


def _basal_turn(scan: Volume, pre_ct: Volume | None, scale: GreyScale, ear: AnalysedEar) -> list[Image.Image]:
    if ear.anatomy is None:
        return []
    cochlea = ear.anatomy.cochlea
    plane = basal_turn(cochlea)
    angle_deg, radius, height = lateral_wall(cochlea)
    turn = np.radians(angle_deg)
    wall = transform(cochlea.frame, np.c_[radius * np.cos(turn), radius * np.sin(turn), height])[angle_deg < 360]
    contacts = ear.electrodes.positions if ear.electrodes else np.zeros((0, 3))
    if ear.electrodes:  # the brightest of a slab, in a window for metal, shows every contact
        hu = scale.to_hu(plane.values(scan, np.arange(-1.5, 3.6, 0.4)))
        tiles = [_tile(replace(plane, title="Slab"), hu, float(np.nanmax(hu, initial=_BONE_HU)))]
    else:
        tiles = [_tile(plane, scale.to_hu(plane.values(scan)))]
    for number, at in enumerate(_pixels(plane, contacts)):
        size = _SMOOTH * (4 if number else 7)
        ImageDraw.Draw(tiles[0]).ellipse([*(at - size), *(at + size)], outline=_CONTACT, width=_SMOOTH + 1)
    if pre_ct:
        tiles.append(_tile(replace(plane, title="Synthetic"), scale.to_hu(plane.values(pre_ct))))
    ImageDraw.Draw(tiles[-1]).line(_pixels(plane, wall).ravel().tolist(), _WALL, _SMOOTH)
    return tiles


def _tile(plane: Plane, hu: np.ndarray, white_hu: float = _BONE_HU) -> Image.Image:
    grey = np.interp(np.nan_to_num(hu[::-1], nan=AIR_HU), (AIR_HU, white_hu), (0, 255)).astype(np.uint8)
    tile = Image.fromarray(grey).resize((_PIXELS * _SMOOTH,) * 2).convert("RGB")
    words = f"{plane.title}, {2 * plane.half_mm:g} mm"
    ImageDraw.Draw(tile).text((9, 6), words, "white", font_size=11 * _SMOOTH, stroke_width=4, stroke_fill="black")
    return tile


def _pixels(plane: Plane, points: np.ndarray) -> np.ndarray:
    return (plane.local(points)[:, :2] * (1, -1) / plane.half_mm + 1) * _PIXELS * _SMOOTH / 2


def _strip(tiles: list[Image.Image]) -> bytes:
    strip, file = Image.new("RGB", (len(tiles) * (_PIXELS + _GAP) - _GAP, _PIXELS), "white"), io.BytesIO()
    for number, tile in enumerate(tiles):
        strip.paste(tile.reduce(_SMOOTH), (number * (_PIXELS + _GAP), 0))
    strip.save(file, "JPEG", quality=88, subsampling=0)
    return file.getvalue()
