# shellcheck shell=bash
# A recipe's options and its folder. A recipe sources this file and calls `begin "$@"`. From then on it works inside
# EXP, where every path is a plain word: users' paths never enter a table specifier, and recipes need few quotes.

recipes=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
default_conf=${recipes%/*}/conf
conf=settings # in EXP: the default conf/, overlaid with --conf and then --set
user_conf=$default_conf
overrides=()
nj=0
cmd=
first_stage=1
last_stage=99999
stop_after=
allow_commands=--allow-commands=false
replace=--replace=false
own_features=--own-features=false
takes_features=false # a recipe that can do without audio sets this before `begin`
own_options=" "
own_help=

die() {
  printf '%s\n' "$0: $*" >&2
  exit 2
}

# option NAME DEFAULT HELP, before `begin`: gives one recipe the option --NAME, and the variable NAME with _ for -.
# With the default `false` it is a flag.
option() {
  local usage=--$1
  [[ $2 == false ]] || usage+=" X"
  printf -v "${1//-/_}" %s "$2"
  printf -v own_help '%s  %-17s %s\n' "$own_help" "$usage" "$3"
  own_options+="${usage/ /=} "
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
  --stop-after FILE stop once FILE in EXP is made, such as scores/dev/gmm-ubm
  --conf DIR        files of settings to use in place of those in $default_conf
  --set FILE.KEY=V  change one setting, such as ubm.num-gauss=512; may be repeated
  --allow-commands  run the commands in CORPUS's wav.scp files
  --own-features    take the feats.scp of each Kaldi directory in place of its audio (default where there is no wav.scp)
  --replace         overwrite lists in EXP/data that were changed by hand
$own_help
Stages:
$(sed -n 's/^stage \([0-9]*\) "\(.*\)"$/  \1  \2/p' "$0")
END
}

set_option() {
  local name=${1#--}
  [[ $1 != --nj && $1 != --*stage || $2 =~ ^[0-9]{1,5}$ ]] || die "$1: expected a whole number, found '$2'"
  case $1 in
    --nj) nj=$((10#$2)) ;;
    --stage) first_stage=$((10#$2)) ;;
    --stop-stage) last_stage=$((10#$2)) ;;
    --conf) user_conf=$2 ;;
    --set) overrides+=("$2") ;;
    *) printf -v "${name//-/_}" %s "$2" ;;
  esac
}

parse_options() {
  local paths=() valued=" --nj=X --cmd=X --stage=X --stop-stage=X --stop-after=X --conf=X --set=X $own_options"
  while (($#)); do
    case $1 in
      -h | --help) usage && exit ;;
      --allow-commands) allow_commands=--allow-commands=true ;;
      --own-features) own_features=--own-features=true ;;
      --replace) replace=--replace=true ;;
      --) paths+=("${@:2}") && break ;;
      -*)
        if [[ $valued == *" ${1%%=*}=X "* && $1 == *=* ]]; then
          set_option "${1%%=*}" "${1#*=}"
        elif [[ $valued == *" $1=X "* ]]; then
          (($# > 1)) || die "$1 needs a value"
          set_option "$1" "$2"
          shift
        elif [[ $own_options == *" $1 "* ]]; then
          set_option "$1" true
        else
          die "unknown option $1 (see --help)"
        fi
        ;;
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
  local names=("${@:2}" feats ivector means pairs plots projections scores settings steps svm tables ubm vectors work) name
  names+=(xvector system uncalibrated-system conditions.tsv)
  names+=(report.html results.json results.txt)
  [[ -e $exp/data/sets ]] || names+=(data/train data/dev data/eval)
  for name in "${names[@]}"; do
    if [[ -f $exp/$name || -n $(ls -A "$exp/$name" 2>/dev/null) ]]; then
      die "$exp/$name is not from a recipe, and could be overwritten. Nothing was written: move it away, or choose another EXP"
    fi
  done
  mkdir -p "$exp"
  : >>"$exp/.lock"
}

begin() {
  arguments=("$@")
  parse_options "$@"
  find_svtk
  [[ -d $corpus ]] || die "$corpus: expected the folder of a corpus"
  [[ -d $user_conf ]] || die "$user_conf: expected a folder of settings"
  origin=$PWD corpus=$(absolute "$corpus") user_conf=$(absolute "$user_conf") exp=$(absolute "$exp")
  [[ $corpus != "$exp" && $corpus/ != "$exp"/data/* ]] || die "EXP would write into CORPUS; choose another folder"
  local scripts=("$(absolute "$0")" "$recipes"/steps/*.sh)
  claim "$exp"
  cd "$exp" || exit
  if [[ -n ${SVTK_LIST_STEPS:-} ]]; then
    # See count_steps. A restricted shell with no PATH can neither run a command nor write a file.
    # shellcheck disable=SC2123
    PATH=/dev/null
    set +e -r
    return
  fi
  exec 9>>.lock
  svtk lock-folder 9 "$exp"
  # A sweep asks for a ledger of the recipe's own files, to tell later whether a point's scores still hold.
  SVTK_LEDGER=${SVTK_RECIPE_LEDGER:-} svtk gather-settings "${scripts[@]/#/--script=}" \
    ${overrides[@]+"${overrides[@]/#/--set=}"} "$default_conf" "$user_conf" "$conf"
  SVTK_CODE=$(svtk code-digest)
  export SVTK_CODE SVTK_CMD_DIRECTORY=$origin
  mkdir -p steps
  : >steps/order
  start_server
}

# setting VARIABLE FILE.KEY: a value from conf/FILE.conf that the recipe itself needs, such as a number of passes.
setting() {
  local file line value=
  for file in "$default_conf/${2%%.*}.conf" "$conf/${2%%.*}.conf"; do
    while IFS= read -r line || [[ -n $line ]]; do
      line=${line%%#*} line=${line//_/-}
      if [[ $line =~ --${2#*.}[[:space:]]*=(.*) ]]; then value=${BASH_REMATCH[1]//[[:space:]\"\']/}; fi
    done <"$file"
  done
  [[ $value =~ ^[0-9.,]*$ ]] || die "$2: expected numbers, found '$value'"
  [[ -z ${SVTK_LIST_STEPS:-} ]] || echo "reads $file"
  printf -v "$1" %s "$value"
}

# prepare_data [VALIDATE-CORPUS OPTIONS]: writes data/SET, and sets `test_sets`. Every recipe starts with it.
prepare_data() {
  step validate svtk validate-corpus "$allow_commands" "$own_features" --base "$origin" "$@" "$corpus"
  step import svtk import-corpus "$replace" "$own_features" --base "$origin" "$corpus" data
  if ! has_audio; then
    $takes_features || die "this recipe needs audio. The recipes taylor, fsvm and ivector take features in its place"
    svtk remove-results {,uncalibrated-}'system/*' # a system reads audio, so it is an earlier corpus's
  fi
  test_sets=(eval)
  if [[ $(<data/sets) == *"dev "* ]]; then test_sets=(dev eval); fi
  # What an earlier run made from a dev set, or from its key, must not outlive it.
  has_key dev || svtk remove-results conditions.tsv 'uncalibrated-system/*'
  [[ ${test_sets[0]} == dev ]] || svtk remove-results {scores,svm,means,pairs}/'dev[/-]*' {feats,vectors}/'*/*dev[./-]*'
  count_steps
}

has_audio() { [[ -f data/train/wav.scp ]]; }

has_key() { [[ $(<data/sets) == *"$1 labelled"* ]]; }

# report RECIPE [LAYOUT]
report() {
  job report svtk report --config "$conf/report.conf" ${SVTK_REPORT_NOTE:+--note "$SVTK_REPORT_NOTE"} \
    "$recipes/$1/${2:-report.toml}" .
  cat results.txt
  printf '\nScores: %s/scores\nTables: %s/tables\nPlots:  %s/plots\nReport: %s/report.html\n' "$exp" "$exp" "$exp" "$exp"
}

# shellcheck source=recipes/steps/running.sh
source "$recipes/steps/running.sh"
# shellcheck source=recipes/steps/methods.sh
source "$recipes/steps/methods.sh"
