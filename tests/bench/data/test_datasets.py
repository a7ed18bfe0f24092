import shutil
from pathlib import Path

import pytest

import bench
from facemodels.imaging.images import load_image


def files(run):
    return [sample.file for sample in run.samples]


def people(run):
    return [sample.person for sample in run.samples]


def test_celeba_hq_gives_its_photos_and_not_its_masks(data):
    run = bench.run("none", data / "celeba-hq", limit=2)
    assert (run.dataset.name, run.dataset.identities) == ("celeba-hq", 2)
    assert files(run) == ["25.jpg", "201.jpg"]


def test_celeba_gives_its_identities(data):
    run = bench.run("none", data / "celeba", limit=3)
    assert None not in people(run)
    assert "/" not in files(run)[0]


def test_lfw_takes_identities_from_its_folders(data):
    run = bench.run("none", data / "lfw", limit=8, only="detect")
    names = [file.split("/")[0] for file in files(run)]
    assert run.dataset.identities == len(set(names)) < 8
    assert (run.folder / "images" / files(run)[0]).with_suffix(".png").is_file()


def test_ffhq_gives_its_photos_and_not_its_thumbnails(photos):
    for folder in ("images1024x1024", "thumbnails128x128"):
        shutil.copytree(photos, f"ffhq/{folder}/00000")
    assert files(bench.run("none", "ffhq")) == [f"00000/{name}.png" for name in "abc"]


def test_celebamask_hq_takes_identities_through_its_mapping(photos):
    shutil.copytree(photos, "hq/CelebA-HQ-img")
    mapping = "idx orig_idx orig_file\na 0 1.jpg\nb 1 2.jpg\nc 2 3.jpg\n"
    Path("hq/CelebA-HQ-to-CelebA-mapping.txt").write_text(mapping)
    Path("hq/identity_CelebA.txt").write_text("1.jpg 5\n2.jpg 9\n3.jpg 5\n")
    assert people(bench.run("none", "hq")) == [0, 1, 0]


def test_photos_beside_a_datasets_own_folder_are_named(photos, caplog):
    shutil.copytree(photos, photos / "lfw")
    assert bench.run("none", photos).counts.total == 3
    assert "and not: a.png, b.png, c.png" in caplog.text


def test_labels_without_identities_leave_the_datasets_own(data):
    Path("labels.csv").write_text("file,split\n25.jpg,test")
    assert (
        bench.run("none", data / "celeba-hq", labels="labels.csv", limit=2).dataset.identities == 2
    )


@pytest.mark.parametrize("folder", ["img_align_celeba", "img_align_celeba/img_align_celeba"])
def test_celeba_keeps_its_identities_beside_a_table_without_any(photos, folder):
    shutil.copytree(photos, f"celeba/{folder}")
    Path("celeba/identity_CelebA.txt").write_text("a.jpg 5\nb.jpg 9\nc.jpg 5\n")
    Path("celeba/labels.csv").write_text("file,site\na.png,north\nb.png,south\nc.png,south")
    run = bench.run("none", "celeba", group_by="site")
    assert (people(run), list(run.groups.groups)) == ([0, 1, 0], ["north", "south"])


def test_a_suffix_is_found_where_one_name_begins_another(photos):
    (photos / "b.png").rename(photos / "a_2.png")
    Path("outputs").mkdir()
    for path in photos.iterdir():
        shutil.copy(path, f"outputs/{path.stem}_anonymized.png")
    assert bench.score(photos, "outputs").counts.unchanged == 3


def test_clutter_is_passed_over(photos):
    for name in (".DS_Store", "._a.png", "Thumbs.db", "notes.txt"):
        (photos / name).write_bytes(b"clutter")
    (photos / "loop").symlink_to(photos)
    assert files(bench.run("none", photos)) == ["a.png", "b.png", "c.png"]


def test_two_sources_with_one_output_name_are_refused(photos):
    shutil.copy(photos / "b.png", photos / "a.jpg")
    with pytest.raises(bench.UsageError, match=r"a\.jpg and a\.png"):
        bench.run("none", photos)


def test_outputs_pair_across_extension_size_suffix_and_unicode_form(photos, tmp_path, caplog):
    (photos / "a.png").rename(photos / "Zoe\u0308 1.png")
    (tmp_path / "outputs").mkdir()
    for source, name in [("Zoe\u0308 1", "Zo\u00eb 1"), ("b", "b"), ("c", "c"), ("c", "extra")]:
        image = load_image(photos / f"{source}.png").resize((400, 400))
        image.save(f"outputs/{name}_anonymized.JPG", quality=95)
    run = bench.score(photos, "outputs", only="sid")
    assert run.counts.scored == 3
    assert run.metrics["sid"].value < 0.05
    assert "extra_anonymized.JPG" in caplog.text


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["x.png"], "pairs with"),
        (["a_2.png"], "pairs with"),
        (["a.png", "a_anon.png"], "named both"),
    ],
)
def test_outputs_that_pair_with_nothing_or_in_two_ways_are_refused(photos, names, message):
    Path("outputs").mkdir()
    for name in names:
        shutil.copy(photos / "a.png", f"outputs/{name}")
    with pytest.raises(bench.UsageError, match=message):
        bench.score(photos, "outputs")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("file,identity\na.png,007\nb.png,7\nc.png,007\n", "utf-8"),
        ("file,identity\na.png,007\nb.png,7\nc.png,007\nTotal,3\n", "utf-8"),
        (
            "My labels\r\n\r\nIdentity; File\r\n007;A.PNG\r\n;\r\n7;b\r\n007;.\\c.png\r\n",
            "utf-8-sig",
        ),
        ('"file"\t"identity"\na.png\t"A, B"\nb.png\tA\nc.png\t"A, B"', "utf-16"),
    ],
)
def test_labels_as_people_save_them(photos, text, encoding):
    Path("labels.csv").write_bytes(text.encode(encoding))
    assert people(bench.run("none", photos, labels="labels.csv")) == [0, 1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,identity\na.png,1", "no column named `file`"),
        ("file,identity\nx.png,1", "names none of the images"),
        ("file,identity\na.png,1\na.png,2", "line 3: a.png has a second identity"),
        ("file,identity\na.png,Doe, Jo", "line 2: more cells"),
    ],
)
def test_unusable_labels_are_refused(photos, text, message):
    Path("labels.csv").write_text(text)
    with pytest.raises(bench.UsageError, match=message):
        bench.run("none", photos, labels="labels.csv")
