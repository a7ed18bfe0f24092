"""Which texts are harmless: dates, numbers, and the names of programs, cameras and colour spaces.

A name is harmless only if every word of it is listed here, since any field can be given any text.
"""

import re

PROGRAMS = """
    aac ac adobe affinity alac alias alpha android aom apple audio avc avif aw built camera capture
    cc classic codec coding color colour com copyright core cpp created creator cs darktable data
    datahandler dav default editor elements encoder exiftool exiv ffmpeg ffv flac gd gimp gnome
    google graphicsmagick handbrake handler hevc http https ijg image imagemagick inc inkscape jpeg
    krita ks lame lavc lavf le libaom libavif libebml libheif libmatroska libmp libopus libpng
    libsvtav libtiff libvorbis libvpx libwebp libx lightroom linux mac macintosh matplotlib media
    microsoft mjpeg mkvmerge mpeg net one opencv opus org paint pcm photo photos photoshop picture
    picturehandler pillow preview prores py quality raw rawtherapee rgb screenshot sound
    soundhandler the tifffile toolkit using version video videohandler viewer vorbis vp windows with
    www xiph xmp
"""
CAMERAS = """
    af apple back blackmagic canon casio co company coolpix corp corporation cybershot dc digital
    dji dmc dsc dual eastman ed edge ef electronics eos fe finepix fold front fuji fujifilm galaxy
    gfx gm google gopro hasselblad hero honor huawei ii iii ilce imaging ipad iphone is iv ixus
    kodak leica lg lge lite ltd lumix mark max mini moto motorola nikkor nikon nokia note olympus om
    oneplus oppo oss panasonic pentax pixel plus powershot pro realme rebel redmi rf ricoh samsung
    se sigma sm sony stm system telephoto triple ultra usm vivo vr wide xiaomi xl xperia
"""
COLOUR_SPACES = """
    aces adobe all and apple artifex black bt built by cc ch cmyk coated color colour company
    compatible computer condition consortium copyright corporation creativecommons dci default
    display domain dot eastman eci elle fogra free freely gain gamma gamut generic gimp google gray
    grey hewlett hlg http https icc iec in inc incorporated international iso itu kodak lcms
    licenses linear littlecms micro no nrgb of org packard pq pro profile prophoto public rec
    reference reserved rgb rights romm scaled sgray skia smpte software sp space srgb st swop
    systems the transfer uncalibrated up urgb use viewing web wide with www
"""
PRODUCT_WORDS = frozenset((PROGRAMS + CAMERAS).split())
COLOUR_WORDS = frozenset(COLOUR_SPACES.split())

LONGEST_NAME = 96
MOST_DIGITS = 16  # enough for a version, and too few for that and a position
DATE = re.compile(
    r"(19|20|00)\d\d[-:]\d\d[-:]\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,9})?)?)? ?(Z|[-+]\d\d:?\d\d)?"
    r"|((Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?\d\d? (Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec) "
    r"\d{4} \d\d:\d\d:\d\d( (GMT|UTC|[-+]\d{4}))?"
)
NUMBER = re.compile(r"[-+]?\d{1,7}([./:]\d{1,7})?")
VERSION = re.compile(r"\d{1,2}(\.\d{1,3}){0,3}")
# A long number may be a serial or telephone number, and a precise one a position.
TELLING_NUMBER = re.compile(r"\d{7}|\d{3}[- .]\d{3}[- .]\d{4}|\d\.\d{3,}[, ]+-?\d+\.\d{3}")
MODEL_CODE = re.compile(r"(?<![a-z])([a-z]{1,3}(?=\d)|(?<=\d)[a-z]{1,2}(?![a-z])|[a-z](?![a-z]))")
BRANDS = re.compile(rb"(isom|iso\d|mp4[12]|avc1|av01|hvc1|qt  |M4V |dash){1,8}")
WORDS = re.compile(rb"[A-Za-z][a-z]{2,}[ _/\\@][A-Za-z][a-z]{2,}")


def as_text(value: bytes | str) -> str:
    return (value.decode("latin-1") if isinstance(value, bytes) else value).strip("\0 \t\r\n")


def is_date(value: bytes | str) -> bool:
    text = as_text(value)
    return not text.strip(": ") or bool(DATE.fullmatch(text))


def is_number(value: bytes | str) -> bool:
    return not (text := as_text(value)) or bool(NUMBER.fullmatch(text))


def is_brands(value: bytes) -> bool:
    """An MP4's, which FFmpeg copies into other containers' tags."""
    return bool(BRANDS.fullmatch(value))


def is_product(value: bytes | str) -> bool:
    """Such as `Lavc61.3.100 libx264` or `Canon EOS 5D Mark IV`."""
    text = as_text(value)
    return bool(VERSION.fullmatch(text)) or _is_made_of(PRODUCT_WORDS, text)


def is_colour_space(value: bytes | str) -> bool:
    """Or the copyright line of one."""
    return _is_made_of(COLOUR_WORDS, as_text(value).replace("©", "(c)"))


def holds_words(numbers: bytes) -> bool:
    return bool(WORDS.search(numbers))


def _is_made_of(vocabulary: frozenset[str], text: str) -> bool:
    if len(text) > LONGEST_NAME or not re.fullmatch(r"[-\w .,:()/+=]*", text, re.ASCII):
        return False
    unknown = re.sub(r"[a-z]+", lambda word: "" if word[0] in vocabulary else word[0], text.lower())
    codes = MODEL_CODE.findall(unknown)
    return (
        len(codes) <= 4
        and not re.search("[a-z]", MODEL_CODE.sub("", unknown))
        and not TELLING_NUMBER.search(text)
        and sum(map(str.isdigit, text)) <= MOST_DIGITS
    )
