"""The speaker store's file."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import text, wav
from in_process import refused, svtk

from svtk import InputError, Speaker, Store
from svtk.system.store import database
from svtk.system.store import store as store_module


def sql(statement, *values):
    with closing(sqlite3.connect("store")) as connection, connection:
        return connection.execute(statement, values).fetchall()


def names():
    return [speaker.name for speaker in Store("store").speakers()]


def test_audio_adds_up_and_the_same_audio_counts_once(small):
    (first, second, third), test = small.files(2), small.files(2, 2)[0]
    Store("store", small.system).enroll("a", [first, first])
    Store("store").enroll("a", [wav("copy.flac", *soundfile.read(first, dtype="int16")), second], force=True)
    expected = small.system.verify([first, second, third], test)
    assert Store("store").enroll("a", third, force=True) == Speaker("a", 3, expected.enroll_speech_seconds)
    assert Store("store").verify("a", test) == expected


def test_the_commands_list_and_remove_names_of_any_text(small, capfd):
    odd = ["007", "7", "O'Neil\"; DROP TABLE speakers;--", "two\nlines\x1b[2J", "李 雷", "%", "Zo\u00eb", "-x"]
    for name in odd:
        svtk("enroll", "--force", "--system", small.folder, "--", "a?b#c%20.db", name, small.files(2)[0])
    svtk("enroll", "--force", "a?b#c%20.db", "Zoe\u0308", small.files(2)[1])
    assert "2 recordings" in capfd.readouterr().out
    svtk("list-speakers", "a?b#c%20.db")
    assert len((listed := capfd.readouterr().out).splitlines()) == len(odd) and "\x1b" not in listed
    refused("remove-speaker", "a?b#c%20.db", "7", "nobody", says=["no speaker is named 'nobody'"])
    svtk("remove-speaker", "a?b#c%20.db", "7", "%")
    svtk("list-speakers", "--json", "a?b#c%20.db")
    assert [each["name"] for each in json.loads(capfd.readouterr().out)] == sorted(set(odd) - {"7", "%"})
    assert os.listdir() == ["a?b#c%20.db"]


def test_a_refused_enrolment_creates_and_adds_nothing(small):
    good, silent = small.files(2), wav("silent.wav", np.zeros(8000))
    for _ in ("a new store", "an existing one"):
        words = "enroll", "--system", small.folder, "store"
        refused(*words, "a", good[1], silent, says=["silent.wav: no speech"])
        refused(*words, "a", good[1], "--min-speech=60", says=["'a': too little speech"])
        refused(*words, "", good[1], says=["name"])
        refused(*words, *good, says=["name before the audio"])
        svtk(*words, "a", good[0])


def test_a_store_keeps_its_own_system_and_refuses_another(small, monkeypatch):
    monkeypatch.setattr(store_module, "load_system", lambda *path: small.system)
    Store("store").enroll("a", small.files(2)[0])
    upgraded = replace(small.system, calibrations=small.system.calibrations[::-1])
    monkeypatch.setattr(store_module, "load_system", lambda *path: upgraded)
    Store("store").enroll("a", small.files(2)[1], force=True)
    expected = small.system.verify(small.files(2)[:2], test := small.files(2, 2)[0])
    assert Store("store").verify("a", test) == expected
    with pytest.raises(InputError, match="another system"):
        Store("store", upgraded)


def test_every_command_refuses_another_system(small):
    late = Store("store", small.root / "raw")  # before there is a file to compare with
    Store("store", small.system).enroll("a", test := small.files(2)[0])
    with pytest.raises(InputError, match="another system"):
        late.enroll("b", test)
    for words in (
        ["enroll", "--force", "store", "b"],
        ["identify", "store"],
        ["verify", "--store=store", "--speaker=a", "--test"],
    ):
        refused(*words, test, "--system", small.root / "raw", says=["another system"])
        svtk(*words, test, "--system", small.folder)


def test_a_store_of_an_svtk_with_fewer_settings_still_takes_its_system(small):
    Store("store", small.system).enroll("a", test := small.files(2)[0])
    manifest = json.loads(sql("SELECT manifest FROM system")[0][0])
    del manifest["system"]["synthetic"]
    sql("UPDATE system SET manifest = ?", json.dumps(manifest).encode())
    assert Store("store", small.system).verify("a", test).llr == small.system.verify(test, test).llr


def test_what_is_no_store_of_this_version_is_refused_and_left_alone(small):
    Store("newer", small.system).enroll("a", test := small.files(2)[0])
    Path("cut").write_bytes(Path("newer").read_bytes()[:30000])
    for name, statement in (("newer", "PRAGMA user_version = 3"), ("other", "CREATE TABLE speakers (name)")):
        with closing(sqlite3.connect(name)) as connection:
            connection.execute(statement)
    os.mkdir("folder")
    causes = dict.fromkeys([wav("a.wav"), text("notes", "mine"), text("line", ""), "other"], "another kind of file")
    for name, cause in (causes | {"newer": "newer svtk", "cut": "malformed", "folder": "folder"}).items():
        mode = os.stat(name).st_mode
        refused("enroll", "--system", small.folder, name, "a", test, says=[f"{name}: ", cause])
        refused("identify", name, test, says=[cause])
        refused("remove-speaker", name, "a", says=[cause])
        assert os.stat(name).st_mode == mode


def test_a_mistyped_path_creates_nothing(small):
    test, path = small.files(2)[0], "new/stroe"
    for words in (
        ["identify", path, test],
        ["identify", "--system", small.folder, path, test],
        ["verify", "--store", path, "--speaker=a", "--test", test],
        ["list-speakers", path],
        ["remove-speaker", path, "a"],
    ):
        refused(*words, says=[path, "no such file"])
    assert not os.listdir()


@pytest.mark.parametrize("touched", [False, True])
def test_the_store_and_its_journal_are_the_owners_alone_and_hold_no_audio(small, monkeypatch, touched):
    modes, save = {}, database.Tables.save

    def watched(*given):
        save(*given)
        modes.update({name: os.stat(name).st_mode & 0o777 for name in os.listdir()})

    monkeypatch.setattr(database.Tables, "save", watched)
    mask = os.umask(0)
    try:
        if touched:
            Path("store").touch()
        Store("store", small.system).enroll("a", small.files(2)[0])
    finally:
        os.umask(mask)
    assert modes == {"store": 0o600, "store-journal": 0o600}
    samples = soundfile.read(small.files(2)[0], dtype="int16")[0]
    assert not any(samples[500:508].astype(kind).tobytes() in Path("store").read_bytes() for kind in ("i2", "f4"))
    assert sql("SELECT length(recording) FROM recordings")[0][0] < samples.nbytes / 10


def test_removal_leaves_neither_the_name_nor_the_voiceprint(small):
    store, known = Store("store", small.system), small.files(2)
    for name, files in (("Alice Example", known[:1]), ("Bob", small.files(3)), ("Alice Example", known[1:])):
        store.enroll(name, files, force=True)
    model, expected = store.enrolment("Alice Example").record, store.verify("Bob", known[0])
    arrays = [model["branch0"], model["branch1"], *small.system.analyse_all(known[0])[1][0].summaries]

    def found():
        content = Path("store").read_bytes()  # a page may end inside one of two scraps
        return [b"Alice" in content, *(any(a.tobytes()[at : at + 24] in content for at in (0, 32)) for a in arrays)]

    assert all(found())
    store.remove("Alice Example")
    assert not any(found()) and os.listdir() == ["store"]
    assert names() == ["Bob"] and store.verify("Bob", known[0]) == expected


@pytest.mark.parametrize("seed", [4, 5])
def test_removal_leaves_no_old_copy_of_a_row_that_has_moved(monkeypatch, seed):
    """All that is stored of a speaker repeats their mark. With these seeds, secure_delete alone leaves scraps."""
    monkeypatch.setattr(database, "_pack", lambda recording: recording)
    rng, path = np.random.default_rng(seed), Path("store").resolve()
    database.create_file(path)
    with database.open_tables(path, write=True) as tables:
        tables.create(b"", "", b"")
        for number in rng.choice(300, 500).tolist():
            mark = b"<%06d>" % number
            model = np.frombuffer(mark * 60, [("seconds", "f4"), ("rest", "V476")])
            recordings, sketch = [mark * int(rng.integers(10, 200))], np.frombuffer(mark * 20, np.uint8)
            tables.save(mark.decode() * (1 + number % 9), recordings, model, sketch)
    left = rng.permutation(names()).tolist()
    while left:
        Store("store").remove(*left[:20])
        left = left[20:]
        assert set(re.findall(rb"<\d{6}>", path.read_bytes())) == {name[:8].encode() for name in left}


WRITER = """
import sys, svtk
system, own, extra, *files = sys.argv[1:]
store = svtk.Store("store", system)
print(flush=True), input()
for path in files:
    store.enroll("shared", path, weigh=False, force=True), store.enroll(own + "-gone", path, force=True)
    store.remove(own + "-gone")
    store.enroll(own + "-mistyped", [path, extra], force=True), store.remove_recording(own + "-mistyped", 2)
    store.rename(own + "-mistyped", own, merge=path != files[0], force=True)
