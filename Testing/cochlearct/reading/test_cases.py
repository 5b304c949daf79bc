import pytest

from cochlearct import Refusal
from cochlearct.reading.cases import MAX_BYTES, read_cases

CLEAN = """subject,post_ct,pre_ct,side,left_array,right_array,right_landmarks,series,split,case
Müller,scans/a b.nrrd,scans/pre.nrrd,right,,FLEX28,scans/a.mrk.json,3.2,train,"one, two"
Quixote,scans/b.nrrd,,both,CI532,FLEX24,,3,check,
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "scans").mkdir()
    for name in ("a b.nrrd", "b.nrrd", "c.nrrd", "pre.nrrd", "a.mrk.json"):
        (tmp_path / "scans" / name).touch()

    def read(text, encoding="utf-8", **options):
        (tmp_path / "cases.csv").write_bytes(text.encode(encoding))
        return read_cases(tmp_path / "cases.csv", **options)

    return read


def test_paths_are_relative_to_the_list_and_each_ear_has_its_array(read, tmp_path):
    first, second = read(CLEAN)
    assert (first.row, first.subject, first.sides, first.label) == (2, "Müller", ("right",), "one, two")
    assert (first.post_ct, first.pre_ct) == (tmp_path / "scans" / "a b.nrrd", tmp_path / "scans" / "pre.nrrd")
    assert (first.landmarks, first.series) == ({"right": tmp_path / "scans" / "a.mrk.json"}, "3.2")
    assert (second.pre_ct, second.arrays, second.split) == (None, {"left": "CI532", "right": "FLEX24"}, "check")
    assert "Müller" not in repr(first)


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_list_as_a_spreadsheet_saves_it_reads_the_same(read, separator):
    saved = (
        '\ufeff"Subject"| Post-CT |PRE CT|Side|Left array|Array (right)|Right markups|Series|Split|Case|Notes||\r\n'
        'Müller |scans\\a b.nrrd| "scans/pre.nrrd"|R||FLEX28|scans/a.mrk.json|3,2|Train|one, two|"a\r\nb"||\r\n'
        "Quixote|./scans/b.nrrd||Left + Right|CI532|FLEX24||3.0|TEST\r\n||||\r\n\r\n"
    )
    assert read(saved.replace("|", separator)) == read(CLEAN)


def test_a_row_for_each_ear_of_one_scan_makes_one_case(read):
    (case,) = read("subject,scan,side,array\nA,scans/b.nrrd,left,CI532\na,scans/b.nrrd,right,FLEX24\n")
    assert (case.sides, case.arrays) == (("left", "right"), {"left": "CI532", "right": "FLEX24"})


def test_every_bad_row_is_named_by_its_number_and_no_cell_is_quoted(read):
    def check(case):
        if "Quixote" in case.arrays.values():
            raise Refusal("the array is unknown.")

    rows = [
        "subject,post_ct,side,array,split,right_array",
        "Quixote,scans/b.nrrd,left,,train",
        "",
        "Quixote,scans/Quixote.nrrd",
        ",scans/c.nrrd",
        "Quixote,scans/c.nrrd,Quixote",
        "QUIXOTE,scans/c.nrrd,,,check",
        "Panza,scans/b.nrrd,left",
        "Panza,scans/c.nrrd,,FLEX28",
        "Panza,scans/c.nrrd,left,,,FLEX28",
        "Panza,scans/c.nrrd,left,Quixote",
        "Panza,Sancho,scans/c.nrrd,left,,,FLEX28",
        "Panza,gone.nrrd",
        'Panza,"scans/c.nrrd\nPanza,scans/c.nrrd',
    ]
    with pytest.raises(Refusal) as caught:
        read("\n".join(rows), check=check)
    for expected in (
        "rows 4, 13 (post_ct does not exist)",
        "row 5 (subject is empty)",
        "row 6 (side is not",
        "row 7 (row 2 puts the same subject in another split)",
        "row 8 (row 2 lists the same scan)",
        "row 9 (it does not say which ear",
        "row 10 (it gives an array for an ear",
        "row 11 (the array is unknown)",
        "row 12 (it has more cells",
        "row 14 (a cell runs over",
    ):
        assert expected in str(caught.value)
    assert "quixote" not in str(caught.value).lower()


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (CLEAN, "cp1252", "not UTF-8"),
        (CLEAN, "utf-16", "not UTF-8"),
        ("\n,,\n", "utf-8", "empty"),
        ("subject,post_ct\n", "utf-8", "no cases"),
        ("Quixote,scans/b.nrrd\n", "utf-8", "no subject or post_ct column"),
        ("subject,post_ct,scan\n", "utf-8", "two post_ct columns"),
        ("subject,post_ct,pre_cct\n", "utf-8", "Column 3 of the case list is nearly pre_ct"),
        (None, "utf-8", "over 20 MB"),
    ],
)
def test_a_file_that_is_no_case_list_is_refused(read, text, encoding, cause):
    with pytest.raises(Refusal, match=cause):
        read(text or " " * (MAX_BYTES + 1), encoding)
