#!/usr/bin/env bash
# Runs every command once, on tiny inputs. test_processes.py starts it in an empty folder that holds tiny.onnx.
set -euo pipefail

# For a command whose real work is too long here: it must get as far as refusing its input, in one line.
refuses() {
  local status=0
  "${@:2}" 2>refusal || status=$?
  if ((status == 0)) || [[ $(wc -l <refusal) -ne 1 ]] || ! grep -q "$1" refusal; then
    cat refusal >&2
    exit 1
  fi
}

echo "== corpus"
svtk make-synthetic-corpus --speakers=10 --seconds=2 corpus
svtk validate-corpus corpus
svtk import-corpus corpus data
svtk import-lists --key corpus/lists/eval.key key
svtk subset-data --sex=f data/eval women
svtk export-data women kaldi
svtk split-speakers --pattern '(?P<speaker>eval\d+)-(?P<session>\d)' corpus/audio/eval split
svtk make-pairs data/eval/spk2utt data/eval/wav.scp pairs
mkdir empty
refuses SPEAKERS.TXT svtk prepare-librispeech --from empty librisre
refuses empty svtk prepare-bundled-data empty bundled

echo "== audio and features"
svtk detect-speech scp:women/wav.scp ark:vad.ark
svtk augment-data women augmented
svtk extract-features --num-ceps=6 --deltas=0 scp:data/train/wav.scp ark,scp:train.ark,train.scp
svtk extract-features --num-ceps=6 --deltas=0 scp:data/eval/wav.scp ark,scp:eval.ark,eval.scp
svtk contaminate data/eval scp:eval.scp ark:mixed.ark

echo "== gmm"
svtk train-ubm --num-gauss=4 --num-iters=0 scp:train.scp start.npz
svtk acc-ubm-stats start.npz scp:train.scp stats.npz
svtk update-ubm start.npz scp:train.scp stats.npz ubm.npz
svtk convert-ubm ubm.npz final.dubm
svtk map-adapt --spk2utt data/eval/spk2utt ubm.npz scp:eval.scp ark:means.ark

echo "== vectors"
supervectors() {
  svtk map-adapt "${@:3}" ubm.npz "scp:$1.scp" ark:- | svtk make-supervectors ubm.npz ark:- ark:- |
    svtk normalise-length ark:- "ark:$2.ark"
}
supervectors train background --spk2utt data/train/spk2utt --parts=3
supervectors eval models --spk2utt data/eval/spk2utt --parts=3
supervectors eval tests
svtk taylor-orders --at=ubm ubm.npz ark:means.ark scp:eval.scp pairs ark:orders.ark
svtk train-lda --rank=4 ark:background.ark ark:models.ark lda.npz
svtk train-nap --rank=2 ark:background.ark nap.npz
svtk train-wccn --rank=2 ark:background.ark wccn.npz
svtk apply-projection nap.npz ark:tests.ark ark:projected.ark

echo "== svm"
svtk train-svm ark:models.ark ark:background.ark part.npz
svtk merge-svms part.npz linear.npz
svtk train-fsvm --kernel=radial ark:models.ark ark:background.ark fuzzy.npz

echo "== ivector"
svtk compute-ivector-stats ubm.npz scp:train.scp ark:counts.ark
svtk train-ivector-extractor --rank=4 --num-iters=0 ubm.npz ark:counts.ark first.npz
svtk acc-ivector-stats ubm.npz first.npz ark:counts.ark sums.npz
svtk update-ivector-extractor first.npz ark:counts.ark sums.npz extractor.npz
svtk extract-ivectors ubm.npz extractor.npz scp:eval.scp ark:ivectors.ark
svtk train-whitening ark:ivectors.ark whitening.npz
svtk train-plda --utt2spk data/eval/utt2spk ark:ivectors.ark plda.npz
svtk adapt-plda plda.npz ark:ivectors.ark adapted.npz
svtk convert-plda plda.npz plda
svtk train-isv --utt2spk data/train/utt2spk ubm.npz ark:counts.ark isv.npz
svtk train-jfa --utt2spk data/train/utt2spk ubm.npz ark:counts.ark jfa.npz

echo "== scores"
trials=data/eval/trials
svtk score gmm ubm.npz ark:means.ark scp:eval.scp $trials gmm
svtk score svm fuzzy.npz ark:tests.ark $trials svm
svtk score cosine ark:models.ark ark:tests.ark pairs cosine
svtk score plda --spk2utt data/eval/spk2utt plda.npz ark:ivectors.ark ark:ivectors.ark $trials ivector
svtk score isv --spk2utt data/eval/spk2utt ubm.npz isv.npz scp:eval.scp scp:eval.scp $trials isv
svtk score jfa --spk2utt data/eval/spk2utt ubm.npz jfa.npz scp:eval.scp scp:eval.scp $trials jfa
svtk normalise-scores --method=z --model-cohort cosine gmm normalised
svtk fuse --output fused gmm svm
svtk train-calibration --output calibration.npz $trials gmm svm
svtk apply-calibration --output llr calibration.npz gmm svm
svtk merge-scores --output scores/eval/llr $trials llr
svtk write-submission $trials llr submission
svtk read-submission $trials submission returned
svtk eval-eer-dcf --bootstrap=20 $trials llr
svtk compare-systems --bootstrap=100 $trials gmm svm
echo "SPEAKER talk 1 0 2 <NA> <NA> ann <NA> <NA>" >talk.rttm
svtk eval-der talk.rttm talk.rttm
svtk plot-det --output det.pdf $trials llr
svtk plot-calibration --output calibration.png $trials llr
printf '%s\n' 'title = "t"' 'main = "llr"' '[[table]]' 'title = "t"' 'rows = [["llr", "fused"]]' >report.toml
mkdir exp exp/data
cp -R scores exp
cp -R data/eval exp/data
svtk report --bootstrap=20 report.toml exp

