"""Cone-beam projection and FDK, by RTK. No other file touches ITK.

The detector is only the patch of a real one that the field's shadow falls on, so it moves from view to view.
RTK turns about its y axis, which is the patient's z.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import itk
import numpy as np

from cochlearct.volume import Grid, Volume
from training.independent.protocols import Protocol

_IMAGE = itk.Image[itk.F, 3]
_TO_RTK = [0, 2, 1]


def _image(array: np.ndarray, spacing: Any, origin: Any) -> Any:
    image = itk.image_from_array(np.ascontiguousarray(array, np.float32))
    image.SetSpacing([float(each) for each in spacing])
    image.SetOrigin([float(each) for each in origin])
    return image


def _run(step: Any, *inputs: Any, geometry: Any = None) -> np.ndarray:
    for number, image in enumerate(inputs):
        step.SetInput(number, image)
    if geometry is not None:
        step.SetGeometry(geometry)
    step.SetNumberOfWorkUnits(1)
    step.Update()
    return itk.array_from_image(step.GetOutput())


def ramp_matrix(protocol: Protocol, columns: int, *, windowed: bool = True) -> np.ndarray:
    """RTK's ramp filter as its response to each column; a product with this is far quicker than ITK's FFT."""
    ramp = itk.FFTRampImageFilter[_IMAGE, _IMAGE, itk.D].New()
    if windowed:
        setter = "SetHammingFrequency" if protocol.window == "Hamming" else f"Set{protocol.window}CutFrequency"
        getattr(ramp, setter)(protocol.cut)
    return _run(ramp, _image(np.eye(columns)[None], [protocol.cell_mm * protocol.magnification] * 3, (0, 0, 0)))[0]


@dataclass(frozen=True, eq=False)
class Gantry:
    protocol: Protocol
    field: Grid
    """What is reconstructed; its axes are the patient's."""
    isocentre: np.ndarray
    start: float
    course_mm: np.ndarray
    """How far the head has moved at each view."""
    binning: int
    """The detector's size is a multiple of this."""

    @cached_property
    def angles(self) -> np.ndarray:
        return self.start + np.arange(self.protocol.views) * 2 * np.pi / self.protocol.views

    @cached_property
    def across(self) -> np.ndarray:
        """The direction of the detector's rows at each view."""
        return np.c_[np.cos(self.angles), -np.sin(self.angles), 0 * self.angles]

    @cached_property
    def drift_mm(self) -> np.ndarray:
        """The movement that each view sees, along rows and columns, less the part that would only shift the image."""
        sideways = (self.course_mm * self.across).sum(1)
        sideways = sideways - self.across @ (2 * sideways @ self.across / len(sideways))
        return np.c_[sideways, self.course_mm[:, 2] - self.course_mm[:, 2].mean()]

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        """Views, rows and columns."""
        reach = np.abs(self._shadows(self.field.corners) - self._shadows(self.field.centre[None])).max((0, 1))
        columns, rows = np.ceil((2 * reach / self._pitch_mm + 8) / self.binning).astype(int) * self.binning
        return self.protocol.views, int(rows), int(columns)

    @property
    def _pitch_mm(self) -> float:
        return self.protocol.cell_mm * self.protocol.magnification

    @cached_property
    def _corners_mm(self) -> np.ndarray:
        """Where the detector's first cell begins, at each view."""
        return self._shadows(self.field.centre[None])[0] - np.array(self.shape[:0:-1]) * self._pitch_mm / 2

    def _shadows(self, points: np.ndarray, drift_mm: np.ndarray | float = 0.0) -> np.ndarray:
        """(point, view, along rows or columns), in the detector's plane."""
        x, y, z = (points - self.isocentre).T[..., None]
        sin, cos = np.sin(self.angles), np.cos(self.angles)
        scale = self.protocol.magnification / (1 - (x * sin + y * cos) / self.protocol.source_mm)
        return (np.stack([x * cos - y * sin, z + 0 * sin], -1) + drift_mm) * scale[..., None]

    def _geometry(self, corners_mm: np.ndarray, *, moving: bool) -> Any:
        """Moving the head one way is moving the source and the detector the other."""
        geometry, source_mm = itk.ThreeDCircularProjectionGeometry.New(), self.protocol.source_mm
        shifts_mm = -self.drift_mm * moving
        for angle, corner, shift in zip(*(a.tolist() for a in (self.angles, corners_mm + shifts_mm, shifts_mm))):
            geometry.AddProjectionInRadians(
                source_mm, source_mm * self.protocol.magnification, angle, *corner, 0.0, 0.0, *shift
            )
        return geometry

    def _volume(self, volume: Volume) -> Any:
        origin = volume.affine[:3, 3] - self.isocentre
        return _image(volume.array.swapaxes(0, 1), volume.grid.spacing_mm[_TO_RTK], origin[_TO_RTK])

    def _detector(self, values: np.ndarray, rays_per_cell: float = 1.0) -> Any:
        pitch_mm = self._pitch_mm / rays_per_cell
        return _image(values, (pitch_mm, pitch_mm, 1), (pitch_mm / 2, pitch_mm / 2, 0))

    def _binned(self) -> Any:
        views, rows, columns = self.shape
        return self._detector(np.zeros((views, rows // self.binning, columns // self.binning)), 1 / self.binning)

    def project(self, volume: Volume) -> np.ndarray:
        """Line integrals on the binned detector."""
        joseph = itk.JosephForwardProjectionImageFilter[_IMAGE, _IMAGE].New()
        return _run(
            joseph, self._binned(), self._volume(volume), geometry=self._geometry(self._corners_mm, moving=True)
        )

    def chords_mm(self, centre: np.ndarray, radii_mm: np.ndarray) -> np.ndarray:
        """The paths through an ellipsoid, on the binned detector."""
        ellipsoid = itk.RayEllipsoidIntersectionImageFilter[_IMAGE, _IMAGE].New()
        ellipsoid.SetCenter((centre - self.isocentre)[_TO_RTK].tolist())
        ellipsoid.SetAxis(radii_mm[_TO_RTK].tolist())
        ellipsoid.SetDensity(1.0)
        return _run(ellipsoid, self._binned(), geometry=self._geometry(self._corners_mm, moving=True))

    def project_small(self, volume: Volume, rays_per_cell: int) -> tuple[np.ndarray, np.ndarray]:
        """Cast only the rays near a small volume: gives the (view, row, column) and integral of each that hits."""
        pitch_mm = self._pitch_mm / rays_per_cell
        filled = np.argwhere(volume.array)[:, ::-1] @ volume.affine[:3, :3].T + volume.affine[:3, 3]
        shadows = (self._shadows(filled, self.drift_mm) - self._corners_mm) / pitch_mm
        first = np.floor(shadows.min(0) - 1).astype(int)
        columns, rows = np.ceil(shadows.max(0) + 1 - first).max(0).astype(int)
        paths = _run(
            itk.JosephForwardProjectionImageFilter[_IMAGE, _IMAGE].New(),
            self._detector(np.zeros((self.protocol.views, rows, columns)), rays_per_cell),
            self._volume(volume),
            geometry=self._geometry(self._corners_mm + first * pitch_mm, moving=True),
        )
        view, row, column = hit = np.nonzero(paths > 1e-5)
        rays = np.stack([view, row + first[view, 1], column + first[view, 0]])
        seen = ((rays[1:] >= 0) & (rays[1:] < np.array(self.shape[1:])[:, None] * rays_per_cell)).all(0)
        return rays[:, seen], paths[hit][seen]

    def reconstruct(self, projections: np.ndarray) -> np.ndarray:
        """FDK's three steps: weight, filter and back-project. The scanner does not know that the head moved."""
        geometry = self._geometry(self._corners_mm, moving=False)
        weighted = _run(itk.FDKWeightProjectionFilter[_IMAGE].New(), self._detector(projections), geometry=geometry)
        filtered = self._detector(weighted @ ramp_matrix(self.protocol, self.shape[2]))
        empty = self._volume(Volume(np.zeros(self.field.shape, np.float32), self.field.affine))
        back = itk.FDKBackProjectionImageFilter[_IMAGE, _IMAGE].New()
        return _run(back, empty, filtered, geometry=geometry).swapaxes(0, 1)
