"""A made-up head, and stand-ins for the networks and the fit that read its beads, so that geometry is really tested."""

from contextlib import contextmanager
from functools import cache

import numpy as np
import slicer
from PySide6 import QtCore
from scipy import ndimage

import cochlearct
from cochlearct import atlas
from cochlearct.anatomy.result import AnalysedEar, Anatomy
from cochlearct.anatomy.shape import STRUCTURES, Cochlea, frame_through
from cochlearct.electrodes.catalogue import load_catalogue
from cochlearct.electrodes.finding.result import Localisation
from cochlearct.geometry import affine, transform
from cochlearct.locating.result import Ear, Location
from cochlearct.restoring.result import Restoration, RestoredEar
from cochlearct.volume import Grid, Volume
from CochlearCTLib.volumes import writeVolume
from CochlearCTLib.worker import exchange
from CochlearCTLib.worker.points import CENTRE, named
from CochlearCTLib.worker.tasks import TASKS
from Testing.Slicer.helpers import segment_centre, world_points

RIGHT_EAR = np.array(
    [[-47, 18, -6], [-44, 5, -6], [-55, 8, -5], [-40, 1, 1], [-30, 0, 0], [-25, 3, 2], [-37, 15, -15]], float
)
SHIFT = np.array([7.0, -11.0, 23.0])
"""Where the atlas's origin lies in the scan."""
COCHLEAE = {"left": SHIFT + np.array([30, 0, 0]), "right": SHIFT + np.array([-30, 0, 0])}
ARRAYS = {"left": "Slim Modiolar", "right": "FLEX24"}
_BEAD_HU, _IMPLANT_HU = 6000, 12000


def write_atlas(path):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(56, 64, 64)), 1.5)
    hu = np.interp(noise / noise.std(), [-1.2, -0.8, 0.3, 1.3], [-1000, 30, 30, 1500])
    hu[:, :8], hu[:, -14:] = -1000, 30
    np.savez(path, hu=ndimage.gaussian_filter(hu, 0.5), affine=affine(offset=[-63.5, -32, -28]), landmarks=RIGHT_EAR)
    return path


def head(sides=("left", "right"), implanted=("right",), shift=SHIFT):
    """The atlas, shifted, with a bead in each cochlea."""
    base = atlas.load_atlas().volume
    array, matrix = base.array.copy(), affine(offset=shift) @ base.affine
    points = transform(matrix, np.indices(array.shape).T[..., ::-1]).transpose(2, 1, 0, 3)
    for side in sides:
        bead = np.exp(-((points - COCHLEAE[side] + SHIFT - shift) ** 2).sum(-1) / 6)
        array = np.maximum(array, np.where(bead > 0.3, bead * (_IMPLANT_HU if side in implanted else _BEAD_HU), -1000))
    return Volume(array.astype(np.int16), matrix)


def add_scan(volume=None, name="CT"):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", name)
    writeVolume(node, volume or head())
    return node


def _beads(volume):
    labels, count = ndimage.label(volume.array > 2500)
    for index in ndimage.center_of_mass(volume.array - 2500.0, labels, range(1, count + 1)):
        point = transform(volume.affine, index[::-1])
        yield "left" if point[0] > volume.grid.centre[0] else "right", point


def _locate(volume, *, heat_maps=False, progress=lambda *step: None, **options):
    cochlearct.read(volume)
    progress(0.5, "Finding the ears")
    ears, maps = {}, {}
    for side, point in sorted(_beads(volume), key=lambda bead: bead[0]):
        shape = atlas.atlas_landmarks()[side]
        ears[side] = Ear(side, named(shape - shape[4] + point), ("stylomastoid_foramen",), 0.9, np.eye(4), 0.0)
        maps[side] = Volume(np.ones((5, 5, 5), np.float32), Grid.around(point, (5, 5, 5), 2).affine)
    content = "both" if len(ears) == 2 else next(iter(ears), "neither")
    return Location(content, {content: 0.97}, ears, "phantom", "cpu", (), maps if heat_maps else {})


def _restore(volume, *, cochleae=None, **options):
    location = None if cochleae else _locate(cochlearct.read(volume))
    ears = {}
    for side, centre in (cochleae or {side: ear.landmarks[CENTRE] for side, ear in location.ears.items()}).items():
        patch = volume.crop(centre, 19)
        implanted = bool(patch.array.max() > _BEAD_HU)
        if volume.resolution_mm(centre) > 1.9:
            ears[side] = RestoredEar(side, centre, None, None, "The slices are too coarse.")
            continue
        restored = Volume(patch.array.clip(max=1500), patch.affine, synthetic=True) if implanted else None
        ears[side] = RestoredEar(side, centre, implanted, restored, None if implanted else "It holds no implant.")
    return Restoration(location, ears, "phantom", "cpu")


