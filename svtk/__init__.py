"""Speaker verification with GMMs, supervectors, i-vectors and SVMs. docs/how-to/python.md has examples."""

from importlib import import_module
from typing import TYPE_CHECKING

import svtk.io.forks as _forks  # noqa: F401 (it must be there before any fork)

__version__ = "0.2.0"
__all__ = [
    "Audio",
    "Costs",
    "Identification",
    "InputError",
    "Measures",
    "NoSpeech",
    "Speaker",
    "SpeakerTurn",
    "Store",
    "Stretch",
    "System",
    "Verdict",
    "load_system",
    "measure",
    "read_audio",
]

if TYPE_CHECKING:
    from svtk.audio.sound import Audio
    from svtk.errors import InputError, NoSpeech
    from svtk.metrics.detection import Costs
    from svtk.metrics.measure import Measures, measure
    from svtk.system.folder import load_system
    from svtk.system.sources import read_audio
    from svtk.system.store.identification import Identification
    from svtk.system.store.speakers import Speaker
    from svtk.system.store.store import Store
    from svtk.system.system import System
    from svtk.system.verdict import Stretch, Verdict
    from svtk.system.voices import SpeakerTurn
else:
    # Every command imports this file, so a name is imported when it is first used.
    _HOMES = {
        "Audio": "audio.sound",
        "Costs": "metrics.detection",
        "Identification": "system.store.identification",
        "InputError": "errors",
        "Measures": "metrics.measure",
        "NoSpeech": "errors",
        "Speaker": "system.store.speakers",
        "SpeakerTurn": "system.voices",
        "Store": "system.store.store",
        "Stretch": "system.verdict",
        "System": "system.system",
        "Verdict": "system.verdict",
        "load_system": "system.folder",
        "measure": "metrics.measure",
        "read_audio": "system.sources",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'svtk' has no attribute {name!r}")
        return getattr(import_module(f"svtk.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
