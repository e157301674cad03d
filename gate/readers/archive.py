"""Reading a zip archive, Zstandard included, within the size limits."""

import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from gate.errors import GateError
from gate.readers.source import LARGEST_ARCHIVE, LARGEST_FILE, Source, too_large, unpacked_limit

if sys.version_info >= (3, 14):
    import zipfile

    from compression import zstd
else:
    from backports import zstd
    from backports.zstd import zipfile

_ZSTANDARD = 93
_LOCAL_HEADER = 30


class Archive(NamedTuple):
    names: dict[str, zipfile.ZipInfo]  # of two members with one name, the last counts
    read: Callable[[str], bytes]


@contextmanager
def open_archive(source: Source) -> Iterator[Archive]:
    try:
        with source.binary() as stream, zipfile.ZipFile(stream) as archive:
            members = {member.filename: member for member in archive.infolist()}
            sizes = [member.file_size for member in members.values()]
            if sum(sizes) > (limit := unpacked_limit(source.size, LARGEST_ARCHIVE)):
                raise too_large(source.name, limit)
            if max(sizes, default=0) > LARGEST_FILE:
                raise too_large(source.name, LARGEST_FILE)

            def read(name: str) -> bytes:
                member = members[name]
                if member.compress_type != _ZSTANDARD:
                    with archive.open(member) as opened:
                        return opened.read(member.file_size)
                # zipfile stops after one Zstandard frame, and Inspect writes several for a
                # large member. So the packed bytes are taken from behind the local header.
                stream.seek(member.header_offset)
                header = stream.read(_LOCAL_HEADER)
                stream.seek(
                    sum(int.from_bytes(header[at : at + 2], "little") for at in (26, 28)), 1
                )
                packed, data = stream.read(member.compress_size), b""
                while packed and len(data) < member.file_size:
                    frame = zstd.ZstdDecompressor()
                    data += frame.decompress(packed, member.file_size - len(data))
                    packed = frame.unused_data
                if zlib.crc32(data) != member.CRC:
                    raise zipfile.BadZipFile(f"bad checksum for {name}")
                return data

            yield Archive(members, read)
    except (GateError, RecursionError):
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        zstd.ZstdError,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        fix = "if the run was cut short, run it again"
        raise GateError(source.name, f"is a damaged archive ({error})", fix) from None
