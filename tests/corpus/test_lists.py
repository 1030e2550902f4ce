import json
import re
import shutil
from pathlib import Path

import helpers
import numpy as np
import pytest
from helpers import lines_of, load, noise, sphere_bytes, text, wav
from in_process import refused, svtk

from svtk.io.trials import read_key

TRIALS = ["4321 qqcc_A target", "4321 qqcc_B nontarget", "4322 qqcc_B target"]
ENROLMENT = ["4321 tqaa_A tqab_B", "4322 tqaa_B"]
TRN = ["4321 m tel/tqaa.sph:A,tel/tqab.sph:B", "4322 f tel/tqaa.sph:B"]
NDX = ["4321 m tel/qqcc.sph:A", "4321 m tel/qqcc.sph:B", "4322 f tel/qqcc.sph:B"]
KEY = ["4321,qqcc,a,target", "4321,qqcc,b,nontarget", "4322,qqcc,b,target"]


@pytest.fixture(autouse=True)
def discs(scratch):
    """Folders and letter case that differ from the lists'."""
    stereo = np.column_stack([noise(0.3), noise(0.3, seed=1)])
    for name in ("DISC 1/DATA/TQAA.SPH", "DISC 1/DATA/TQAB.SPH", "disc2/qqcc.sph"):
        Path("audio", name).parent.mkdir(parents=True, exist_ok=True)
        Path("audio", name).write_bytes(sphere_bytes(stereo.tobytes(), 2400, 2))


def arguments(**lists):
    words = ["import-lists", "--audio", "audio", "data"]
    for option, content in ({"trn": TRN, "ndx": NDX, "key": KEY} | lists).items():
        for name, lines in (
            content if isinstance(content, dict) else {f"list.{option}": content} if content else {}
        ).items():
            words += [f"--{option.replace('_', '-')}", text(name, *lines)]
    return words


def imported(**lists):
    shutil.rmtree("data", ignore_errors=True)
    svtk(*arguments(**lists))
    return {path.name: lines_of(path) for path in Path("data").glob("[!.]*")}


def header(flags):
    return "model,segment,side,label" + "".join(f",c{n}" for n in range(1, flags + 1))


def sre06_key(segment, model, label):
    return " ".join([segment, *"x" * 8, model, *"x" * 5, label, "x"])


