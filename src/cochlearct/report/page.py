"""The report as one HTML page, with nothing outside it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from cochlearct import DATA, __version__
from cochlearct.anatomy.result import INFERRED, SOURCES
from cochlearct.electrodes import result, wording
from cochlearct.electrodes.predicting import DEPTH_ERROR_MM
from cochlearct.report.content import ReportedEar
from cochlearct.report.label import checked_label


def render_report(
    ears: Sequence[ReportedEar],
    *,
    label: str = "",
    models: Mapping[str, str | None] | None = None,
    notes: Sequence[str] = (),
) -> str:
    """`label` heads every printed page, with the side. `models` are names by stage, as in result.json."""
    environment = Environment(
        loader=FileSystemLoader(DATA),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"number": _number, "signed": _signed, "hz": _hz}
    environment.globals |= {"result": result, "wording": wording, "INFERRED": INFERRED, "SOURCES": SOURCES}
    ordered = sorted(ears, key=lambda ear: (ear.electrodes is None, ear.side != "right"))
    return environment.get_template("report.html.jinja").render(
        ears=ordered,
        figures={ear.side: _figures(ear) for ear in ordered},
        label=checked_label(label),
        models=models or {},
        notes=notes,
        version=__version__,
        depth_error_mm=DEPTH_ERROR_MM,
    )


def _figures(ear: ReportedEar) -> dict[str, str]:
    from cochlearct.report import charts, pictures
    from cochlearct.report.drawing import as_address, styled

    figures, electrodes = {}, ear.electrodes
    with styled():
        if ear.scan:
            figures["slices"] = pictures.before_and_after(ear, ear.scan)
        if electrodes and electrodes.contacts:
            figures["view"] = pictures.cochlear_view(ear, ear.scan, electrodes.contacts)
        if electrodes and electrodes.curves and electrodes.curves.own_turn.any():
            figures["channels"] = charts.place_and_channel(electrodes.contacts)
            figures["curves"] = charts.distance_against_frequency(electrodes.contacts, electrodes.curves)
        return {name: as_address(figure) for name, figure in figures.items()}


def _number(value: float | None, decimals: int = 0) -> str:
    return "–" if value is None else f"{round(value, decimals) + 0.0:.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def _signed(value: float | None) -> str:
    return "+" * (value is not None and round(value, 1) > 0) + _number(value, 1)


def _hz(value: float | None) -> str:
    """A place frequency is not known to more than three digits."""
    return _number(value and float(f"{value:.3g}"))
