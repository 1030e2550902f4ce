# shellcheck shell=bash
# Sourced by the other scripts. `install_svtk EXTRAS` sets up .venv/ in the checkout and puts it on PATH.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

install_svtk() {
  local venv=$root/.venv stamp wanted
  stamp=$venv/installed-${1:-base}
  wanted=$(cat "$root/pyproject.toml" "$root"/svtk/native/*.[ch] | cksum)
  if [[ ! -f $stamp || $(<"$stamp") != "$wanted" ]] || ! compgen -G "$root/svtk/native/_kernels*" >/dev/null; then
    echo "Installing svtk into $venv" >&2
    [[ -x $venv/bin/pip ]] || "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$root${1:+[$1]}"
    echo "$wanted" >"$stamp"
  fi
  # An editable install compiles nothing, and where Python may not write bytecode every stage would start slowly.
  "$venv/bin/python" -m compileall -q "$root/svtk"
  PATH=$venv/bin:$PATH
}