@pytest.mark.parametrize(
    "lists",
    [
        {},
        {
            "trn": {"train/male/a.trn": ["4321 tqaa.sph:A,tqab.sph:B"], "train/female/a.trn": ["4322 tqaa.sph:B"]},
            "ndx": None,
        },
        {"trn": ["modelid\tsegment\tside", "4321\ttqaa.sph\ta", "4322\ttqaa\tb", "4321\ttqab\tb"]},
        {"trn": ["4321 Male tqaa_A, tqab:b", "4322\tF\tDISC 1/DATA/tqaa.sph:B"]},
        {"ndx": ["4321 m qqcc A", "4321 m qqcc B", "4322 f qqcc B"]},
        {"ndx": {"m.ndx": ["4321 m qqcc.sph:A", "4321 m my disc/qqcc.sph:B"], "f.ndx": ["4322 f qqcc.sph:B"]}},
        {"ndx": ["modelid\tsegmentid\tside", "4321\tqqcc.sph\ta", "4321\tqqcc.sph\tb", "4322\tqqcc.sph\tb"]},
        {"ndx": ["qqcc_A 4321", "qqcc_B 4321 4322"]},
        {"ndx": ["4321 qqcc_A", "4321 qqcc_B", "4322 qqcc_B"]},
        {"ndx": TRIALS, "key": None},
        {"trn": ["# enrolments", "4321 m tqaa,a,tqab,b", "4322 f tqaa,b"]},
        {"key": [f"{line} {trial.split()[2]}" for line, trial in zip(NDX, TRIALS, strict=True)]},
        {"key": [",,,", *("\t".join(f'"{cell}"' for cell in line.split(",")) for line in KEY), ",,,"]},
        {"key": ["4321 qqcc_A target", "4321 qqcc_B nontarget", "4322 qqcc target"]},
        {"key": [sre06_key(test.replace("_", ".sph:"), model, label) for model, test, label in map(str.split, TRIALS)]},
        {
            "key": [
                "Model;Segment;Side;Label",
                "4322;qqcc;B;Target;",
                '"4321";"qqcc";"a";"target"',
                "4321;qqcc;b;NonTarget",
            ]
        },
        {"key": ["4321,100", "4322,200"], "segment_key": ["qqcc a 100", "qqcc:B 200"]},
        {"key": ["4321,100", "4322,200"], "segment_key": ["Segment;Side;Speaker", "qqcc;a;100", '"qqcc";"b";200']},
        {"trn": ['4321\tm\t"tqaa.sph:A,tqab.sph:B"', '4322,f,"DISC 1/DATA/tqaa.sph:B",,']},
        {"trn": ["sep=;", "4321;M;tqaa.sph:A;tqab.sph:B", "4322, tqaa.sph:B"]},
        {"trn": ["# one model per speaker", *TRN], "key": ["# columns: model test label", *TRIALS]},
        {"key": ["# model and test", "# label model test", *(" ".join(np.roll(t.split(), 1)) for t in TRIALS)]},
        {"key": ["# enrollment vs test", *TRIALS]},
        {"key": ["#\t" + header(0).replace(",", "\t"), *(f"1,{line}".replace(",", "\t") for line in KEY)]},
        {"key": ["label,enroll,test", "1,4321,qqcc_A", "0,4321,qqcc_B", "1,4322,qqcc_B"]},
        {"key": ["model test decision truth", *("{} {} imp {}".format(*trial.split()) for trial in TRIALS)]},
        {"key": [header(0), *KEY[:2], header(0), KEY[2]]},
        {"key": None, "ndx": ["enroll,test,key", *(trial.replace(" ", ",") for trial in TRIALS)]},
        {"ndx": ["4321\tmy disc/qqcc.sph:A", "4321 my other disc/qqcc.sph:B", "4322 qqcc.sph:B"]},
        {"key": None, "ndx": [trial.replace("qqcc_", "a long path to the/qqcc.sph:") for trial in TRIALS]},
        {"key": None, "ndx": ["4321 qqcc_A 1", "4321 qqcc_B 0", "4322 qqcc_B 1"]},
        {"key": ["4321 test/qqcc.sph:A True", "4321 test/qqcc.sph:B False", "4322 test/qqcc.sph:B True"], "ndx": None},
        {"key": [line.replace(",target", ",known_target").replace(",non", ",unknown_non") for line in KEY]},
        {
            "key": ["4321,100", "4322,200"],
            "segment_key": ["xsum ENG 1 x 30 300 m", "qqcc ENG 7 a 30 100 m", "qqcc ENG 7 b 30 200 f"],
        },
        {"trn": None, "key": {"m.key": ["4321,m,tqaa:a,tqab:b,100", "4322,f,tqaa:b,200"], "t.key": KEY}},
    ],
)
def test_every_layout_gives_the_same_directory(lists):
    data = imported(**lists)
    assert (data["trials"], data["spk2utt"], data["spk2gender"]) == (TRIALS, ENROLMENT, ["4321 m", "4322 f"])
    assert data["wav.scp"][3] == f"tqaa_B sph2pipe -f wav -p -c 2 '{Path.cwd()}/audio/DISC 1/DATA/TQAA.SPH' |"


