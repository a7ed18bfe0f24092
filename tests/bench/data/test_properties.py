import csv
import io
import tempfile
import unicodedata
from pathlib import Path
from typing import get_args

from hypothesis import given
from hypothesis import strategies as st

from bench.data.datasets import load_dataset
from bench.data.discovery import pairing_key
from bench.data.labels import read_identities
from bench.data.output_pairing import pair
from bench.results.samples_csv import read_samples, samples_csv
from bench.results.schema import Metric, Sample, Status

words = st.from_regex(r"[a-cé漢0-9]([a-cé漢 0-9=,;]{0,4}[a-c0-9])?", fullmatch=True)
stems = st.lists(
    st.lists(words, min_size=1, max_size=2).map("/".join), min_size=1, max_size=5, unique=True
)
extensions = st.sampled_from([".jpg", ".JPG", ".png", ".heic", ".Tiff"])
numbers = st.floats(allow_nan=False, allow_infinity=False)
lines = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\n\0"), min_size=1)


def spelt(data, stem):
    form, change = (
        data.draw(st.sampled_from(["NFC", "NFD"])),
        data.draw(st.sampled_from([str, str.upper])),
    )
    return unicodedata.normalize(form, change(stem))


@given(stems, st.sampled_from(["", "_anonymized", "-out", ".fake"]), st.data())
def test_each_output_pairs_with_its_own_original(names, suffix, data):
    with tempfile.TemporaryDirectory() as scratch:
        kept = {name for name in names[1:] if data.draw(st.booleans())} | {names[0]}
        for side, chosen, ending in (("in", names, ""), ("out", sorted(kept), suffix)):
            for name in chosen:
                path = Path(scratch, side, spelt(data, name) + ending + data.draw(extensions))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(name)
        dataset = load_dataset(Path(scratch, "in"), None, None)
        found = pair(dataset, Path(scratch, "out"))
        pairs = [(i.path, found.outputs[i.file]) for i in dataset.items if i.file in found.outputs]
        assert sorted((a.read_text(), b.read_text()) for a, b in pairs) == [
            (n, n) for n in sorted(kept)
        ]
        assert not found.strays


@given(
    stems,
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.data(),
)
def test_labels_read_the_same_however_they_are_saved(
    names, delimiter, encoding, end, quoting, data
):
    people = {
        name: data.draw(st.sampled_from(["7", "007", "7.0", 'A "B", C', "é;"])) for name in names
    }
    text, order = io.StringIO(), data.draw(st.sampled_from([1, -1]))
    writer = csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=quoting)
    writer.writerows([["Our labels"], []] * data.draw(st.booleans()))
    writer.writerow([spelt(data, "file"), "note", spelt(data, "identity")][::order])
    for name, person in people.items():
        file = spelt(data, name).replace("/", data.draw(st.sampled_from("/\\"))) + data.draw(
            extensions
        )
        writer.writerows([[file, "", person][::order], *[["", "", ""]] * data.draw(st.booleans())])
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "labels.csv")).write_bytes(text.getvalue().encode(encoding))
        assert read_identities(path) == {pairing_key(name): who for name, who in people.items()}


@given(
    st.lists(
        st.builds(
            Sample,
            file=lines.filter(lambda name: not name.startswith("./")),
            status=st.sampled_from(get_args(Status)),
            reason=st.none() | lines,
            person=st.none() | st.integers(0, 10**6),
            unchanged=st.booleans(),
            figures=st.dictionaries(st.sampled_from(["sid", "rank1.dlib", "ssim"]), numbers),
            warnings=st.lists(lines, max_size=2),
        )
    )
)
def test_rows_come_back_as_they_were_and_hold_no_formula(samples):
    text = samples_csv(samples, ["sid"])
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "samples.csv")).write_bytes(text.encode())
        assert read_samples(path) == samples
    for row in csv.DictReader(io.StringIO(text, newline="")):
        assert not any(row[key].startswith(tuple("=+-@")) for key in ("file", "reason", "warnings"))


@given(
    st.builds(
        Metric, value=st.none() | numbers, low=st.none() | numbers, high=numbers, reason=lines
    )
)
def test_a_figure_comes_back_from_json_to_the_last_digit(metric):
    assert Metric.model_validate_json(metric.model_dump_json()) == metric
