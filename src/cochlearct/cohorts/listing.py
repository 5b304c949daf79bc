"""The scans of a cohort, from a folder or from a case list."""

from __future__ import annotations

import os
from pathlib import Path

from cochlearct.cohorts import names
from cochlearct.cohorts.discovery import discover
from cochlearct.cohorts.job import Options
from cochlearct.cohorts.sources import Source
from cochlearct.electrodes.catalogue import load_catalogue
from cochlearct.errors import Refusal
from cochlearct.progress import Progress
from cochlearct.reading.cases import Case, read_cases
from cochlearct.reading.points import read_points
from cochlearct.report.label import checked_label
from cochlearct.writing import names as result_names

_CASE_LISTS = (".csv", ".tsv", ".txt")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


def list_sources(source: Path, output: Path, options: Options, progress: Progress) -> list[Source]:
    if not os.access(source, os.R_OK):
        raise Refusal("The folder or case list cannot be opened; check its path and permissions.")
    if source.is_file() and source.suffix.lower() in _WORKBOOKS:
        raise Refusal("The case list is a workbook; save it from the spreadsheet as CSV UTF-8.")
    if source.is_file() and source.suffix.lower() in _CASE_LISTS:
        return [Source.at(case.post_ct, case=case) for case in _cases(source, output, options)]
    sources = discover(source.parent if source.name.upper() == "DICOMDIR" else source, output, progress)
    if not sources:
        raise Refusal("No scan was found; give a folder of DICOM, zips or volume files, or a case list ending in .csv.")
    return sources


def _cases(source: Path, output: Path, options: Options) -> list[Case]:
    catalogue, results = load_catalogue(options.files.get("catalogue")), (output / names.BY_SCAN).resolve()

    def check(case: Case) -> None:
        try:
            for array in case.arrays.values():
                catalogue.find(array)
        except Refusal:  # which quotes the cell
            raise Refusal(f"the array is none of {', '.join(each.name for each in catalogue.arrays)}") from None
        checked_label(case.label or "")
        for points in case.points.values():
            read_points(points)
        for file in (case.post_ct, case.pre_ct, *case.points.values()):
            if file and file.name in result_names.ALL and results in file.resolve().parents:
                raise Refusal("it gives a result that this batch would replace, so save that under another name")

    return read_cases(source, check=check)
