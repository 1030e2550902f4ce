"""The one reader of keys and scores: other toolkits' layouts, their ids, gzip, and files that were cut."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from helpers import lines_of, text
from hypothesis import given
from hypothesis import strategies as st

from svtk.errors import InputError
from svtk.io import listing
from svtk.io.text import read_map, write_lines
from svtk.io.trials import read_full_key, read_key, read_pairs, read_scores, read_scores_of, write_scores
from svtk.trials import Trials

SCORES = [0.71, 0.12, 0.33, 0.41, 0.8, -0.05, 0.65, 0.2]
TARGETS = [True, False] * 4


def written(name, form):
    """`form` is a header, a line feed and a row's form; or only the last."""
    *header, row = form.split("\n")
    cells = (
        {"n": n, "m": f"p{n // 2}/v1/01", "t": f"p{n % 3}/v2/01", "score": score, "comma": str(score).replace(".", ",")}
        | {"word": "target" if same else "nontarget", "bit": int(same), "bool": same}
        for n, (score, same) in enumerate(zip(SCORES, TARGETS, strict=True))
    )
    return text(name, *header, *(row.format(**each) for each in cells))


@pytest.mark.parametrize(
    "form",
    [
        "{m}.wav {t}.wav {score} {word}",  # WeSpeaker
        "{m} {t} {bit} {score:f}",  # SpeechBrain
        "{m}.wav {t}.wav {word} {score}",  # 3D-Speaker
        "{score} {m}.m4a {t}.m4a",  # VoxSRC
        "{bit} {m} {t} {score}",
        "enroll,test,score\n{m},{t},{score}",
        ',test,enroll,score,seconds\n{n},"{t}","{m}",{score},',
        "utt1;utt2;cos_sim\n{m};{t};{comma}\r",
        "# made by hand\n# model test score\n  {m} \t{t}   {score} ",
        "{m}, {t}, {score},,",
        "modelid\tsegmentid\tside\tLLR\n{m}\t{t}.sph\ta\t{score}",
        '"{m}" "{t}" {score}',  # R's write.table, and then with its default header and row names
        '"model" "test" "score"\n"{n}" "{m}" "{t}" {score}',
        "sep=;\n## enrolment vs test\n{m};{t};{comma}",
        "1conv4w n 1conv4w m {m} {t} a f {score}",
    ],
)
def test_score_layouts(form):
    trials, _ = read_key(written("key", "{bit} {m}.wav {t}.wav"))
    assert read_scores_of(written("scores", form), trials).tolist() == SCORES


@pytest.mark.parametrize(
    "form",
    [
        "{bit} {m}.wav {t}.wav",  # VoxCeleb
        "{m} {t}.wav {bit}",  # CN-Celeb
        "{m},{t},{bool}",
        "enroll;test;target\n{m};{t};{bool}",
        "enroll test target\n{m} {t} {word}",
        "{m} {t}_A {word} Y N N N N Y Y Y",  # Kaldi's SRE08
        "{m},{t}.sph,A,{word},Y,N,Y,N,N,N",  # SRE12
        "{m} f {t}.sph:A {word}",
        "{t}_a 2 3 4 5 6 7 8 9 {m} 11 12 13 14 15 {word} 17",  # SRE06
        "{m} {t} {score} {word}",
    ],
)
def test_key_layouts(form):
    trials, targets = read_key(written("key", form))
    assert targets.tolist() == TARGETS
    assert read_scores_of(written("scores", "{m} {t} {score}"), trials).tolist() == SCORES
    assert list(read_pairs("key")) == list(trials)


