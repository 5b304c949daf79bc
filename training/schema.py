"""What a recipe may hold. The trainers read the plain tables once these have checked them."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from cochlearct.landmarks import LANDMARKS

Count = Annotated[int, Field(gt=0)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Momentum = Annotated[float, Field(ge=0, lt=1)]
Widths = Annotated[list[Count], Field(min_length=2)]


def _landmark(name: str) -> str:
    if name not in LANDMARKS:
        raise ValueError(f"should be one of {', '.join(LANDMARKS)}")
    return name


def _folder_name(name: str) -> str:
    if not (name[:1].isalnum() and all(letter.isalnum() or letter in "-_. " for letter in name)):
        raise ValueError("should be letters, digits, spaces, dots and dashes")
    return name


def _rows(length: int) -> Any:
    return Annotated[list[Annotated[list[Count], Field(min_length=length, max_length=length)]], Field(min_length=1)]


def _loss_weights(*names: str) -> Any:
    return Annotated[dict[Literal[names], Weight], Field(min_length=len(names))]  # type: ignore[valid-type]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


class Phase(Table):
    seed: Whole
    rate: Positive
    decay: Share | None = None
    warm_up: Whole | None = None
    checkpoint_steps: Count | None = None


class UNet(Table):
    widths: Widths


class PassNetwork(UNet):
    ears: Literal[1, 2]
    spacing_mm: Positive
    hidden: Count | None = None


class Lean(Phase):
    steps: Count
    weight_decay: Weight


class Pass(Lean):
    network: PassNetwork | None = None
    batch: Count
    sigma_mm: Positive
    loss_weights: _loss_weights("heat", "votes_mm", "content")  # type: ignore[valid-type]


class Generator(Lean):
    network: UNet | None = None
    crops: _rows(2)  # type: ignore[valid-type]
    spread_voxels: Weight
    muon_rate: Positive | None = None
    box_voxels: Count
    duct_weight: Weight
    repainted: Share
    repainted_from: Share
    discriminator: UNet
    discriminator_rate: Positive
    adversarial_from: Share
    loss_weights: _loss_weights("l1", "ssim", "adversarial")  # type: ignore[valid-type]
    refinement: Generator | None = None

    @model_validator(mode="before")
    @classmethod
    def _refinement_inherits(cls, table: Any) -> Any:
        if isinstance(table, dict) and isinstance(table.get("refinement"), dict):
            first = {name: value for name, value in table.items() if name != "refinement"}
            return table | {"refinement": first | table["refinement"]}
        return table

    @model_validator(mode="after")
    def _crops_fit_the_pairs(self) -> Self:
        if any(size % 8 or size > 56 for size, _count in self.crops):
            raise ValueError("needs crops whose size is a multiple of 8, up to 56")
        return self


class Detector(Lean):
    network: UNet | None = None
    repainted: Share
    crop: Annotated[int, Field(gt=0, le=56, multiple_of=8)]
    batch: Count
    loss_weights: _loss_weights("cells", "ear")  # type: ignore[valid-type]


class Paper(Phase):
    epochs: Count
    epoch_steps: Count
    batch: Count
    momentum: Momentum


class SliceNetwork(Table):
    width: Count
    spacing_mm: Positive
    size: Annotated[int, Field(ge=16, multiple_of=8)]


class HeatNetwork(SliceNetwork):
    landmarks: Annotated[list[Annotated[str, AfterValidator(_landmark)]], Field(min_length=1)] | None = None
    classifies: bool


class Slices(Paper):
    network: SliceNetwork | None = None
    optimiser: Literal["sgd", "adam"]
    mirror: bool


class HeatMaps(Slices):
    network: HeatNetwork | None = None
    sigma_voxels: Positive
    delta: Positive | None = None
    content_weight: Positive | None = None
    shape_constraint: bool

    @model_validator(mode="after")
    def _constrains_one_landmark(self) -> Self:
        network = self.network
        if self.shape_constraint and network and (network.classifies or len(network.landmarks or LANDMARKS) > 1):
            raise ValueError("can have a shape_constraint only with one landmark and no classification branch")
        return self


class ResNet(Table):
    width: Count
    dimensions: Literal[2, 3]
    upsampling: Count
    size: Annotated[int, Field(ge=24, le=96, multiple_of=4)]
    kernel: Literal[3, 5, 7]


class PatchGan(Table):
    width: Count


class Cgan(Paper):
    network: ResNet | None = None
    discriminator: PatchGan
    alpha: Weight
    box_voxels: Count | None = None
    crop: Annotated[int, Field(ge=24, multiple_of=4)] | None = None
    validation_epochs: Count
    validation_pairs: Whole

    @model_validator(mode="after")
    def _fits_the_patch(self) -> Self:
        if self.network and max(self.box_voxels or 0, self.crop or 0) > self.network.size:
            raise ValueError("needs box_voxels and crop to be at most network.size")
        return self


class Tracer(Phase):
    """The contact finder's networks check their own arguments."""

    network: dict[str, Any]
    steps: Count
    muon_rate: Positive
    crops: _rows(4)  # type: ignore[valid-type]
    loss_weights: dict[str, Weight]


class Reader(Phase):
    network: dict[str, Any]
    steps: Count
    muon_rate: Positive
    batch: Count
    loss_weights: dict[str, Weight]


class Pool(Table):
    count: Count
    seed: Whole


class PatchPool(Pool):
    size: Annotated[int, Field(ge=0, multiple_of=8)] | None = None
    """In voxels; without it, or at 0, the shipped generator's pairs of 56."""


class ImplantPool(Table):
    ears: Count
    seed: Whole


class Recipe(Table):
    name: Annotated[str, AfterValidator(_folder_name)]
    kind: str
    method: str | None = None
    data: list[str] | None = None


class Tunable(Recipe):
    start: str | None = None
    real_share: Share | None = None


class LeanLocator(Tunable):
    pool: Pool
    survey: Pass | None = None
    close_up: Pass | None = None

    @model_validator(mode="after")
    def _counts_its_ears(self) -> Self:
        if any(each and each.network and each.network.ears != n for each, n in ((self.survey, 2), (self.close_up, 1))):
            raise ValueError("needs ears = 2 in the survey and 1 in the close-up")
        return self


class LeanRestorer(Tunable):
    pool: Pool
    generator: Generator | None = None
    detector: Detector | None = None


class HeatMapLocator(Tunable):
    locator: HeatMaps


class SliceLocator(Tunable):
    locator: Slices


class CganRestorer(Tunable):
    pool: PatchPool
    generator: Cgan

    @model_validator(mode="after")
    def _pairs_hold_the_patch(self) -> Self:
        if self.generator.network and self.generator.network.size > (self.pool.size or 56):
            raise ValueError("needs pool.size to be at least generator.network.size")
        return self


class Contacts(Recipe):
    pool: ImplantPool
    tracer: Tracer
    reader: Reader
