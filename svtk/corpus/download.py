"""Fetching and unpacking archives."""

import hashlib
import http.client
import logging
import os
import tarfile
import urllib.error
import urllib.request
import zlib
from pathlib import Path

from platformdirs import user_cache_path
from tqdm import tqdm

from svtk.errors import InputError

OPENSLR = "https://www.openslr.org/resources"
# The MD5 sums that OpenSLR publishes, by each archive's path below /resources.
OPENSLR_MD5 = {
    "12/dev-clean.tar.gz": "42e2234ba48799c1f50f24a7926300a1",
    "12/dev-other.tar.gz": "c8d0bcc9cca99d4f8b62fcc847357931",
    "12/test-clean.tar.gz": "32fa31d27d2e1cad72775fee3f4849a9",
    "31/train-clean-5.tar.gz": "5df7d4e78065366204ca6845bb08f490",
}
log = logging.getLogger(__name__)


def _resume(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    try:
        with urllib.request.urlopen(request, timeout=60) as response:
            have = have if response.status == 206 else 0
            length = response.headers.get("Content-Length")
            total = have + int(length) if length else None
            bar = tqdm(desc=partial.stem, initial=have, total=total, unit="B", unit_scale=True, disable=None)
            with bar, open(partial, "ab" if have else "wb") as file:
                while chunk := response.read1(1 << 20):
                    bar.update(file.write(chunk))
        if total not in (None, found := partial.stat().st_size):
            raise InputError(f"{url}: expected {total} bytes, found {found}; run again to carry on")
    except urllib.error.HTTPError as error:
        if error.code != 416 or not have:  # nothing lies past what we have
            raise InputError(f"{url}: {error}") from None
    except (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError) as error:
        raise InputError(f"{url}: {error}; run again to carry on") from None


def _md5(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def download(url: str, path: Path, md5: str) -> None:
    """Make `path` the file with this MD5: fetch `url` unless it exists, carrying on from an interrupted call."""
    if path.exists():
        if (found := _md5(path)) != md5:
            raise InputError(f"{path}: expected the MD5 {md5}, found {found}; delete it and run again")
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".part")
    _resume(url, partial)
    if (found := _md5(partial)) != md5:
        partial.unlink()
        raise InputError(f"{url}: expected the MD5 {md5}, found {found}; run again, or try another mirror")
    os.replace(partial, path)


def unpack(archive: Path, folder: Path) -> None:
    """Unpack a .tar.gz. Members that would land outside `folder` are refused."""
    try:
        with tarfile.open(archive, "r|gz") as members:
            members.extractall(folder, filter="data")
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"{archive}: damaged or unsafe ({error}); delete it and run again") from None


def fetch_openslr(url: str, resources: dict[str, int], folder: Path) -> list[Path]:
    """Download and unpack each named archive of its numbered resource, once, and return their folders.

    `url` is OpenSLR's /resources, or a mirror of it, which must serve the same bytes.
    """
    for name, resource in resources.items():
        archive, remote = folder / f"{name}.tar.gz", f"{resource}/{name}.tar.gz"
        if not (marker := folder / name / f".{archive.name}.unpacked").exists():
            log.info("fetching %s", name)
            download(f"{url.rstrip('/')}/{remote}", archive, OPENSLR_MD5[remote])
            unpack(archive, folder / name)
            marker.touch()
    return [folder / name for name in resources]


def cached_dev_clean(url: str) -> Path:
    """LibriSpeech's dev-clean as a folder of `reader/chapter/file`, fetched once into the user's cache."""
    log.info("using LibriSpeech's dev-clean (CC BY 4.0; a download of 337 MB) in %s", cache := user_cache_path("svtk"))
    (folder,) = fetch_openslr(url, {"dev-clean": 12}, cache)
    return folder / "LibriSpeech" / "dev-clean"