@pytest.mark.parametrize(
    ("title", "form", "model"),
    [
        ("", "{claimed} {real} {probe} {score}", "{claimed}"),
        ("", "{claimed} {claimed}m {real} {probe} {score}", "{claimed}m"),
        ("# claimed_id real_id test_label score", "{claimed} {real} {probe} {score}", "{claimed}"),
        (
            "probe_template_id,probe_subject_id,probe_key,bio_ref_template_id,bio_ref_subject_id,score",
            "{probe},{real},{probe},{claimed}m,{claimed},{score}",
            "{claimed}m",
        ),
    ],
)
@pytest.mark.parametrize("people", [("ann", "bo", "cy"), ("1", "2", "3")])
def test_in_bobs_files_a_target_has_equal_claimed_and_real_ids(title, form, model, people):
    rows = [
        {"claimed": people[n % 3], "real": people[(n + (not same)) % 3], "probe": f"x/{n}.wav", "score": score}
        for n, (score, same) in enumerate(zip(SCORES, TARGETS, strict=True))
    ]
    trials, targets = read_key(name := text("bob", title, *(form.format(**row) for row in rows)))
    assert list(trials) == [(model.format(**row), row["probe"]) for row in rows]
    assert (targets.tolist(), read_scores_of(name, trials).tolist()) == (TARGETS, SCORES)


def test_bobs_targets_may_all_come_late():
    lines = [f"ann bo probe{n} 0.{n}" for n in range(1200)]
    assert np.flatnonzero(read_key(text("bob", *lines, "ann ann last 2.5"))[1]).tolist() == [1200]


def test_comments_and_a_repeated_header_are_no_trials():
    lines = "model test score", "a b 1", "# c 2", "model test score", "a d 3"
    trials, scores = read_scores(text("joined", *lines))
    assert (list(trials), scores.tolist()) == ([("a", "b"), ("a", "d")], [1, 3])
    assert list(read_pairs(text("pairs", "# enroll vs test", "a b target", "# c target"))) == [("a", "b")]


def test_flags_are_conditions_and_unscored_trials_are_left_out(caplog):
    rows = "m,x,a,target,Y,N,Y", "m,x,b,nontarget,Y,Y,N", "m,y,a,target,N,Y,N", "m,z,a,bad,Y,Y,N"
    trials, targets, conditions = read_full_key(text("key", *(row + ",N" * 7 for row in rows)))
    assert (trials.tests, targets.tolist()) == (["x_A", "x_B"], [True, False])
    assert (conditions["condition1"].tolist(), conditions["condition2"].tolist()) == ([False, True], [True, False])
    assert "left out 2 trials" in caplog.text
    _, targets, conditions = read_full_key(text("sre12", "1,t.sph,A,known_nontarget,Y,N,Y,N,N,N"))
    assert not targets[0] and [name for name, mask in conditions.items() if mask[0]] == ["column5", "condition2"]


@pytest.mark.parametrize(
    ("reader", "lines", "says"),
    [
        (read_key, ["1 a 0", "0 b 1"], "`model test label` or `label model test`"),
        (read_scores, ["a b 1 0", "a c 0 1"], "`model test score label` or `model test label score`"),
        (read_scores, ["model,test,score,llr", "a,b,1,2"], "one column of scores, found score and llr"),
        (read_scores, ["model,test,x,y", "a,b,1,2"], "a column named score"),
        (read_scores, ["model,test,score", "", "a,b,1", "a,c,"], "list:4: expected `model test score`"),
        (read_scores, ["1.5 a 3", "1.5 b 1"], "`model test score` or `score model test`"),
        (read_scores, ["a b 1", "a c 2 3"], "list:2"),
        (read_key, ["model test side label", "m x a 1", "", "m x c 0"], "list:4: expected the side A or B"),
        (read_key, ["model,test,side,label", "m,x.sph,a,1", "m,x,A,0"], "list:3: duplicate"),
    ],
)
def test_two_readings_or_a_faulty_line_are_named(reader, lines, says):
    with pytest.raises(InputError, match=says):
        reader(text("list", *lines))


@pytest.mark.parametrize(
    "ids", [("1", "0"), ("a,b", "c;d"), ("x^", "#1"), ("model", "test"), ("target", '"q'), ("NA", "é")]
)
def test_any_text_is_an_id_in_our_own_layout(ids):
    trials, scores = read_scores(text("scores", f"{' '.join(ids)} 3", f"{ids[0]} other 1"))
    assert (next(iter(trials)), scores.tolist()) == (ids, [3, 1])
    assert list(read_key(text("key", f"{' '.join(ids)} target", f"{ids[0]} other imp"))[0]) == list(trials)


