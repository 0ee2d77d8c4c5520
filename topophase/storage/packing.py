"""How cold text is compressed. The dictionary is part of the file format."""

import re
import zlib
from collections.abc import Iterator

# Most records are too short to repeat themselves, so they borrow from this instead.
_DICTIONARY = (
    b'{"cue":"","statement":"","falsifiers":[""],"uncertainty":"","alternatives":[],'
    b'"material":{"locator":"","media_type":"","sha256":""},"transcript":"","duration_ms":'
    b" because before after about again always never around between through without something"
    b" anything everything people friend family children yesterday today tomorrow morning week"
    b" month year time work home place would could should really still even just been being"
    b" going doing getting making looking feeling think thought know need want like love help"
    b" good great much many more most other some such very well also only than then there their"
    b" they them these those which where when while what your you're I'm I've don't it's that's"
    b" Thanks for sharing. How are you? What do you have to be with this from that and the"
    b' ation ment ing to the ed in a of the ","observer":"","confidence":0.,"metadata":{"'
    b'","source":"","speaker":"assistant","speaker":"user","thread":"{"content":"I '
)
# Every packed value starts with two bytes of header and the dictionary's checksum.
_START = re.compile(b"\x78." + re.escape(zlib.adler32(_DICTIONARY).to_bytes(4)), re.DOTALL)


def pack(text: str) -> bytes:
    packer = zlib.compressobj(zdict=_DICTIONARY)
    return packer.compress(text.encode()) + packer.flush()


def unpack(packed: bytes) -> str:
    unpacker = zlib.decompressobj(zdict=_DICTIONARY)
    text = unpacker.decompress(packed)
    if not unpacker.eof:
        raise zlib.error("the stream is cut short")
    return text.decode()


def packed_in(image: bytes) -> Iterator[bytes]:
    """What can be read of each packed value in a file's bytes, whether or not a row owns it."""
    for start in _START.finditer(image):
        unpacker = zlib.decompressobj(zdict=_DICTIONARY)
        pieces = []
        try:
            # A little at a time, so that what comes before any damage is kept.
            for at in range(start.start(), len(image), 32):
                pieces.append(unpacker.decompress(image[at : at + 32]))
                if unpacker.eof:
                    break
        except zlib.error:
            pass  # The value goes on in another page, or has been partly overwritten.
        yield b"".join(pieces)