def _segment(scan, scale, restoration, side, points=None, to_atlas=None):
    """The mean cochlea on the bead, or where the points put it. Their base must be near the bead."""
    from cochlearct.anatomy import segmenting  # it loads torch

    ear = restoration.ears[side]
    pose = points.pose(side) if points else segmenting.starting_pose(side, ear.centre, to_atlas)
    cochlea = Cochlea(transform(pose, segmenting.load_shape_model().mean.vertices))
    if ear.implanted is None or np.linalg.norm(cochlea.centre - ear.centre) > 3:
        return segmenting.Attempt(AnalysedEar(side, None, "The image shows no cochlea there."), pose)
    anatomy = Anatomy(cochlea, "synthetic_pre_ct" if ear.implanted else "scan", 0.95, bool(points and points.hold))
    return segmenting.Attempt(AnalysedEar(side, anatomy, None), pose)


def contacts_in(pose, array):
    """Tip first, along the middle of the mean scala tympani, with the last contact 2 mm inside the round window."""
    from cochlearct.anatomy.model import load_shape_model

    path = transform(pose, load_shape_model().mean.tubes[0].mean(1)[1:])
    along_mm = np.r_[0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))]
    offsets_mm = load_catalogue().find(array).offsets_mm
    return np.column_stack([np.interp(2 + offsets_mm[-1] - offsets_mm, along_mm, axis) for axis in path.T])


def _find_contacts(scan, scale, pose, *, named=None, **options):
    """A FLEX24 on the right and a Slim Modiolar on the left, at the bead however the fit was moved."""
    from cochlearct.anatomy.model import load_shape_model

    centre = load_shape_model().mean.centre
    side, bead = min(_beads(scan), key=lambda each: np.linalg.norm(each[1] - pose[:3, 3]))
    pose = affine(pose[:3, :3], bead - pose[:3, :3] @ centre)
    return Localisation(contacts_in(pose, ARRAYS[side]), None, "phantom", count_sure=True, error_mm=0.1)


@cache
def _mean_segment_centres():
    from cochlearct.anatomy.meshes import label_map
    from cochlearct.anatomy.model import load_shape_model

    mean = load_shape_model().mean
    labels = label_map(mean)
    index = [np.argwhere(labels.array == value).mean(0)[::-1] for value in (1, 2, 3)]
    return transform(np.linalg.inv(mean.frame) @ labels.affine, index)


def assert_segments_lie_at_their_points(ears, side):
    """The stand-in's cochlea is the mean one, so its three points say where each segment belongs."""
    frame = frame_through(*world_points(ears.pointsNode(side)), mirrored=side == "left")
    found = [segment_centre(ears.segmentationNode(side), name) for name in STRUCTURES]
    np.testing.assert_allclose(found, transform(frame, _mean_segment_centres()), atol=0.05)


@contextmanager
def library(monkeypatch, atlas_file):
    monkeypatch.setattr(atlas, "ATLAS_FILE", atlas_file)
    monkeypatch.setattr(atlas.load_atlas, "__defaults__", (atlas_file,))
    monkeypatch.setitem(vars(cochlearct), "locate", _locate)
    monkeypatch.setitem(vars(cochlearct), "restore", _restore)
    monkeypatch.setattr("cochlearct.anatomy.pipeline.restore", _restore)
    monkeypatch.setattr("cochlearct.anatomy.pipeline.segment", _segment)
    monkeypatch.setattr("cochlearct.electrodes.finding.pipeline.find_contacts", _find_contacts)
    atlas.atlas_landmarks.cache_clear()
    yield
    atlas.atlas_landmarks.cache_clear()


class InlineWorker:
    """Runs the worker's real tasks on the next turn of the event loop."""

    def __init__(self, folder):
        self._request, self._reply = folder / exchange.REQUEST, folder / exchange.REPLY

    def submit(self, job):
        exchange.save(self._request, job.arguments)
        QtCore.QTimer.singleShot(0, lambda: job.running and job.complete(lambda: self._run(job)))

    def _run(self, job):
        exchange.save(self._reply, TASKS[job.task](**exchange.load(self._request), progress=job.advance))
        return exchange.load(self._reply)

    def stop(self):
        pass
