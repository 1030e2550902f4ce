"""Fetching and unpacking archives."""

import gzip
import http.client
import os
import tarfile
import urllib.error
import urllib.request
import zlib
from pathlib import Path

from tqdm import tqdm

from svtk.errors import InputError


def download(url: str, path: Path) -> None:
    """Fetch `url` unless `path` exists, carrying on from what an interrupted call left."""
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".part")
    have = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    try:
        with urllib.request.urlopen(request, timeout=60) as response:
            have = have if response.status == 206 else 0
            length = response.headers.get("Content-Length")
            total = have + int(length) if length else None
            bar = tqdm(desc=path.name, initial=have, total=total, unit="B", unit_scale=True, disable=None)
            with bar, open(partial, "ab" if have else "wb") as file:
                while chunk := response.read1(1 << 20):
                    bar.update(file.write(chunk))
        if total not in (None, found := partial.stat().st_size):
            raise InputError(f"{url}: expected {total} bytes, found {found}; run again to carry on")
    except urllib.error.HTTPError as error:
        if error.code != 416:  # nothing lies past what we have
            raise InputError(f"{url}: {error}") from None
    except (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError) as error:
        raise InputError(f"{url}: {error}; run again to carry on") from None
    os.replace(partial, path)


def unpack(archive: Path, folder: Path) -> None:
    """Unpack a .tar.gz once. Members that would land outside `folder` are refused, and the checksum is verified."""
    marker = folder / f".{archive.name}.unpacked"
    if marker.exists():
        return
    try:
        with gzip.open(archive) as stream:
            with tarfile.open(fileobj=stream, mode="r|") as members:
                members.extractall(folder, filter="data")
            while stream.read(1 << 20):  # gzip checks its CRC only at the very end
                pass
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{archive}: damaged or unsafe ({error}); delete it and run again") from None
    marker.touch()
