"""PBM, PGM and PPM: a header that may hold comments, and then the pixels."""

import re

import numpy as np

from bench.audit.containers import values
from bench.audit.containers.ledger import AFTER_THE_END, COMMENT, Ledger, Span, UnreadableError

TOKEN = re.compile(rb"\s*+(?:#([^\r\n]*+)|(\d{1,9}))\s")


def account(file: Span, ledger: Ledger) -> None:
    kind, numbers = int(file.read(2)[1:]), list[int]()
    is_bitmap = kind in (1, 4)
    while len(numbers) < (2 if is_bitmap else 3):
        if not (token := TOKEN.match(file.data, file.at, file.end)):
            raise UnreadableError("its header is damaged")
        span = file.take(token.end() - file.at)
        if token[2]:
            numbers.append(int(token[2]))
        else:
            ledger.require(values.is_product(token[1]), COMMENT, span)
            ledger.once("comment", span)
    width, height, channels = numbers[0], numbers[1], 3 if kind in (3, 6) else 1
    is_deep = not is_bitmap and numbers[2] > 255
    count = width * height * channels
    if kind <= 3:  # in digits
        text = file.rest()
        digits = bytes(text)
        ledger.require(re.fullmatch(rb"[\d\s]*+", digits), COMMENT, text)
        samples = re.findall(rb"\d" if is_bitmap else rb"\d+", digits)
        if len(samples) < count:
            raise UnreadableError("its picture is cut off")
        ledger.require(len(samples) == count, AFTER_THE_END, text)
        if is_deep:
            ledger.samples = np.array(samples[:count]).astype(np.uint16).reshape(height, width, -1)
        return
    data = file.take(height * ((width + 7) // 8) if is_bitmap else count * (2 if is_deep else 1))
    if is_deep:
        ledger.samples = np.frombuffer(bytes(data), ">u2").reshape(height, width, channels)
    ledger.leftover(file, AFTER_THE_END)