@pytest.mark.parametrize(
    ("key", "conditions"),
    [
        (
            [
                "model_id,segment_id,segment_channel,trial_type,c1,c2,c3,c4,c5,c6,c7,c8",
                *(f"{line},N,N,N,N,N,{flag},Y,N" for line, flag in zip(KEY, "YNN", strict=True)),
            ],
            ["condition6 condition7", "condition7", "condition7"],
        ),
        (
            [f"{line},Y,N,N,N,N,{flag},N,N,N,N" for line, flag in zip(KEY, "YNY", strict=True)],
            ["condition5", "", "condition5"],
        ),
        (
            [
                "modelid\tsegmentid\tside\ttargettype\tlanguage",
                *(f"{line},{name}".replace(",", "\t") for line, name in zip(KEY, ["tgl", "yue", "tgl"], strict=True)),
            ],
            ["language=tgl", "language=yue", "language=tgl"],
        ),
        (
            [f"{trial} Y N N N N N N {flag}" for trial, flag in zip(TRIALS, "YNN", strict=True)],
            ["condition1 condition8", "condition1", "condition1"],
        ),
        ([line.replace("qqcc", "qqcc.sph") + ",Y,N,Y,N,N,N" for line in KEY], ["column5 condition2"] * 3),
        ([header(9) + ",scored", *(f"{line},N,Y{',N' * 7},Y" for line in KEY)], ["condition2"] * 3),
        (["scored," + header(7), *(f"Y,{line},n,y{',N' * 5}" for line in KEY)], ["c2"] * 3),
        ([header(0) + ",channel", *(f"{line},tel" for line in KEY)], ["channel=tel"] * 3),
        ([header(0) + ",dur<10,dur>10", *(f"{line},Y,N" for line in KEY)], ["dur<10"] * 3),
        ([header(0) + ",язык,,шум", *(f"{line},ru,x,Y" for line in KEY)], ["шум язык=ru"] * 3),
        ([header(0) + ",noisy,noisy", *(f"{line},N,Y" for line in KEY)], ["noisy6"] * 3),
        (
            [header(0) + ",num_enroll_segs,Call type", *(f"{line},3,a b" for line in KEY)],
            ["call_type=a_b num_enroll_segs=3"] * 3,
        ),
        ([header(0) + ",noisy", f"{KEY[0]},Y", f"{KEY[1]},No", f"{KEY[2]},yes"], ["noisy", "", "noisy"]),
    ],
)
def test_condition_flags_are_kept(key, conditions):
    data = imported(key=key)
    assert data["trials"] == TRIALS
    assert [" ".join(line.split()[2:]) for line in data["conditions"]] == conditions
    svtk(*arguments())
    assert not Path("data/conditions").exists()


@pytest.mark.parametrize(
    "key",
    [
        [f"{line},{flag}" + ",N" * 9 for line, flag in zip(KEY, "YYN", strict=True)],
        [
            sre06_key("qqcc_A", "4321", "target"),
            sre06_key("qqcc_B", "4321", "nontarget"),
            sre06_key("qqcc_B", "4322", "bad"),
        ],
        ["model\tsegment\tside\tlabel\tscored" + "".join(f"\tc{n}" for n in range(9))]
        + [f"{line},{flag}{',N' * 9}".replace(",", "\t") for line, flag in zip(KEY, "YYN", strict=True)],
        [header(9) + ",scored", *(f"{line}{',N' * 9},{flag}" for line, flag in zip(KEY, "110", strict=True))],
        {"t.key": KEY, "m.key": ["4321,100", "4322,NOT_SCORED"]},
        {"t.key": KEY, "m.key": ["4321,100", "4322,not_scored"]},
    ],
)
def test_trials_that_a_key_does_not_score_are_counted_and_listed(key):
    assert "left out 1 trials that the keys mark as not scored: 4322 qqcc_B" in svtk(*arguments(key=key)).stderr
    assert lines_of("data/trials") == TRIALS[:2]


def test_not_scored_is_nobody_wherever_it_stands():
    segments = ["tqaa a 100", "tqab b 100", "qqcc a 100"]
    headed = ["model,segment,speaker", "4321,tqaa_A,100", "4321,tqab_B,100", "4322,tqaa_B,NOT_SCORED"]
    for trn, more, kept in (
        (TRN, ["tqaa b NOT_SCORED", "qqcc b NOT_SCORED"], 1),
        (TRN, ["tqaa b NOT_SCORED", "qqcc b 200"], 2),
        (headed, ["qqcc b 200"], 2),
    ):
        assert imported(trn=trn, key=None, segment_key=segments + more)["trials"] == TRIALS[:kept]


