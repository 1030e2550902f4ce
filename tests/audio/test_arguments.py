import pytest

from svtk.errors import InputError
from svtk.stages.audio.arguments import expand_audio


def test_files_folders_and_lists_become_named_recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "calls/may").mkdir(parents=True)
    for name in ("b.wav", "b.mp4", "a.mp3", "._a.mp3", "notes.txt", "may/c.flac"):
        (tmp_path / "calls" / name).touch()
    (tmp_path / "wav.scp").write_text("one calls/b.wav\ntwo sph2pipe -f wav -c 2 x.sph |\n")
    found = expand_audio(["x.sph:b", "calls", "scp:wav.scp", "-"])
    names = ["x.sph:b", "calls/a.mp3", "calls/b.wav", "calls/may/c.flac", "one", "two", "-"]
    assert [source.name for source in found] == names
    assert [(found[n].path, found[n].channel, found[n].typed) for n in (0, 5)] == [
        ("x.sph", 1, True),
        ("x.sph", 1, False),
    ]


def test_an_empty_folder_and_a_command_in_a_list_are_refused(tmp_path):
    with pytest.raises(InputError, match="expected recordings"):
        expand_audio([str(tmp_path)])
    (tmp_path / "wav.scp").write_text("one cat x.wav |\n")
    with pytest.raises(InputError, match="--allow-commands"):
        expand_audio([f"scp:{tmp_path}/wav.scp"])
