# shellcheck shell=bash
# Installs programs into a cache folder of the user's. Nothing here needs root.

cache=${IDMILL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/idmill}

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Runs a command while no other process installs anything.
exclusively() {
  mkdir -p "$cache"
  (flock 9 && "$@" 9>&-) 9>"$cache/lock" >&2
}

# from_conda NAME PACKAGE...: installs the packages under $cache/NAME.
from_conda() {
  local prefix=$cache/$1
  shift
  [[ -e $prefix/.installed ]] && return
  command -v micromamba >/dev/null ||
    die "installing $* needs micromamba. Get it from your package manager, or follow" \
      "\"Micromamba Installation\" in the Mamba documentation, and put it on PATH."
  echo "Installing $* from conda-forge into $prefix"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" || return
  touch "$prefix/.installed"
}

# from_debian NAME PACKAGE...: unpacks the packages, and those of their dependencies that the
# system lacks, under $cache/NAME. The package lists are private, so that anyone may update them.
from_debian() {
  local prefix=$cache/$1 apt=$cache/apt options plan missing archive
  shift
  [[ -e $prefix/.installed ]] && return
  command -v apt-get >/dev/null || die "install $* with your package manager, then try again."
  echo "Unpacking Debian's $* into $prefix"
  options=(-qq -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt/cache"
    -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)")
  rm -rf "$prefix" "$apt/download"
  mkdir -p "$prefix" "$apt/lists/partial" "$apt/cache/archives/partial" "$apt/download"
  # The system's hooks tidy the system's own cache, which only root may write.
  printf '#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n' >"$apt/conf"
  apt-get -c "$apt/conf" "${options[@]}" update || return
  plan=$(apt-get "${options[@]}" --simulate --no-install-recommends install "$@") || return
  mapfile -t missing < <(awk '$1 == "Inst" { print $2 }' <<<"$plan")
  (cd "$apt/download" && apt-get "${options[@]}" download "$@" "${missing[@]}") || return
  for archive in "$apt"/download/*.deb; do dpkg-deb --extract "$archive" "$prefix" || return; done
  rm -rf "$apt/download"
  touch "$prefix/.installed"
}

# Lets programs unpacked by from_debian find the libraries unpacked with them.
use_libraries_of() {
  local folder
  for folder in "$cache/$1"/{,usr/}lib/*-linux-*; do
    [[ -d $folder ]] && export LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  done
  return 0
}
