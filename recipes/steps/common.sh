# shellcheck shell=bash
# Options, stages and steps. A recipe sources this file and calls `begin "$@"`; from then on it works inside EXP, so
# that users' paths never enter a table specifier.

recipes=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
conf=${recipes%/*}/conf
nj=0
cmd=
first_stage=1
last_stage=99
allow_commands=--allow-commands=false
mode=--check=false

die() {
  printf '%s\n' "$0: $*" >&2
  exit 2
}

usage() {
  cat <<END
Usage: $0 [options] CORPUS EXP

CORPUS holds lists/ and audio/, or the Kaldi directories train/, eval/ and, if you have it, dev/. It is only read.
A second run redoes only what is missing or out of date.

  --nj N            jobs for each heavy step (default: one for each core)
  --cmd CMD         a launcher in Kaldi's convention, such as "svtk run-slurm --mem 4G" (default: local processes)
  --stage S         start at stage S; the earlier ones must be up to date
  --stop-stage S    stop after stage S
  --conf DIR        the folder of settings (default: $conf)
  --allow-commands  run the commands in CORPUS's wav.scp files

Stages:
$(sed -n 's/^stage \([0-9]*\) "\(.*\)"$/  \1  \2/p' "$0")
END
}

parse_options() {
  local paths=()
  while (($#)); do
    case $1 in
      -h | --help) usage && exit ;;
      --allow-commands) allow_commands=--allow-commands=true ;;
      --nj=* | --cmd=* | --stage=* | --stop-stage=* | --conf=*) set -- "" "${1%%=*}" "${1#*=}" "${@:2}" ;;
      --nj | --cmd | --stage | --stop-stage | --conf)
        (($# > 1)) || die "$1 needs a value"
        [[ $1 == --c* || $2 =~ ^[0-9]{1,5}$ ]] || die "$1: expected a whole number, found '$2'"
        case $1 in
          --nj) nj=$((10#$2)) ;;
          --stage) first_stage=$((10#$2)) ;;
          --stop-stage) last_stage=$((10#$2)) ;;
          --cmd) cmd=$2 ;;
          --conf) conf=$2 ;;
        esac
        shift
        ;;
      --) paths+=("${@:2}") && break ;;
      -*) die "unknown option $1 (see --help)" ;;
      *) paths+=("$1") ;;
    esac
    shift
  done
  ((${#paths[@]} == 2)) || die "expected CORPUS and EXP, found ${#paths[@]} paths (see --help)"
  corpus=${paths[0]} exp=${paths[1]}
}

# The physical path of a folder, which need not exist yet.
absolute() {
  local path=$1
  [[ $path == /* ]] || path=$PWD/$path
  if [[ -d $path ]]; then (cd "$path" && pwd -P); else printf '%s/%s\n' "$(absolute "$(dirname "$path")")" "$(basename "$path")"; fi
}

find_svtk() {
  command -v svtk >/dev/null || PATH=${recipes%/*}/.venv/bin:$PATH
  command -v svtk >/dev/null || die "svtk is not on PATH: install it, or run scripts/demo.sh once"
  PATH=$(absolute "$(dirname "$(command -v svtk)")"):$PATH
}

# claim EXP [NAME...]: makes EXP, unless it holds a user's own files under these names or those that recipes write.
# A Kaldi working folder has its own data/train and steps/, for example.
claim() {
  local exp=$1
  [[ ! -e $exp/.lock && ! -e $exp/steps/order ]] || return 0
  local names=("${@:2}" feats means pairs plots projections scores steps svm system ubm vectors work) name
  names+=(calibration.npz report.html results.json results.txt)
  [[ -e $exp/data/sets ]] || names+=(data/train data/dev data/eval)
  for name in "${names[@]}"; do
    if [[ -f $exp/$name || -n $(ls -A "$exp/$name" 2>/dev/null) ]]; then
      die "$exp/$name is not from a recipe, and could be overwritten; choose another EXP"
    fi
  done
  mkdir -p "$exp"
  : >>"$exp/.lock"
}

begin() {
  parse_options "$@"
  find_svtk
  [[ -d $corpus ]] || die "$corpus: expected the folder of a corpus"
  [[ -d $conf ]] || die "$conf: expected a folder of settings"
  origin=$PWD corpus=$(absolute "$corpus") conf=$(absolute "$conf") exp=$(absolute "$exp")
  [[ $corpus != "$exp" && $corpus/ != "$exp"/data/* ]] || die "EXP would write into CORPUS; choose another folder"
  claim "$exp"
  cd "$exp" || exit
  exec 9>>.lock
  svtk lock-folder 9 "$exp"
  mkdir -p steps
  : >steps/order
  trap 'interrupted 130' INT
  trap 'interrupted 143' TERM HUP
}

interrupted() {
  trap '' INT TERM HUP
  [[ -z ${running:-} ]] || kill "$running" 2>/dev/null || true
  wait
  exit "$1"
}

# stage NUMBER TITLE. Stages before --stage run nothing, but are checked, so that nothing stale is built on.
stage() {
  (($1 <= last_stage)) || exit 0
  if (($1 < first_stage)); then mode=--check=true; else mode=--check=false; fi
  printf '== Stage %s: %s\n' "$1" "$2" >&2
}

run_step() {
  # In the background, because bash runs a trap only between foreground commands.
  svtk run-step "$mode" --nj "$nj" --cmd-directory "$origin" "$@" &
  running=$!
  wait "$running"
  running=
}

# step NAME COMMAND...: light work, done here.
step() {
  echo "$1" >>steps/order
  run_step "$@"
}

# job NAME COMMAND...: heavy work that cannot be split, done through --cmd.
job() {
  echo "$1" >>steps/order
  run_step --cmd "$cmd" "$@"
}

# jobs_over KIND LIST SIZES NAME COMMAND... ::: MERGE...: heavy work in --nj jobs. See `svtk run-step --help`.
jobs_over() {
  echo "$4" >>steps/order
  run_step --cmd "$cmd" --split "$1" "$2" ${3:+--sizes "$3"} "${@:4}"
}

# prepare_data [VALIDATE-CORPUS OPTIONS]: writes data/SET, and sets `test_sets`.
prepare_data() {
  step validate svtk validate-corpus "$allow_commands" --base "$origin" "$@" "$corpus"
  step import svtk import-corpus --replace --base "$origin" "$corpus" data
  test_sets=(eval)
  if grep -q '^dev ' data/sets; then test_sets=(dev eval); fi
}

has_key() { grep -qx "$1 labelled" data/sets; }

# report RECIPE
report() {
  job report svtk report --config "$conf/report.conf" ${SVTK_REPORT_NOTE:+--note "$SVTK_REPORT_NOTE"} "$recipes/$1/report.toml" .
  cat results.txt
  printf '\nScores: %s/scores\nPlots:  %s/plots\nReport: %s/report.html\n' "$exp" "$exp" "$exp"
}

# shellcheck source=recipes/steps/methods.sh
source "$recipes/steps/methods.sh"