@pytest.mark.parametrize(("ours", "theirs"), [(["a/1.wav"], ["b/1.wav"]), (["a/1", "b/1"], ["1"]), (["x_B"], ["x"])])
def test_ids_that_could_be_another_recording_do_not_match(ours, theirs):
    trials = read_pairs(text("pairs", *(f"m {name}" for name in ours)))
    with pytest.raises(InputError, match="found 0 of them"):
        read_scores_of(text("scores", *(f"m {name} 1" for name in theirs)), trials)


@given(st.integers(0, 1 << 30), st.sampled_from([3, 60]))
def test_blocks_and_order_change_nothing(monkeypatch, seed, ids):
    """With few ids the trials are joined through a table of all pairs, and with many by sorting."""
    rng = np.random.default_rng(seed)
    truth = {(f"m{m}", f"t{t}"): rng.normal() for m, t in rng.integers(ids, size=(200, 2))}
    monkeypatch.setattr(listing, "_BLOCK_BYTES", int(rng.integers(30, 900)))
    lines = [f"{m} {t} {score}" + rng.choice(["", " ", "\n"], p=[0.9, 0.05, 0.05]) for (m, t), score in truth.items()]
    wanted = read_pairs(text("pairs", *map(" ".join, list(truth)[1:])))
    assert read_scores_of(text("scores", *rng.permutation(lines)), wanted).tolist() == list(truth.values())[1:]
    with pytest.raises(InputError, match=f"scores:{len(lines_of('scores')) + 1}: duplicate"):
        read_scores(text("scores", *lines_of("scores"), lines[0]))
    with pytest.raises(InputError, match="missing is 'm0 absent'"):
        read_scores_of(text("scores", *lines), read_pairs(text("pairs", "m0 absent")))


def ours(name, scores):
    write_scores(name, Trials(["m"], list("abcdefgh"), np.zeros(8, int), np.arange(8)), np.array(scores))
    return Path(name)


def test_our_own_file_cut_anywhere_is_refused():
    whole = ours("scores", [1.0] * 7 + [1234.5]).read_bytes()
    for size in range(len(whole) - 1):
        Path("scores").write_bytes(whole[:size])
        with pytest.raises(InputError):
            read_scores("scores")
    assert read_scores(text("scores", "m a 7"))[1].tolist() == [7]  # another tool has overwritten it
    assert [path.name for path in Path().glob("[!.]*")] == ["scores"]


def test_a_cut_copy_is_refused_too():
    whole = ours("scores", np.arange(1, 9) / 9.1).read_bytes()
    Path("copy").write_bytes(whole[:-1])
    assert len(read_scores("copy")[1]) == 8
    Path("copy").write_bytes(whole[:-8])
    with pytest.raises(InputError, match="copy:8: the file looks truncated"):
        read_scores("copy")


def test_gzip_is_written_and_read(stage):
    stage("fuse", "--output=out.gz", ours("scores.gz", SCORES))
    assert gzip.decompress(Path("out.gz").read_bytes()).startswith(b"m a 0.71\n")
    assert read_scores("out.gz")[1].tolist() == SCORES
    write_lines("map.gz", ["a b"])
    assert Path("map.gz").read_bytes()[:2] == b"\x1f\x8b" and read_map("map.gz") == {"a": "b"}
    Path("out.gz").write_bytes(Path("out.gz").read_bytes()[:-9])
    with pytest.raises(InputError, match="truncated or damaged gzip"):
        read_scores("out.gz")


def test_distances_are_said_to_look_reversed(figures, caplog):
    key = written("key", "{bit} {m} {t}")
    assert figures(key, written("scores", "{m} {t} {score}"))["eer_percent"] == 25 and not caplog.text
    distances = [f"{m} {t} {1 - float(score)}" for m, t, score in map(str.split, lines_of("scores"))]
    assert figures(key, text("distances", *distances))["eer_percent"] == 75
    assert "sign looks reversed" in caplog.text


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=8, max_size=8))
def test_written_scores_keep_twelve_digits(scores):
    assert read_scores(str(ours("scores", scores)))[1].tolist() == pytest.approx(scores, rel=1e-11, abs=0)