echo "== files"
svtk merge-scp train.scp eval.scp all.scp
svtk copy-table scp:all.scp npz:all.npz
svtk describe fuzzy.npz

echo "== system"
cat >design.toml <<END
detector = "energy"
crops = { short = { count = 120 }, cohort = { count = 30 } }
augmentation = { min-seconds = 1, max-seconds = 2, speeds = [1.0], clean-share = 0.8 }
front-end = { crops = "short", num-ceps = 6, deltas = 0, normalise = "mean", num-gauss = 4, ubm-frames = 3000 }
analysers = { gmm = {}, covariance = { statistics = "covariance" } }
[branches]
nap = { analyser = "gmm", crops = "short", kind = "nap", rank = 2 }
wccn = { analyser = "gmm", crops = "short", kind = "wccn", rank = 3, cohort = 30 }
ivector = { analyser = "gmm", crops = "short", kind = "plda", rank = 4, cohort = 30 }
covariance = { analyser = "covariance", crops = "short", kind = "plda", rank = 4 }
END
network=(--model tiny.onnx --model-kind 3d-speaker)
svtk train-system --nj=1 --design design.toml data/train raw
svtk calibrate-system --nj=1 --channels=3 --system raw data/dev system
svtk apply-system --nj=2 --system system data/eval applied # its jobs are svtk run-tasks
svtk train-network --steps=1 --batch=2 --planes=2 --width=8 --blocks=0 data/train speaker.onnx
svtk quantise-network speaker.onnx data/train fast.onnx
svtk train-detector --steps=1 --batch=2 data/train data/dev corpus/audio/eval detector.onnx
svtk check-network "${network[@]}"
svtk extract-embeddings --nj=1 --vad=none "${network[@]}" scp:women/wav.scp ark:embeddings.ark
svtk make-system --nj=1 --channels=3 "${network[@]}" --system raw --data data/dev made
svtk add-network --nj=1 --crops=24 "${network[@]}" --system raw data/train with-network
svtk pack-system --detector=energy --ivector-branch ubm.npz extractor.npz plda.npz packed
echo --sample=2 >impostors.conf
svtk pack-taylor-system --detector=energy --impostors-config impostors.conf ubm.npz data/train scp:train.scp taylor
echo --parts=3 >parts.conf
svtk pack-fsvm-system --detector=energy --{class,target,test}-config=parts.conf \
  --sex ubm.npz lda.npz ark:background.ark ark:models.ark fsvm
audio=corpus/audio/eval
svtk verify system --enroll $audio/eval00-1-?.wav --test $audio/eval00-2-0.wav
svtk enroll --system system store.db ann $audio/eval00-1-?.wav
svtk enroll --force store.db ob $audio/eval01-1-[01].wav
svtk rename-speaker store.db ob bo
svtk list-recordings store.db bo
svtk remove-recording store.db bo 2
svtk diarize --nj=1 --store store.db $audio/eval00-2-0.wav >found.rttm
svtk search --nj=1 --store store.db --speaker ann --in $audio/eval00-2-0.wav
svtk cluster --nj=1 --system system $audio/eval00-1-?.wav
svtk audit-labels --nj=1 --system system women
svtk identify store.db $audio/eval00-2-0.wav
svtk remove-speaker store.db bo
svtk list-speakers store.db
svtk update-store store.db system
refuses "at least 15" svtk adapt-system --nj=1 --system system $audio/eval00-1-?.wav adapted

echo "== jobs"
svtk copy-recipes copy
svtk recipe sre --help
refuses absent svtk demo absent
refuses absent svtk sweep taylor --set taylor-svm.cost=1,10 absent sweep
svtk run-local JOB=1:2 log/JOB.log true
refuses "range of jobs" svtk run-slurm JOB=2:1 log/JOB.log true
svtk code-digest
printf '%s\0' 1 code-digest '' | svtk serve-steps
svtk gather-settings --set ubm.num-gauss=2 --set demo.seed=1 copy/conf copy/conf settings
svtk lock-folder 9 . 9>.lock
svtk run-step --nj=1 --split table eval.scp step svtk copy-table 'scp:{part}' ark:feats/copy.ark
touch steps/order
svtk remove-results 'absent/*'
svtk clean-exp .
