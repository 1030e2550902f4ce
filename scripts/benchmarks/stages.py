"""Each stage's time and memory, on a small input and on ten times as much."""

from contextlib import chdir

import lists
from measuring import measure

from svtk.io.text import read_groups, read_lines, read_map, write_lines

# In order: later stages read what earlier ones wrote. Those that learn from a fixed amount of audio, such as
# train-system, are timed in the recipes, as are those on a corpus's lists. apply-system has a benchmark of its own.
STAGES = """
detect-speech --vad network scp:data/wav.scp ark:vad.ark
augment-data --copies 1 data augmented
extract-features scp:data/wav.scp ark,scp:f.ark,f.scp
contaminate data scp:f.scp ark:mixed.ark
copy-table scp:f.scp ark:copy.ark
train-ubm --init-frames 20000 --num-iters 1 scp:f.scp ubm.npz
acc-ubm-stats ubm.npz scp:f.scp stats.npz
update-ubm ubm.npz scp:f.scp stats.npz next.npz
map-adapt --spk2utt data/spk2utt ubm.npz scp:f.scp ark:models.ark
map-adapt --spk2utt data/spk2utt --parts 10 --repeats 2 ubm.npz scp:f.scp ark:parts.ark
map-adapt ubm.npz scp:f.scp ark:means.ark
score gmm ubm.npz ark:models.ark scp:f.scp data/trials scores
taylor-orders ubm.npz ark:models.ark scp:f.scp data/trials ark:taylor.ark
make-supervectors ubm.npz ark:parts.ark ark:p.ark
make-supervectors ubm.npz ark:models.ark ark:m.ark
make-supervectors ubm.npz ark:means.ark ark:v.ark
normalise-length ark:v.ark ark:unit.ark
train-lda --utt2spk data/utt2spk ark:v.ark lda.npz
train-wccn --utt2spk data/utt2spk ark:v.ark wccn.npz
train-nap --rank 10 --utt2spk data/utt2spk ark:v.ark nap.npz
apply-projection nap.npz ark:v.ark ark:projected.ark
copy-table --include background ark:v.ark ark:b.ark
train-svm ark:m.ark ark:b.ark svm.npz
train-fsvm --kernel radial ark:p.ark ark:b.ark fsvm.npz
score svm svm.npz ark:v.ark data/trials scores
score cosine ark:m.ark ark:v.ark data/trials scores
compute-ivector-stats ubm.npz scp:f.scp ark,scp:s.ark,s.scp
train-ivector-extractor --rank 20 --num-iters 1 ubm.npz scp:s.scp t.npz
acc-ivector-stats ubm.npz t.npz scp:s.scp sums.npz
update-ivector-extractor t.npz scp:s.scp sums.npz next.npz
extract-ivectors ubm.npz t.npz scp:s.scp ark:i.ark
train-whitening ark:i.ark white.npz
train-plda --utt2spk data/utt2spk ark:i.ark plda.npz
adapt-plda plda.npz ark:i.ark adapted.npz
score plda --spk2utt data/spk2utt plda.npz ark:i.ark ark:i.ark data/trials scores
normalise-scores --method s --model-cohort b --test-cohort b a normalised
fuse --output fused a b
train-calibration --output fusion.npz key a b
apply-calibration --output ratios fusion.npz a b
merge-scores --output merged key a
eval-eer-dcf key a
compare-systems key a b
plot-det --output det.png key a b
""".strip().splitlines()


def _write_inputs(count: int, size: float) -> None:
    """Dev's first models with their enrolments and own tests, `count` times over under new ids; and score files."""
    models = dict(list(read_groups("../data/dev/spk2utt").items())[: max(5, round(10 * size))])
    trials = [line.split() for _, line in read_lines("../data/dev/trials")]
    speakers = {test: model for model, test, label in trials if model in models and label == "target"}
    trials = [trial for trial in trials if trial[0] in models and trial[1] in speakers]
    speakers |= {key: model for model, keys in models.items() for key in keys}
    wavs, copies = {key: path for key, path in read_map("../pcm.scp").items() if key in speakers}, range(count)
    write_lines("data/wav.scp", (f"{n}-{key} {path}" for n in copies for key, path in wavs.items()))
    write_lines("data/utt2spk", (f"{n}-{key} {n}-{speakers[key]}" for n in copies for key in wavs))
    write_lines("data/spk2utt", (" ".join(f"{n}-{key}" for key in (m, *models[m])) for n in copies for m in models))
    write_lines("data/trials", (f"{n}-{m} {n}-{test} {label}" for n in copies for m, test, label in trials))
    write_lines("background", (f"0-{key}" for key in wavs))
    lists.write_lists(100, round(2000 * size) * count)
    print(
        f"x{count}: {count * len(wavs)} files, {count * len(models)} models and {count * len(trials)} trials; ", end=""
    )
    print(f"{round(2000 * size) * count * 100} trials for the stages on scores")


def run(size: float) -> None:
    for count in (1, 10):
        measure(f"rm -rf x{count}; mkdir -p x{count}/data")
        with chdir(f"x{count}"):
            _write_inputs(count, size)
    print("| Stage | Small (s) | Large (s) | Large (MB) |\n|---|---|---|---|")
    for words in STAGES:
        one, ten = (measure(f"cd x{count}; svtk {words}") for count in (1, 10))
        print(f"| `{words}` | {one.seconds:.1f} | {ten.seconds:.1f} | {ten.megabytes:.0f} |", flush=True)
    measure("rm -r x1 x10")