def test_a_trial_lists_conditions_join_the_keys():
    ndx = ["model,test,language", "4322,qqcc_B,yue", "4321,qqcc_A,tgl", "4321,qqcc_B,tgl"]
    data = imported(ndx=ndx, key=[header(0) + ",noisy", *map(",".join, zip(KEY, "YNN", strict=True))])
    assert data["conditions"] == [
        "4322 qqcc_B language=yue",
        "4321 qqcc_A language=tgl noisy",
        "4321 qqcc_B language=tgl",
    ]


def test_a_model_named_like_a_recording_keeps_its_enrolment():
    trn = ["a/1.wav tqaa_A tqab_B"]
    for key in (["a/1.wav x/qqcc.sph:B target"], ["model,test,label", "a/1.wav,qqcc_B,target"]):
        data = imported(trn=trn, ndx=["a/1.wav m my disc/qqcc.sph:B"], key=key)
        assert (data["trials"], data["spk2utt"]) == (["a/1.wav qqcc_B target"], trn)


def test_a_column_of_ids_is_dropped_aloud():
    key = text("a.key", "model,test,label,call", *(f"m,t{n},target,{n}" for n in range(21)))
    assert "no conditions: call" in svtk("import-lists", "--key", key, "data").stderr
    assert not Path("data/conditions").exists()


@pytest.mark.parametrize(
    ("title", "line", "score_line"),
    [
        ("", "{n} {a} {b}", "{a} {b} {n}.5"),
        ("", "{a} {b} {label}", "{n}.5 {a} {b}"),
        ("enroll,test,label", "{a},{b},{label}", "{a}\t{b}\t{n}.5"),
    ],
)
def test_voxceleb_scores_from_another_toolkit_join_its_key(title, line, score_line):
    pairs = [{"a": "id1/a/1.wav", "b": f"id{2 - n}/b/1.wav", "n": n, "label": ("imp", "tgt")[n]} for n in (0, 1)]
    key = text("a.key", title, *(line.format(**pair) for pair in pairs))
    svtk("import-lists", "--key", key, "data")
    svtk("read-submission", "data/trials", text("theirs", *(score_line.format(**pair) for pair in pairs)), "ours")
    assert lines_of("data/trials") == ["id1/a/1 id2/b/1 nontarget", "id1/a/1 id1/b/1 target"]
    assert lines_of("ours") == ["id1/a/1 id2/b/1 0.5", "id1/a/1 id1/b/1 1.5"]


def test_sre04_and_sre01_have_no_sides():
    for name in ("train/male/4321", "train/female/4322", "test/xqqa"):
        Path(f"audio/{name}").parent.mkdir(parents=True, exist_ok=True)
        Path(f"audio/{name}.sph").write_bytes(sphere_bytes(noise(0.3).tobytes(), 2400))
    data = imported(trn=["7 4321.sph,4322.sph"], ndx=["7 m xqqa"], key=None)
    assert (data["trials"], data["spk2utt"]) == (["7 xqqa"], ["7 4321 4322"])
    svtk(*arguments(trn=None, ndx=["xqqa 4321 4322"], key=None), "--trn", "audio/train")
    assert (lines_of("data/trials"), lines_of("data/spk2gender")) == (["4321 xqqa", "4322 xqqa"], ["4321 m", "4322 f"])


def test_voxceleb_keeps_folders_because_base_names_repeat():
    for name in ("id1/a/00001", "id1/b/00001", "id2/c/00001"):
        wav(f"audio/wav/{name}.wav")
    data = imported(trn=None, key=None, ndx=["1 id1/a/00001.wav id1/b/00001.wav", "0 id1/a/00001.wav id2/c/00001.wav"])
    assert data["trials"] == ["id1/a/00001 id1/b/00001 target", "id1/a/00001 id2/c/00001 nontarget"]
    assert data["spk2utt"] == ["id1/a/00001 id1/a/00001"]
    assert all(line.endswith(f"{line.split()[0]}.wav") for line in data["wav.scp"])
    refused(*arguments(trn=None, key=None, ndx=["1 id1/a/00001.wav id9/b/00001.wav"]), says=["no audio", "id9/b"])