"""


def test_writers_at_once_lose_nothing_even_while_the_store_is_created(small):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    extra = small.files(9)[0]
    commands = [[sys.executable, "-c", WRITER, small.folder, f"s{n}", extra, *small.files(n)] for n in range(3)]
    writers = [subprocess.Popen(command, **pipes) for command in commands]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    for writer in writers:
        writer.communicate()
        assert writer.returncode == 0
    store, test = Store("store"), small.files(0, 2)[0]
    assert {each.name: each.recordings for each in store.speakers()} == {"s0": 3, "s1": 3, "s2": 3, "shared": 9}
    every = [path for number in range(3) for path in small.files(number)]
    expected = small.system.verify(every, test, weigh=False).llr
    assert store.verify("shared", test).llr == pytest.approx(expected, abs=1e-3)


KILLED = """
import os, signal, sys, svtk
from svtk.system.store.database import Tables

def dying(method):
    def run(self, *given):
        self._run("PRAGMA cache_size = 1")  # so that the file itself is half written
        method(self, *given)
        self._run("SELECT sum(length(hex(arrays))) FROM system").fetchall()
        os.kill(os.getpid(), signal.SIGKILL)
    return run

system, method, call, *files = sys.argv[1:]
setattr(Tables, method, dying(getattr(Tables, method)))
store = svtk.Store("store", system)
eval(call)
"""


def test_a_killed_writer_leaves_the_store_as_it_was(small):
    def kill(method, call, *files):
        before = Path("store").read_bytes() if os.path.exists("store") else b""
        result = subprocess.run([sys.executable, "-c", KILLED, small.folder, method, f"store.{call}", *files])
        assert result.returncode == -signal.SIGKILL
        assert os.path.exists("store-journal") and Path("store").read_bytes() != before

    known, test = small.files(2), small.files(2, 2)[0]
    kill("save", "enroll('a', files)", *known)
    Store("store", small.system).enroll("a", known)
    Store("store").enroll("b", small.files(3), force=True)
    for change in (
        ("save", "enroll('a', files, force=True)", *small.files(2, 2)),
        ("remove", "remove('a')"),
        ("save", "remove_recording('a', 2)"),
        ("save", "rename('a', 'b', merge=True, force=True)"),
    ):
        kill(*change)
        assert Store("store").verify("a", test) == small.system.verify(known, test)
        assert sql("PRAGMA integrity_check") == [("ok",)] and os.listdir() == ["store"]


def test_a_reader_clears_the_journal_of_a_writer_that_was_killed_early_but_not_that_of_a_live_one(small):
    Store("store", small.system).enroll("a", small.files(2)[0])
    code = (
        "import sqlite3; db = sqlite3.connect('store'); db.execute('DELETE FROM speakers'); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert names() == ["a"] and os.path.exists("store-journal")
        writer.kill()
    assert os.path.exists("store-journal")
    assert names() == ["a"] and os.listdir() == ["store"]


def test_describe_says_what_a_store_holds(small, capfd):
    speaker = Store("store", small.system).enroll("a", small.files(2))
    svtk("describe", "--json", "store")
    facts = json.loads(capfd.readouterr().out)
    expected = {"kind": "speaker store", "speakers": 1, "recordings": 3, "speech_seconds": speaker.speech_seconds}
    assert facts.items() >= (expected | {"calibrated": True}).items()
