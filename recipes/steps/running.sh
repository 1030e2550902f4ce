# shellcheck shell=bash disable=SC2154
# What recipes are written in: `stage`, and `step`, `job` and `parallel` before a command. Each skips a command that
# is up to date, and logs it in log/NAME.*.log. NAME is by custom the file that it writes. Write a pipe as \|.
# common.sh sets the variables used here.

check=--check=false
steps_begun=0
steps_total=0

# stage NUMBER TITLE. Stages before --stage run nothing, but are checked, so that nothing stale is built on.
stage() {
  (($1 <= last_stage)) || exit 0
  if (($1 < first_stage)); then check=--check=true; else check=--check=false; fi
  printf '== Stage %s: %s\n' "$1" "$2" >&2
}

# step NAME COMMAND...: runs here. It is for light work, and for commands that have --nj and --cmd of their own,
# which take the recipe's.
step() { SVTK_NJ=$nj SVTK_CMD=$cmd run_step "$1" "$@"; }

# job NAME COMMAND...: heavy work that cannot be split, as one job through --cmd.
job() { SVTK_NJ=1 SVTK_CMD='' run_step "$1" --cmd "$cmd" "$@"; }

# parallel NAME SPLIT [--sizes SCP] COMMAND... [::: MERGE...]: heavy work in --nj jobs through --cmd.
#
# SPLIT is the list to share out:                      In COMMAND, a job's share of it is:
#   --split-audio DATA      a data directory's audio     {audio}, for extract-features
#   --split-table SCP       a table's entries            scp:{part}
#   --split-models SPK2UTT  models                       {part}
#   --split-trials PAIRS    pairs, by their test         {part}
#   --split-pairs PAIRS     pairs, by their model        {part}
# --sizes names the features whose frames measure the work. A job writes its share of the result to one of:
#   {table}   merged into the table NAME.scp
#   {scores}  merged into the score file NAME
#   {svms}    merged into NAME.npz
#   {out}     a prefix for any other file. MERGE, svtk commands joined by '&&', gets such a word once for each job.
parallel() {
  local name=$1 list=$3 kind word audio=('scp:{part}') sizes=() words=() merge=()
  case $2 in
    --split-table | --split-models) kind=${2#--split-} ;;
    --split-trials) kind=pairs-by-test ;;
    --split-pairs) kind=pairs-by-model ;;
    --split-audio)
      kind=wavs list=$3/wav.scp
      if [[ -f $3/segments ]]; then kind=segments list=$3/segments audio=(--segments '{part}' "scp:$3/wav.scp"); fi
      ;;
    *) die "parallel $name: expected an option such as --split-table, found $2" ;;
  esac
  shift 3
  if [[ $1 == --sizes ]]; then sizes=("$1" "$2") && shift 2; fi
  for word; do
    case $word in
      '{audio}') words+=("${audio[@]}") ;;
      '{table}') words+=("ark,scp:$name/{job}.ark,{out}.scp") merge=(merge-scp '{out}.scp' "$name.scp") ;;
      '{scores}') words+=('{out}.scores') merge=(merge-scores --output "$name" "$list" '{out}.scores') ;;
      '{svms}') words+=('{out}.npz') merge=(merge-svms '{out}.npz' "$name.npz") ;;
      *) words+=("$word") ;;
    esac
  done
  SVTK_NJ=1 SVTK_CMD='' run_step "$name" --nj "$nj" --cmd "$cmd" --split "$kind" "$list" ${sizes[@]+"${sizes[@]}"} \
    "$name" "${words[@]}" ${merge[@]+::: svtk "${merge[@]}"}
}

# run_step NAME RUN-STEP ARGUMENTS... After $conf/FILE.toml in a command come that file's --set options.
run_step() {
  local word override words=()
  for word in "${@:2}"; do
    words+=("$word")
    for override in ${overrides[@]+"${overrides[@]}"}; do
      if [[ $word == "$conf/${override%%.*}.toml" ]]; then words+=(--set "${override#*.}"); fi
    done
  done
  if [[ -n ${SVTK_LIST_STEPS:-} ]]; then
    echo "step ${words[*]//$'\n'/ } "
  else
    echo "$1" >>steps/order
    steps_begun=$((steps_begun + 1))
    [[ " ${SVTK_SKIP_STEPS:-} " == *" $1 "* ]] || run_and_wait "${words[@]}" || return
  fi
  # The first step that names a file is the one that writes it.
  [[ -z $stop_after || " ${words[*]} " != *" $stop_after "* ]] || exit 0
}

# One Python runs all the steps, since starting one for each would take longer than most of them do. It reads requests
# from descriptor 7, in the form that svtk/jobs/serving.py gives, and writes each exit status to descriptor 8.
start_server() {
  local folder
  folder=$(mktemp -d)
  mkfifo "$folder/requests" "$folder/replies"
  svtk serve-steps <"$folder/requests" >"$folder/replies" &
  server=$!
  disown # a recipe's own `wait` must not wait for it
  exec 7>"$folder/requests" 8<"$folder/replies"
  rm -r "$folder"
  trap stop_server EXIT
  trap 'exit 130' INT
  trap 'exit 143' TERM HUP
}

# The server ends its step's jobs before it ends itself.
stop_server() {
  trap '' INT TERM HUP
  kill "$server" 2>/dev/null || true
  while kill -0 "$server" 2>/dev/null; do sleep 0.02; done
}

run_and_wait() {
  local status words=(run-step "$check" --position "$steps_begun" "$steps_total" --cmd-directory "$origin" "$@")
  if ((BASH_SUBSHELL)); then # it may be one of several that run at once
    svtk "${words[@]}"
  else
    { printf '%s\0' ${#words[@]} "${words[@]}" && env -0 && printf '\0'; } >&7
    read -r status <&8 || die "the process that runs the steps has ended"
    return "$status"
  fi
}

# The steps depend on the corpus's sets. Once those are known, the recipe is read through again, running nothing.
count_steps() {
  [[ -z ${SVTK_LIST_STEPS:-} ]] || return 0
  local list override
  list=$(cd "$origin" && SVTK_LIST_STEPS=true "$BASH" "$0" "${arguments[@]}" 2>/dev/null </dev/null) || true
  steps_total=$(grep -c '^step ' <<<"$list") || true
  if [[ -n $stop_after && $list != *" $stop_after "* ]]; then
    die "no step makes $stop_after. The scores are $(grep -oE ' scores/(dev|eval)/[^ {]+' <<<"$list" | sort -u | xargs)"
  fi
  # A sweep names the steps that its system did not need in the last run. That holds only for the same commands.
  [[ -f steps/commands && $(<steps/commands) == "$list" ]] || SVTK_SKIP_STEPS=
  printf '%s\n' "$list" >steps/commands
  for override in ${overrides[@]+"${overrides[@]}"}; do
    [[ $list == *"$conf/${override%%.*}."* ]] || echo "$0: warning: no step of this run reads --set $override" >&2
  done
}
