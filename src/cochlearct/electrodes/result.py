"""What is known of one ear's array. Whatever could not be measured is None."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from cochlearct.electrodes.devices import ElectrodeArray, Maker

FINDINGS = {
    "tip_fold_over": "Tip fold-over",
    "extracochlear_contacts": "Contacts outside the cochlea",
    "translocation": "Translocation",
    "scala_vestibuli_insertion": "Scala vestibuli insertion",
    "misplaced_array": "Array missed the cochlea",
}
PRESENT, ABSENT, NOT_ASSESSED = "present", "absent", "not assessed"
TYMPANI, VESTIBULI, UNCERTAIN, OUTSIDE = "tympani", "vestibuli", "uncertain", "outside"
HEURISTIC = "A heuristic of this software, not validated on patients: a prompt for the audiologist's own tests."

Band = tuple[float, float]
"""A channel's lower and upper edge in Hz."""


@dataclass(frozen=True)
class Finding:
    status: str
    """`PRESENT`, `ABSENT` or `NOT_ASSESSED`."""
    reason: str
    contacts: tuple[int, ...] = ()
    """The contacts concerned, as indices from the tip."""


@dataclass(frozen=True, eq=False)
class Contact:
    label: str
    """The maker's number, as `E12`; where that is withheld, the place from the tip, as `#1`."""
    number: int | None
    """The E-number."""
    position: np.ndarray
    disabled: bool = False
    """Switched off in the patient's map."""
    edited: bool = False
    folded: bool = False
    scala: str | None = None
    """`TYMPANI`, `VESTIBULI`, `UNCERTAIN` between the two, or `OUTSIDE` the cochlea."""
    angle_deg: float | None = None
    """From the round window."""
    angle_error_deg: float | None = None
    depth_mm: float | None = None
    """Along the array from where it enters the cochlea; negative before that."""
    modiolar_distance_mm: float | None = None
    """From the contact's centre to the duct's inner wall."""
    frequency_hz: float | None = None
    """The place frequency by the spiral-ganglion map."""
    organ_of_corti_hz: float | None = None
    error_semitones: float | None = None
    """`angle_error_deg` on the spiral-ganglion map, and so the uncertainty of each mismatch."""
    default_hz: float | None = None
    """The centre of its channel in the default table, with all contacts on."""
    mismatch_semitones: float | None = None
    """How far `frequency_hz` lies above `default_hz`."""
    current_band: Band | None = None
    """From the patient's table; without one, the default table shared among the contacts that are on."""
    current_mismatch_semitones: float | None = None
    place_band: Band | None = None
    """From the place-based table, which covers the contacts that are on and inside the cochlea."""
    place_mismatch_semitones: float | None = None
    switch_off: str | None = None
    """Why to consider switching it off: see `HEURISTIC`."""

    @property
    def marks(self) -> list[str]:
        return [name for name in ("folded", "disabled", "edited") if getattr(self, name)]


@dataclass(frozen=True, eq=False)
class Identity:
    """Which array the contacts belong to."""

    named: ElectrodeArray | None = None
    """What the user said."""
    contradiction: str | None = None
    """How the contacts speak against that."""
    fitting: tuple[ElectrodeArray, ...] = ()
    """The arrays whose count and pitch fit, best first."""
    array: ElectrodeArray | None = None
    """The named one unless it is contradicted; with none named, the only one that fits."""
    maker: Maker | None = None
    """None where E-numbers are withheld."""
    withheld: str | None = None
    """Why they are."""
    pitch_mm: float | None = None


@dataclass(frozen=True, eq=False)
class Curves:
    """Distance against frequency (Noble et al. 2013)."""

    frequency_hz: np.ndarray
    """Of sites along the spiral ganglion, rising."""
    distance_mm: np.ndarray
    """From each contact to each site, shaped (contacts, sites)."""
    own_turn: np.ndarray
    """In the same shape: whether the site lies in the contact's own turn, rather than behind bone in another."""


@dataclass(frozen=True, eq=False)
class Electrodes:
    side: str
    findings: dict[str, Finding]
    """All of `FINDINGS`, in that order."""
    contacts: tuple[Contact, ...] = ()
    """Tip first; none if withheld."""
    withheld: str | None = None
    identity: Identity = field(default_factory=Identity)
    insertion_angle_deg: float | None = None
    """The angular insertion depth: the largest angle of any contact."""
    insertion_depth_mm: float | None = None
    """Of the tip contact."""
    wrapping_factor: float | None = None
    entry: np.ndarray | None = None
    """Where the array enters the cochlea."""
    entry_kind: str | None = None
    """`round_window` or `cochleostomy`, as the array's course suggests; `assumed_round_window` if it does not."""
    curves: Curves | None = None
    advice_withheld: str | None = None
    """Why there is no place-based table and no advice on switching off."""
    has_table: bool = False
    """Whether `current_band` comes from the patient's own table."""
    edits: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    count_sure: bool = True
    error_mm: float = 0.0
    model: str | None = None
    """What found the contacts."""

    @property
    def positions(self) -> np.ndarray:
        return np.array([contact.position for contact in self.contacts], float).reshape(-1, 3)

    def having(self, status: str) -> list[str]:
        """The names of the findings with that status."""
        return [name for name, finding in self.findings.items() if finding.status == status]


@dataclass(frozen=True)
class Prediction:
    """An array fully inserted through the round window of an ear that has no implant yet."""

    array: ElectrodeArray
    angle_deg: float
    angle_error_deg: float
    coverage: float
    """The share of the duct's length, along the organ of Corti, that lies basal of the tip contact."""
    frequency_hz: float | None
    """At the tip contact, by the spiral-ganglion map."""
    organ_of_corti_hz: float | None


def known(value: ArrayLike) -> float | None:
    """A number as results hold it: None in place of NaN."""
    number = float(np.asarray(value))
    return number if np.isfinite(number) else None