@pytest.mark.parametrize(
    "save_as",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: b"\n \n" + data.replace(b" ", b"\t").replace(b"\n", b" \t\n\n"),
        lambda data: data.replace(b" m ", b"  M  ").replace(b"target", b"TARGET").rstrip(),
    ],
)
def test_lists_as_people_save_them(save_as):
    clean, words = imported(), arguments()
    shutil.rmtree("data")
    for path in Path().glob("list.*"):
        path.write_bytes(save_as(path.read_bytes()))
    svtk(*words)
    assert {path.name: lines_of(path) for path in Path("data").glob("[!.]*")} == clean


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "latin-1"])
def test_another_encoding_is_named(encoding):
    words = arguments(ndx=None, key=None)
    Path("list.trn").write_text("é m tqaa.sph:A\n", encoding)
    refused(*words, says=["list.trn:1", "UTF-8"])


@pytest.mark.parametrize(
    ("lists", "says"),
    [
        ({"trn": [*TRN, TRN[0]]}, ["list.trn:3", "duplicate", "4321"]),
        ({"ndx": [*NDX, NDX[0]]}, ["duplicate", "4321 qqcc_A"]),
        ({"key": [*KEY[:2], "4322,qqcc,b,maybe"]}, ["list.key:3", "maybe"]),
        ({"ndx": [*TRIALS[:2], "4322 qqcc_B nontarget"]}, ["unlike the key", "4322 qqcc_B"]),
        ({"key": {"t.key": KEY, "m.key": ["M4321,100", "M4322,200"]}}, ["not in the model key", "M4321", "4322"]),
        ({"ndx": ["modelid\tsubjectid", "4321\t100"]}, ["list.ndx", "segment column"]),
        ({"trn": [TRN[0], "#" + TRN[1]]}, ["list.trn:2", "comment"]),
        ({"trn": [TRN[0], "4322 ,"]}, ["list.trn:2", "file[:side]"]),
        ({"trn": [TRN[0], ",f,tqaa.sph:B"]}, ["list.trn:2", "model id"]),
        ({"trn": ["Our enrolments", "model segment", "4321 tqaa_A"]}, ["list.trn:2", "title"]),
        ({"key": ["Trial key", *KEY]}, ["list.key:2", "title"]),
        ({"key": ["Trial key,,,", header(0), *KEY]}, ["list.key:2", "title"]),
        ({"ndx": [NDX[0], "4321 m qqcc B", NDX[2]]}, ["list.ndx:2", "`model sex test`"]),
        ({"key": ["1 qqcc_A 1", "0 qqcc_B 0"]}, ["list.key", "`model test label` or `label model test`"]),
        ({"key": ["4321,100", "4322,200"], "segment_key": ["tqaa b 300"]}, ["keys disagree", "'200'", "'300'"]),
        ({"trn": ["4321 tqaa_A"], "ndx": None, "key": {"male": KEY[:1], "female": KEY[1:2]}}, ["male and female"]),
        ({"key": KEY[1:]}, ["not in the key", "4321 qqcc_A"]),
        ({"ndx": NDX[1:]}, ["not in the trial list", "4321 qqcc_A"]),
        ({"trn": TRN[:1]}, ["not in the enrolment list", "4322", "4321"]),
        ({"trn": [TRN[0], "4322 f gone.sph:A"]}, ["list.trn:2", "gone.sph", "TQAA.SPH"]),
        ({"trn": [TRN[0], "4322 m tqaa.sph:B"]}, ["both m and f", "4322"]),
        ({"trn": None, "key": None, "ndx": ["4321 qqcc_A"]}, ["fits both", "--trial-order"]),
        ({"key": [line + ",N" * 9 for line in KEY]}, ["list.key", "found 9", "header"]),
        ({"key": [line + ",Y" * n for line, n in zip(KEY, (10, 10, 8), strict=True)]}, ["list.key:3", "condition9"]),
        ({"key": [header(8), *(line + ",Y" * n for line, n in zip(KEY, (8, 8, 7), strict=True))]}, ["key:4", "c8`"]),
        ({"key": [header(10), *(line + ",Y" * 10 for line in KEY)]}, ["list.key", "`scored`"]),
        ({"key": [header(0) + ",scored", *(line + ",maybe" for line in KEY)]}, ["list.key:2", "maybe"]),
        *(
            ({"key": {"t.key": KEY, "m.key": [f"4321,{rest}", f"4322,{rest}"]}}, ["m.key:1", "speaker", "header"])
            for rest in ("m", "m,tqaa:a", "m,tqaa:a,ann,1970", "m,tqaa,100,ENG", "m,100,1970", "m,ann,tqaa:a")
        ),
    ],
)
def test_faults_are_named(lists, says):
    refused(*arguments(**lists), says=says, lines=None)


