"""A network's files from Hugging Face. huggingface_hub keeps the cache, and reads `HF_TOKEN` and `HF_ENDPOINT`."""

import os
import posixpath
import re
from typing import NamedTuple

from svtk.errors import InputError

PREFIX = "hf:"


class HubFile(NamedTuple):
    """A file in a model's repository."""

    repository: str  # OWNER/NAME
    revision: str | None  # a branch, tag or commit
    name: str

    @classmethod
    def parse(cls, text: str) -> "HubFile | None":
        """From `hf:OWNER/NAME/FILE` or `hf:OWNER/NAME@REVISION/FILE`. None for a path on this machine."""
        if not text.startswith(PREFIX):
            return None
        if not (match := re.fullmatch(r"/*([^/@]+/[^/@]+)(?:@([^/]+))?/(.+)", text.removeprefix(PREFIX))):
            raise InputError("expected hf:OWNER/NAME/FILE, where FILE is the .onnx file in that repository")
        return cls(*match.groups())

    def beside(self, name: str) -> "HubFile":
        """Another file, named from this one's folder."""
        return self._replace(name=posixpath.normpath(posixpath.join(posixpath.dirname(self.name), name)))

    def fetch(self) -> str:
        """Its path in the cache. It is downloaded once, and the cached copy serves when the hub cannot be reached."""
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import hf_hub_download

        try:
            return hf_hub_download(self.repository, self.name, revision=self.revision)
        except Exception as error:  # the hub's errors and its HTTP library's have no common base
            reason = " ".join(str(error).split())
            raise InputError(f"cannot get {self.name!r} from Hugging Face: {reason}") from None
