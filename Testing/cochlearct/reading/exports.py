"""Made-up scans whose values tell where in the patient each voxel is, and ways to export them as DICOM."""

import copy

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import Dataset
from pydicom.dataset import FileDataset, FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.uid import CTImageStorage, EnhancedCTImageStorage, ExplicitVRLittleEndian, generate_uid

from cochlearct import Refusal, Volume, read
from cochlearct.geometry import affine, transform
from cochlearct.itk import to_sitk

TO_RAS = np.diag([-1, -1, 1, 1])
FORMATS = [".nrrd", ".nhdr", ".mha", ".mhd", ".nii", ".nii.gz"]
GRADIENT = np.array([11.0, 17.0, 29.0])
SHAPE = (12, 14, 16)
STRAIGHT = affine(np.diag([0.5, 0.7, 1.0]), [-4, 3, 2])
TILTED = affine([[0.5, 0, 0], [0, 0.672, 0], [0, -0.196, 1.0]], [-4, 3, 2])
IDENTITY = {"PatientName": "Quixote^Alonso", "PatientID": "ZX81739", "StudyDate": "19470312"}


def ramp(matrix=STRAIGHT, shape=SHAPE):
    points = transform(matrix, np.moveaxis(np.indices(shape)[::-1], 0, -1))
    return Volume(np.rint(points @ GRADIENT).astype(np.int16), matrix)


def assert_in_place(volume, matrix=None):
    """One grey value is 0.03 to 0.09 mm."""
    np.testing.assert_allclose(volume.array, ramp(volume.affine, volume.array.shape).array, atol=1.2)
    if matrix is not None:
        np.testing.assert_allclose(volume.affine, matrix, atol=1e-3)


def refusal(scan, **options):
    with pytest.raises(Refusal) as caught:
        read(scan, **options)
    message = str(caught.value)
    assert message.endswith(".")
    assert ". " not in message
    assert "; " in message
    assert not any(secret in message for secret in ("Quixote", "ZX81739", "1947"))
    return message


def write(volume, path, compress=False):
    if ".nii" in path.name:
        nibabel.save(nibabel.Nifti1Image(volume.array.T, TO_RAS @ volume.affine), path)
    else:
        sitk.WriteImage(to_sitk(volume), str(path), useCompression=compress)
    return path


def series(matrix=STRAIGHT, levels=range(SHAPE[0]), shape=SHAPE[1:], **tags):
    """A slice at each level, which is a k that need not be whole."""
    pixel_mm = np.linalg.norm(matrix[:3, :2], axis=0)
    tags = {
        **IDENTITY,
        "SOPClassUID": CTImageStorage,
        "Modality": "CT",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": generate_uid(),
        "SeriesNumber": 2,
        "SeriesDescription": "Ears of Quixote",
        "ImageOrientationPatient": (matrix[:3, :2] / pixel_mm).T.ravel().round(7).tolist(),
        "PixelSpacing": pixel_mm[::-1].round(7).tolist(),
        "Rows": shape[0],
        "Columns": shape[1],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
        "RescaleSlope": 1,
        "RescaleIntercept": 0,
        **tags,
    }
    return [_image(ramp(matrix @ affine(offset=[0, 0, k]), (1, *shape)), n, tags) for n, k in enumerate(levels, 1)]


def _image(plane, number, tags):
    meta = FileMetaDataset()
    meta.MediaStorageSOPClassUID, meta.MediaStorageSOPInstanceUID = tags["SOPClassUID"], generate_uid()
    meta.FileMetaInformationGroupLength, meta.TransferSyntaxUID = 0, ExplicitVRLittleEndian
    image = FileDataset("", {}, preamble=bytes(128), file_meta=meta, is_implicit_VR=False)
    image.SOPInstanceUID, image.InstanceNumber = meta.MediaStorageSOPInstanceUID, number
    image.ImagePositionPatient = plane.affine[:3, 3].round(5).tolist()
    image.update(tags)
    stored = np.rint((plane.array - image.RescaleIntercept) / image.RescaleSlope)
    image.add_new("PixelData", "OW", stored.astype("<i2").tobytes())
    return image


def export(images, folder, name="IM{:03d}"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images):
        image.save_as(folder / name.format(number))
    return folder


def enhanced(images):
    """The same slices as one multi-frame file."""

    def group(source, **macros):
        item = Dataset()
        for sequence, keywords in macros.items():
            macro = Dataset()
            macro.update({keyword: source.get(keyword) for keyword in keywords})
            setattr(item, sequence, [macro])
        return item

    own = {
        "PlanePositionSequence": ["ImagePositionPatient"],
        "PixelValueTransformationSequence": ["RescaleSlope", "RescaleIntercept"],
    }
    shared = {"PlaneOrientationSequence": ["ImageOrientationPatient"], "PixelMeasuresSequence": ["PixelSpacing"]}
    file = copy.deepcopy(images[0])
    file.SOPClassUID = file.file_meta.MediaStorageSOPClassUID = EnhancedCTImageStorage
    file.SharedFunctionalGroupsSequence = [group(images[0], **shared)]
    file.PerFrameFunctionalGroupsSequence = [group(image, **own) for image in images]
    file.NumberOfFrames, file.PixelData = len(images), b"".join(image.PixelData for image in images)
    if file.file_meta.TransferSyntaxUID.is_compressed:  # each holds an offset table, then one item with its frame
        items = [image.PixelData[8 + int.from_bytes(image.PixelData[4:8], "little") :] for image in images]
        file.PixelData = encapsulate([item[8:] for item in items])
    for keywords in (*own.values(), *shared.values()):
        for keyword in keywords:
            delattr(file, keyword)
    return file


def compress(image, codec, scratch):
    """Swap the pixels for the same ones as SimpleITK compresses them."""
    stored = np.frombuffer(image.PixelData, "<i2" if image.PixelRepresentation else "<u2")
    pixels = sitk.GetImageFromArray(stored.reshape(-1, image.Rows, image.Columns))
    sitk.WriteImage(pixels, str(scratch / "scratch.dcm"), useCompression=True, compressor=codec)
    compressed = pydicom.dcmread(scratch / "scratch.dcm")
    (scratch / "scratch.dcm").unlink()
    assert compressed.file_meta.TransferSyntaxUID.is_compressed
    image.file_meta.TransferSyntaxUID = compressed.file_meta.TransferSyntaxUID
    image["PixelData"] = compressed["PixelData"]
    return image


def truncate(path, keep):
    path.write_bytes(path.read_bytes()[:keep])