def test_two_files_that_reduce_to_one_id_are_an_error():
    wav("audio/x/same.wav"), wav("audio/y/same.wav")
    for trn in (["1 m x/same.wav:A", "2 m y/same.wav:A"], ["1 m same.wav:A"]):
        refused(*arguments(trn=trn, ndx=None, key=None), says=["x/same.wav", "y/same.wav"])


def test_a_name_is_not_taken_from_another_folder_or_format():
    wav("audio/alice/001.wav"), wav("audio/bob/002.wav"), wav("audio/bob/002.flac")
    refused(*arguments(trn=["bob bob/001.wav"], ndx=None, key=None), says=["no audio", "bob/001.wav"])
    refused(*arguments(trn=["1 002.wav", "2 002.flac"], ndx=None, key=None), says=["two different files"])


def test_headers_give_columns_their_roles():
    speakers = ["speaker_id,model_id,language", "100,4321,ENG", "200,4322,ENG"]
    key = ["modelid\tsegmentid\tside\ttargettype\tlang\tphone\tnote"]
    key += [f"{line},,cell,".replace(",", "\t") for line in KEY]
    data = imported(key={"m.key": speakers, "t.key": key})
    assert (data["model2spk"], data["conditions"][0]) == (["4321 100", "4322 200"], "4321 qqcc_A phone=cell")


@pytest.mark.parametrize("form", ["{}", "m,{}", "m,tqaa,{}", "m,tqaa,tqab,{}", "m,tqaa:a,tqab:b,{},phonecall,ENG,1970"])
def test_a_model_keys_speaker_follows_its_segments(form):
    key = {"t.key": KEY[:2], "m.key": ["4321," + form.format(100)]}
    assert imported(trn=TRN[:1], ndx=NDX[:2], key=key)["model2spk"] == ["4321 100"]


def test_a_key_measures_scores_without_the_audio():
    key, scores = text("a.key", *KEY), text("scores", "4321 qqcc_A 2", "4321 qqcc_B 1", "4322 qqcc_B 0")
    refused("import-lists", "--trn", text("a.trn", *TRN), "data", says=["--audio"])
    refused("import-lists", "--audio", "", "--key", key, "data", says=["expected a folder"])
    svtk("import-lists", "--key", key, "data")
    assert lines_of("data/trials") == TRIALS
    assert json.loads(helpers.svtk("eval-eer-dcf", "--json", "data/trials", scores).stdout)["eer_percent"] == 50


def test_a_name_that_ends_like_a_side_is_a_file_unless_both_fit():
    wav("audio/take_B.wav")
    assert imported(trn=["m take_B"], ndx=None, key=None)["wav.scp"] == [f"take_B {Path.cwd()}/audio/take_B.wav"]
    wav("audio/take.wav", np.zeros((800, 2)))
    refused(*arguments(trn=["m take_B"], ndx=None, key=None), says=["'take_B'", "a side of 'take'"])
    assert re.search("take.wav .* remix 2", imported(trn=["m take:B"], ndx=None, key=None)["wav.scp"][0])


def test_files_that_are_already_one_side():
    wav("audio/s1_A.wav"), wav("audio/s2_B.wav")
    data = imported(trn=["m1 s2_B.wav"], ndx=["m1 m s1_A.wav"], key=["m1 s1_A target"])
    assert data["wav.scp"] == [f"{name} {Path.cwd()}/audio/{name}.wav" for name in ("s1_A", "s2_B")]


