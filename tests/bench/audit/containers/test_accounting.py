import shutil
import subprocess
import zlib

import pytest
from PIL import Image, PngImagePlugin

from bench.audit.containers import bitstreams, flv, icc, jpeg, ledger, mpeg, palette, values
from bench.audit.containers.accounting import account
from tests.media_files import (
    PICTURE,
    SECRET,
    SRGB,
    STILLS,
    box,
    clip,
    jpeg_sampled_4x2,
    patched,
    png_chunk,
    saved,
    tiff,
    with_chunk,
    with_riff_chunk,
    with_segment,
)

XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-'
    b'syntax-ns#"><rdf:Description xmlns:t="http://ns.adobe.com/tiff/1.0/" %s/></rdf:RDF>%s'
    b"</x:xmpmeta>"
)
SPARE, OUTSIDE = ledger.SPARE_PICTURE_DATA, ledger.OUTSIDE_THE_FRAME
TURNED = [PICTURE.rotate(9), PICTURE.rotate(18)]
FREE = "data in space that is marked as free"


def problems(found):
    return [*found.findings, *filter(None, [found.unreadable])]


def test_clean_exports_have_nothing_to_find(clean, ledger_of):
    found = {name: problems(ledger_of(name, content)) for name, content in clean.items()}
    assert len(found) > 70
    assert {name: each for name, each in found.items() if each} == {}


def test_imagemagicks_exports_have_nothing_to_find(tmp_path):
    program = shutil.which("magick") or shutil.which("convert-im6") or pytest.skip("no ImageMagick")
    PICTURE.save(tmp_path / "in.png")
    forms = {f"a.{suffix}": [] for suffix in (*STILLS, "jp2", "tga", "pcx")}
    forms |= {"b.png": ["-interlace", "PNG"], "b.bmp": ["-colors", "200"]}
    forms |= {"b.ppm": ["-compress", "none"], "b.tif": ["-depth", "16", "-compress", "lzw"]}
    for name, options in forms.items():
        subprocess.run([program, "in.png", *options, name], cwd=tmp_path, check=True)
        assert problems(account(tmp_path / name)) == [], name


def exif(tag, value):
    tags = Image.Exif()
    tags[tag] = value
    return tags.tobytes()


def png_text(key, value):
    info = PngImagePlugin.PngInfo()
    info.add_itxt(key, value, zip=True)
    return saved("png", pnginfo=info)


def lower_png():
    png = saved("png")
    return png[:8] + png_chunk(b"IHDR", png[16:20] + (50).to_bytes(4) + png[24:29]) + png[33:]


def png_with_data_after_its_stream():
    png = saved("png")
    return png[:-12] + png_chunk(b"IDAT", SECRET) + png[-12:]


def lower_tiff(**options):
    """Its height says 50 rows, and its one strip holds 101."""
    return patched(
        saved("tif", **options), b"\1\1" + (b"\3" if options else b"\4") + b"\0\1\0\0\0", 8, b"2"
    )


def longer_webp(**options):
    webp = saved("webp", **options)
    return with_riff_chunk(webp[:12], webp[12:16], webp[20:] + SECRET * 9)


def longer_item(suffix):
    """Its one coded picture runs on, and every length agrees."""
    file, extra = saved(suffix, PICTURE.resize((128, 96))), SECRET * 9
    store = file.index(b"mdat") + 4
    size = len(file) - store
    for old in (size + 8, size, size - 4):
        file = file.replace(old.to_bytes(4), (old + len(extra)).to_bytes(4))
    return file + extra


def longer_tile():
    stream, extra = saved("j2k", no_jp2=True), SECRET * 9
    size = len(stream) - 2 - stream.index(b"\xff\x90") + len(extra)
    return patched(stream, b"\xff\x90", 6, size.to_bytes(4))[:-2] + extra + b"\xff\xd9"


def blackened():
    image = PICTURE.quantize(60)
    image.putpalette([0, 0, 9] * 30 + image.getpalette()[90:])
    return image


def with_metadata(**tags):
    return lambda container, _video: container.metadata.update(tags)


