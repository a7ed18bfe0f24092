"""However a labels file was typed or saved, it names the same people, or says why it can't."""

import shutil
from pathlib import Path

import pytest

import bench
from bench.data.datasets import load_dataset


def labelled(photos, *cells, header="file,identity", **options):
    rows = [f"{name}.png,{cell}" for name, cell in zip("abc", cells, strict=True)]
    Path("labels.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return load_dataset(photos, Path("labels.csv"), None, **options)


def people(dataset):
    return [item.identity for item in dataset.items]


@pytest.mark.parametrize(
    "cell",
    [
        "NA", "#N/A", "n/a", "N.A.", "nan", "NaN", "<NA>", "None", "NULL", "\\N", "-", "\u2014",
        "?", ".", "Unknown", "(blank)", "#REF!", "#NAME?", "#DIV/0!", "#NV", "-1", "-1.0",
    ],
)  # fmt: skip
def test_a_placeholder_is_nobody(photos, cell):
    dataset = labelled(photos, cell, "ada", cell)
    assert people(dataset) == [None, "ada", None]
    assert [n for text, n in dataset.warnings.items() if "placeholder" in text] == [2]


@pytest.mark.parametrize("cell", ["Na", "Nan", "0", "-10", "#12", "Nana", "1e5"])
def test_a_name_that_resembles_a_placeholder_is_somebody(photos, cell):
    dataset = labelled(photos, cell, "ada", cell)
    assert (people(dataset), dataset.warnings) == ([cell, "ada", cell], {})


@pytest.mark.parametrize(
    "cell",
    [
        "ada o'hara", "ADA O'HARA", "Ada\u00a0O'Hara", "Ada  O'Hara", "Ada O'Hara\u200b",
        "\ufeffAda O'Hara", "Ada O\u2019Hara", "\uff21da O'Hara",
    ],
)  # fmt: skip
def test_spellings_of_one_name_are_one_person_and_one_group(photos, cell):
    dataset = labelled(photos, "Ada O'Hara", "Bo", cell, group_by="identity")
    assert people(dataset) == [i.group for i in dataset.items] == ["Ada O'Hara", "Bo", "Ada O'Hara"]


@pytest.mark.parametrize(
    "pair", [("007", "7"), ("7", "7.0"), ("1 204", "1204"), ("Zoë", "Zoe"), ("Jo_Li", "Jo Li")]
)
def test_values_that_may_be_one_person_are_kept_apart_with_a_warning(photos, pair):
    dataset = labelled(photos, *pair, "ada")
    assert people(dataset) == [*pair, "ada"]
    assert [n for text, n in dataset.warnings.items() if "kept apart" in text] == [2]


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("file,person", "121", "If `person` is it"),
        ("file,Subject ID", "121", "If `subject id` is it"),
        ("file,identiy", "121", "If `identiy` is it"),
        ("file,identity", ["", "", ""], "gives no image an identity"),
        ("file,identity", ["1.23457E+15"] * 3, "line 2: .* rounded"),
        ("file,identity", ['"Ada', 'Bo"', "Cy"], "runs over lines"),
    ],
)
def test_labels_that_would_be_ignored_or_misread_are_refused(photos, header, cells, message):
    (photos / "labels.csv").write_text("file,identity\na.png,1\nb.png,2\nc.png,3")
    with pytest.raises(bench.UsageError, match=message):
        labelled(photos, *cells, header=header)


@pytest.mark.parametrize("line", ["{} {}", "{},{}", '"{}";"{}"', "{}\t{}\t"])
def test_celebas_list_reads_the_same_from_a_spreadsheet(photos, line):
    shutil.copytree(photos, "celeba/img_align_celeba")
    rows = [line.format(f"{name}.jpg", who) for name, who in zip("abc", "595", strict=True)]
    Path("celeba/identity_CelebA.txt").write_text("\r\n".join(rows))
    assert people(load_dataset(Path("celeba"), None, None)) == ["5", "9", "5"]