def test_odd_names_do_nothing_but_name_their_item():
    name = "Zoë$(touch${IFS}ran)<b>'"
    wav(f"audio/a b/{name}.wav", np.column_stack([noise(0.3), noise(0.3, seed=1)]))
    data = imported(trn=[f"../{name} f a b/{name}.wav:B"], ndx=None, key=None)
    assert data["spk2utt"] == [f"../{name} {name}_B"]
    svtk("extract-features", "scp:data/wav.scp", "ark:f.ark")
    assert list(load("ark:f.ark")) == [f"{name}_B"]
    assert not Path("ran").exists()


@pytest.mark.parametrize("line", ["a.wav b.wav target", "a.wav b.wav 1", "1 a.wav b.wav", "a.wav,b.wav,True"])
@pytest.mark.parametrize("option", ["ndx", "key"])
def test_a_pair_of_recordings_needs_no_folders(line, option):
    wav("audio/a.wav"), wav("audio/b.wav")
    data = imported(**{"trn": None, "ndx": None, "key": None, option: [line]})
    assert (data["trials"], data["spk2utt"], len(data["wav.scp"])) == (["a b target"], ["a a"], 2)


def test_trials_whose_models_have_no_audio_say_so():
    assert "no list enrols '4321', '4322'" in svtk(*arguments(trn=None)).stderr


def test_sre05s_key_joins_the_models_of_one_person():
    key = ["M1 qqcc ENG 55 a 7 f x m", "M2 qqcc ENG 55 a 7 f x m", "F3 qqcc ENG 55 b 8 f x f"]
    key += ["M4 xxxx ENG 0 a 9 f x m", "M1 qsum ENG 56 x1 7 f x m"]
    models = ["M1", "M2", "F3", "M4"]
    trn, ndx = [f"{model} tqaa.sph:A" for model in models], [f"{m} qqcc {side}" for m in models for side in "AB"]
    trials = imported(trn=trn, ndx=ndx, key=None, segment_key=key)["trials"]
    assert len(trials) == 8
    assert [trial for trial in trials if " target" in trial] == [
        "M1 qqcc_A target", "M2 qqcc_A target", "F3 qqcc_B target"
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("side", "key"),
    [
        ("", ["x ENG 7 a 30 100 m", "y ENG 7 b 30 200 m"]),  # SRE04's lists have no side, and its key has
        (" a", ["segmentid\tsubjectid\tgender", "x.sph\t100\tmale", "y.sph\t200\tmale"]),  # SRE18: the reverse
    ],
)
def test_a_segment_key_and_the_lists_need_not_both_give_sides(side, key):
    wav("audio/x.wav"), wav("audio/y.wav")
    data = imported(trn=["7 m tqaa_A"], ndx=[f"7 m x{side}", f"7 m y{side}"], key=["7,100"], segment_key=key)
    assert [trial.split()[2] for trial in data["trials"]] == ["target", "nontarget"]


def test_a_key_with_no_side_does_not_speak_for_both():
    words = arguments(key=["4321,100", "4322,200"], segment_key=["qqcc 100"])
    refused(*words, says=["no speaker", "qqcc_A", "qqcc_B"])


@pytest.mark.parametrize("option", ["trn", "segment_key"])
def test_the_cts_supersets_key_is_a_training_set(option):
    key = ["filename segmentid subjectid speakerid sessionid corpusid phoneid gender language"]
    for n, (subject, sex) in enumerate([(70, "male"), (80, "male"), (80, "female"), (80, "female")]):
        wav(f"audio/data/{subject}/file{n}.wav")
        key.append(f"{subject}/file{n}.sph s{n} {subject} {subject // 80} {n} mx3 5 {sex} eng")
    data = imported(**{"trn": None, "ndx": None, "key": None, option: [line.replace(" ", "\t") for line in key]})
    assert (data["spk2utt"], data["spk2gender"]) == (["70 s0", "80 s1 s2 s3"], ["70 m", "80 f"])
    assert data["wav.scp"][1] == f"s1 {Path.cwd()}/audio/data/80/file1.wav"


