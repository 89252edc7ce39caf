# shellcheck shell=bash
# Makes $scratch the folder for temporary files. Every server started in it is stopped on exit, so
# that an interrupted run leaves none behind.
scratch=$(mktemp -d -t idmill-test.XXXXXX)
clean_up() {
  local marker
  for marker in "$scratch"/*/flavour; do
    [[ -e $marker ]] && scripts/server stop "${marker%/*}"
  done
  rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 130' INT TERM
export TMPDIR=$scratch