def cropped_stream(kind):
    def crop(_container, video):
        video.options = {"x264-params": "crop-rect=0,0,0,48"}

    return clip(kind, "libx264", edit=crop)


def mp4_with_spare_data():
    mp4 = clip("mp4", "libx264")
    at = mp4.index(b"mdat") - 4
    size = int.from_bytes(mp4[at : at + 4])
    return mp4[:at] + box(b"mdat", mp4[at + 8 : at + size] + SECRET) + mp4[at + size :]


LEAKS = {
    "app.jpg": (lambda: with_segment(saved("jpg"), 0xE9, SECRET), "JPEG segment APP9"),
    "c2pa.jpg": (lambda: with_segment(saved("jpg"), 0xEB, b"JP" + SECRET), ledger.CREDENTIALS),
    "table.jpg": (
        lambda: with_segment(saved("jpg"), 0xDB, b"\3" + SECRET.ljust(64)),
        jpeg.UNUSED_TABLE,
    ),
    "between.jpg": (
        lambda: saved("jpg").replace(b"\xff\xdb", SECRET + b"\xff\xdb", 1),
        ledger.UNREFERENCED,
    ),
    "scan.jpg": (lambda: saved("jpg")[:-2] + SECRET + b"\xff\xd9", SPARE),
    "lower.jpg": (lambda: patched(saved("jpg"), b"\xff\xc0", 5, b"\0\x30"), SPARE),
    "software.jpg": (lambda: saved("jpg", exif=exif(305, "GIMP for Jane")), "EXIF Software"),
    "model.jpg": (lambda: saved("jpg", exif=exif(272, "Canon 0123456789")), "EXIF Model"),
    "date.jpg": (lambda: saved("jpg", exif=exif(306, "Jane's birthday")), "EXIF DateTime"),
    "private.jpg": (lambda: saved("jpg", exif=exif(65000, SECRET)), "EXIF tag 65000"),
    "slack.jpg": (lambda: saved("jpg", exif=exif(274, 1) + SECRET), ledger.UNREFERENCED),
    "tool.jpg": (lambda: saved("jpg", xmp=XMP % (b't:Make="Jane"', b"")), "XMP Make"),
    "remark.jpg": (
        lambda: saved("jpg", xmp=XMP % (b"", b"<!--Jane-->")),
        "a comment or declaration in XMP",
    ),
    "loose.jpg": (lambda: saved("jpg", xmp=XMP % (b"", b"Jane")), "XMP text"),
    "profile.jpg": (
        lambda: saved(
            "jpg",
            icc_profile=SRGB.replace("built".encode("utf-16-be"), "Janes".encode("utf-16-be")),
        ),
        icc.TEXT,
    ),
    "profile.png": (lambda: saved("png", icc_profile=SRGB + SECRET), ledger.UNREFERENCED),
    "private.png": (lambda: with_chunk(saved("png"), b"prVt", SECRET), "PNG chunk prVt"),
    "long.png": (lambda: with_chunk(saved("png"), b"gAMA", SECRET), "PNG chunk gAMA"),
    "twice.png": (
        lambda: with_chunk(saved("png", dpi=(9, 9)), b"pHYs", bytes(9)),
        "a repeated PNG chunk pHYs",
    ),
    "software.png": (lambda: png_text("Software", "C:\\Users\\jane"), "PNG text Software"),
    "date.png": (lambda: png_text("date:create", "at Jane's"), "PNG text date:create"),
    "packed.png": (
        lambda: with_chunk(
            saved("png"), b"zTXt", b"Software\0\0" + zlib.compress(b"GIMP") + SECRET
        ),
        ledger.UNREFERENCED,
    ),
    "lower.png": (lower_png, SPARE),
    "stream.png": (png_with_data_after_its_stream, SPARE),
    "frames.png": (
        lambda: saved("png", save_all=True, append_images=[PICTURE.rotate(9)]),
        ledger.FURTHER_FRAMES,
    ),
    "lower.tif": (lower_tiff, SPARE),
    "lower-lzw.tif": (lambda: lower_tiff(compression="tiff_lzw"), SPARE),
    "lower-jpeg.tif": (lambda: lower_tiff(compression="jpeg"), OUTSIDE),
    "tiles.tif": (lambda: patched(tiff(tile=(128, 128)), b"\1\1\4\0\1\0\0\0", 8, b"2"), OUTSIDE),
    "text.tif": (lambda: tiff(description="Jane", metadata=None), "EXIF ImageDescription"),
    "chunk.webp": (lambda: with_riff_chunk(saved("webp"), b"note", SECRET), "WebP chunk note"),
    "again.webp": (
        lambda: with_riff_chunk(saved("webp"), b"VP8 ", saved("webp")[20:]),
        "WebP chunk VP8",
    ),
    "longer.webp": (longer_webp, SPARE),
    "longer-lossless.webp": (lambda: longer_webp(lossless=True), SPARE),
    "application.gif": (
        lambda: saved("gif")[:-1] + b"!\xff\x0bSECRETAPP10\4Jane\0;",
        "GIF extension FF",
    ),
    "screen.gif": (lambda: patched(saved("gif"), b"GIF", 8, b"2"), OUTSIDE),
    "lower.gif": (lambda: patched(saved("gif"), b",\0\0\0\0\x96\0", 7, b"2"), SPARE),
    "lower.bmp": (lambda: patched(saved("bmp"), b"BM", 22, b"2"), ledger.AFTER_THE_END),
    "rows.bmp": (lambda: patched(saved("bmp"), b"BM", 54 + 450, b"JP"), ledger.UNREFERENCED),
    "comment.ppm": (lambda: saved("ppm").replace(b"\n", b"\n# Jane\n", 1), ledger.COMMENT),
    "comment.jp2": (lambda: saved("jp2", comment=SECRET), ledger.COMMENT),
    "note.jp2": (lambda: saved("jp2") + box(b"xml ", SECRET), "box xml"),
    "longer.j2k": (longer_tile, SPARE),
    "name.tga": (lambda: saved("tga", id_section=SECRET), ledger.COMMENT),
    "lower.tga": (
        lambda: patched(saved("tga", compression="tga_rle"), b"", 14, b"2"),
        ledger.AFTER_THE_END,
    ),
    "narrow.pcx": (lambda: patched(saved("pcx"), b"", 8, b"2"), OUTSIDE),
    "lower.qoi": (lambda: patched(saved("qoi"), b"qoif", 11, b"2"), SPARE),
    "palette.png": (lambda: saved("png", blackened()), palette.HIDDEN_BY_PALETTE),
    "palette.bmp": (lambda: saved("bmp", blackened()), palette.HIDDEN_BY_PALETTE),
    "crop.heic": (lambda: patched(saved("heic"), b"clap", 4, (80).to_bytes(4)), OUTSIDE),
    "smaller.avif": (lambda: patched(saved("avif"), b"ispe", 12, (50).to_bytes(4)), OUTSIDE),
    "longer.heic": (lambda: longer_item("heic"), SPARE),
    "thumbnail.heic": (lambda: saved("heic", thumbnails=[64]), ledger.UNCHECKED_THUMBNAIL),
    "second.heic": (
        lambda: saved("heic", save_all=True, append_images=[PICTURE.rotate(9)]),
        ledger.FURTHER_FRAMES,
    ),
    "free.avif": (lambda: saved("avif") + box(b"free", SECRET), FREE),
    "name.avif": (lambda: saved("avif").replace(b"Color", b"Janes"), "text in an item's name"),
    "clip-title.mp4": (
        lambda: clip("mp4", "libx264", edit=with_metadata(title="Jane")),
        "box ©nam",
    ),
    "clip-place.mov": (
        lambda: clip("mov", "libx264", edit=with_metadata(location="+10.5+020.5/")),
        "GPS position",
    ),
    "clip-place.mkv": (
        lambda: clip("matroska", "libx264", edit=with_metadata(location="+10.5+020.5/")),
        "GPS position",
    ),
    "clip-title.webm": (
        lambda: clip("webm", "libvpx", edit=with_metadata(title="Jane")),
        "a title",
    ),
    "clip-attached.mkv": (
        lambda: clip(
            "matroska", "libx264", edit=lambda c, _: c.add_attachment("a", "text/plain", SECRET)
        ),
        "an attached file",
    ),
    "clip-trimmed.mp4": (lambda: clip("mp4", "libx264", first_pts=-2), ledger.HIDDEN_FRAMES),
    "clip-cropped.mp4": (lambda: cropped_stream("mp4"), OUTSIDE),
    "clip-cropped.mkv": (lambda: cropped_stream("matroska"), OUTSIDE),
    "clip-message.mp4": (
        lambda: clip("mp4", "libx264").replace(b"cabac=1 ref=3", b"Secret Person"),
        bitstreams.USER_DATA,
    ),
    "clip-spare.mp4": (mp4_with_spare_data, ledger.UNREFERENCED),
    "clip-uuid.mp4": (lambda: clip("mp4", "libx264") + box(b"uuid", SECRET), "box uuid"),
    "clip-handler.mp4": (
        lambda: clip("mp4", "libx264").replace(b"VideoHandler", b"Janes iPhone"),
        "text in a track's name",
    ),
    "4x2.jpg": (lambda: jpeg_sampled_4x2(SECRET * 20), SPARE),
    "clip-title.avi": (
        lambda: clip("avi", "mpeg4", edit=with_metadata(title="Jane")),
        "AVI chunk INAM",
    ),
    "clip-title.flv": (
        lambda: clip("flv", "libx264", edit=with_metadata(title="Jane")),
        flv.METADATA,
    ),
    "clip-title.ts": (
        lambda: clip("mpegts", "libx264", edit=with_metadata(title="Jane")),
        mpeg.TABLE_TEXT,
    ),
    "clip-message.ts": (
        lambda: clip("mpegts", "libx264").replace(b"cabac=1 ref=3", b"Secret Person"),
        bitstreams.USER_DATA,
    ),
    "clip-padding.mpg": (
        lambda: clip("mpeg", "libx264")[: -len(SECRET)] + SECRET,
        ledger.UNREFERENCED,
    ),
    "clip-still.png": (
        lambda: saved("png", save_all=True, append_images=TURNED, default_image=True),
        ledger.HIDDEN_FRAMES,
    ),
    "video.jpg": (lambda: clip("mp4", "libx264"), ledger.FURTHER_FRAMES),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_named_with_its_place(name, ledger_of):
    make, what = LEAKS[name]
    found = ledger_of(name, content := make())
    assert what in found.findings, problems(found)
    place = found.findings[what]
    assert 0 <= place.offset < len(content)
    assert place.size > 0
    assert "Jane" not in str(found.findings)


def test_the_place_and_size_are_those_of_the_bytes(ledger_of):
    content = with_chunk(saved("png"), b"prVt", SECRET) + b"left over"
    chunk, tail = ledger_of("a.png", content).findings.values()
    assert content[chunk.offset :][: chunk.size] == SECRET
    assert (content[tail.offset :], tail.size) == (b"left over", 9)


@pytest.mark.parametrize(
    "content", [b"", saved("sgi"), saved("ico"), b"\xff\xd8\xff", b"\0\0\0\x18ftypheic"]
)
def test_what_is_not_read_is_never_clean(content, ledger_of):
    assert ledger_of("a.jpg", content).unreadable


@pytest.mark.parametrize(
    ("text", "is_harmless"),
    [
        ("Adobe Photoshop 25.1 (Macintosh)", True),
        ("CREATOR: gd-jpeg v1.0 (using IJG JPEG v80), quality = 90", True),
        ("NIKON D850", True),
        ("SM-G991B", True),
        ("iPhone 15 Pro Max", True),
        ("17.4.1", True),
        ("Jane's iPhone", False),
        ("GIMP /home/jo", False),
        ("Canon 48.8584 2.2945", False),
        ("555-010-9999", False),
        ("J a n e D o e", False),
        ("Canon 王芳", False),
    ],
)
def test_a_name_is_harmless_only_if_every_word_is_known(text, is_harmless):
    assert values.is_product(text) == is_harmless