@pytest.mark.parametrize(
    ("title", "form"),
    [
        ("", "{m} {t} {label}"),
        ("", "{m},{t},a,{label}"),
        ("label,model,test", "{n},{m},{t}"),
        ("", "{m} f {t} {label}"),
    ],
)
def test_lines_put_together_from_known_models_and_tails_read_as_they_stand(title, form, rng):
    """Models named like the labels would fool a reader that took any first cell for the model."""
    pairs = rng.permutation([(m, t) for m in range(12) for t in range(20)]).tolist()
    trials = [{"m": m, "t": f"t{t}_A", "n": (n := rng.integers(2)), "label": "nontarget"[3 * n :]} for m, t in pairs]
    lines = (form.format(**trial).replace("_A,a", ",a") for trial in trials)
    svtk("import-lists", "--key", text("key", title, *lines), "data")
    assert lines_of("data/trials") == ["{m} {t} {label}".format(**trial) for trial in trials]


def test_a_models_second_sex_is_found_on_a_line_with_nothing_else_new():
    refused(*arguments(ndx=[NDX[0], NDX[2], "4321 f tel/qqcc.sph:B"]), says=["list.ndx:3", "both m and f"])


def test_each_trial_keeps_its_own_of_many_conditions(rng):
    flags = rng.choice(["Y", "N"], (6, 70), p=[0.99, 0.01])
    lines = [f"m{n},t,a,target,{','.join(row)}" for n, row in enumerate(flags)]
    svtk("import-lists", "--key", text("key", header(70), *lines), "data")
    found = [set(line.split()[2:]) for line in lines_of("data/conditions")]
    assert found == [{f"c{n + 1}" for n in np.flatnonzero(row == "Y")} for row in flags]


@pytest.mark.parametrize("option", ["--ndx", "--key"])
@pytest.mark.parametrize(
    ("title", "form"),
    [
        ("model,test,truth", "{m},{t},{bit}"),
        ("utt1,utt2,label", "{m},{t},{bit}"),
        ("enrolid,testid,istarget", "{m},{t},{same}"),
        (",model,test,label", "{n},{m},{t},{bit}.0"),
        ("model,test,gt", "{m},{t},{word}"),
        ("", "{m} {t} {bit}.0"),
        ('"enroll" "test" "target"', '"{n}" "{m}" "{t}" {same}'),
        ("", "{m} {speaker} {t} 0.{n}"),
    ],
)
def test_a_key_that_measures_scores_is_imported_with_the_same_labels(option, title, form):
    rows = [{"n": n, "m": f"p{n // 2}", "t": f"t{n}", "speaker": f"p{n % 2}", "same": n in (0, 3)} for n in range(4)]
    rows = [row | {"bit": int(row["same"]), "word": "nontarget"[3 * row["same"] :]} for row in rows]
    svtk("import-lists", option, text("list", title, *(form.format(**row) for row in rows)), "data")
    assert lines_of("data/trials") == ["p0 t0 target", "p0 t1 nontarget", "p1 t2 nontarget", "p1 t3 target"]
    trials, targets = read_key("list")
    assert (list(trials), targets.tolist()) == ([(row["m"], row["t"]) for row in rows], [True, False, False, True])


def test_pairs_with_no_endings_keep_their_folders():
    svtk("import-lists", "--key", text("key", "utt1,utt2,label", "a/x/1,a/y/1,1", "a/x/1,b/z/1,0"), "data")
    assert lines_of("data/trials") == ["a/x/1 a/y/1 target", "a/x/1 b/z/1 nontarget"]


@pytest.mark.parametrize("key", [KEY, ["4321,100", "4322,200"]])
def test_a_key_of_either_kind_may_come_down_a_pipe(key):
    words = arguments(key=None, segment_key=["qqcc a 100", "qqcc b 200"])
    svtk(*words, "--key", f"cat {text('piped', *key)} |")
    assert lines_of("data/trials") == TRIALS


def test_models_numbered_from_0_are_not_taken_for_labels():
    data = imported(trn=["0 m tqaa_A", "1 f tqaa_B"], ndx=["0 m qqcc_A", "1 f qqcc_B"], key=None)
    assert data["trials"] == ["0 qqcc_A", "1 qqcc_B"]
