import pytest

from cochlearct import Refusal
from cochlearct.reading.frequency_table import parse_numbers, parse_table, read_table

TABLE = {22: (187.5, 1063), 21: (1063, 7938)}


@pytest.mark.parametrize(
    "text",
    [
        "contact,low,high\n22,187.5,1063\n21,1063,7938\n",
        "22,187.5,1063\n21,1063,7938\n20,,",
        "\ufeffChannel;Electrode;Lower Frequency (Hz);Upper Frequency (Hz);Gain\r\n\r\n1; e22 ;187,5;1.063;0\r\n"
        "2;E 21;1 063 Hz;7938,0;0\r\n3;E20;OFF;\r\n;;;\r\n",
        'UF\tLF\tEl\n"1,063"\t187.5\t22\n7938\t1063\t21.0\n',
    ],
)
def test_a_table_as_people_save_it_gives_the_same_bands(tmp_path, text):
    (tmp_path / "map.csv").write_bytes(text.encode())
    assert read_table(tmp_path / "map.csv") == TABLE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("contact,low,high", "no band"),
        ("channel,low,high\n1,100,200", "headed contact"),
        ("1,22,188,313", "no headings"),
        ("1,100,200\n1,200,300", "Row 2 .* repeats"),
        ("1,100,200\ntotal,100,200", "Row 2 .* names no"),
        ("1,100,", "not a number"),
        ("1,nan,200", "from nan"),
        ("1,300,200", "low, then high"),
        ("1,0.188,0.313", "in Hz"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(text, cause):
    with pytest.raises(Refusal, match=cause):
        parse_table(text)


def test_a_missing_or_huge_file_is_refused_without_its_name(tmp_path):
    (tmp_path / "Quixote.csv").write_bytes(b"1,100,200\n" * 20_000)
    for name, cause in (("Quixote.csv", "too large"), ("Quixote.txt", "cannot be opened")):
        with pytest.raises(Refusal, match=cause) as refusal:
            read_table(tmp_path / name)
        assert "Quixote" not in str(refusal.value)


def test_disabled_contacts_are_read_as_people_type_them():
    assert parse_numbers(" e1; E 2, E12 – E10 7,") == (1, 2, 7, 10, 11, 12)
    assert parse_numbers("") == parse_numbers("None") == ()
    for text in ("0", "1-999", "tip", "#1", "1.5"):
        with pytest.raises(Refusal, match="not a contact"):
            parse_numbers(text)
