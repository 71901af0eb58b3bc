# shellcheck shell=bash
# Sourced by the other scripts: where downloaded tools live, and how they get there.

export OG_TOOLS=${OG_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/og-dev}

die() {
  echo "$*" >&2
  exit 1
}

# logged NAME COMMAND...: keeps the command's output in a log, whose end is shown if it fails.
logged() {
  local log=$OG_TOOLS/logs/$1.log
  shift
  mkdir -p "${log%/*}"
  "$@" >"$log" 2>&1 </dev/null && return
  tail -n 40 "$log" >&2
  die "${1##*/} failed. Its whole output is in $log"
}

# conda_tools FOLDER "PROGRAM..." PACKAGE...: puts the programs on PATH, from conda-forge.
conda_tools() {
  local prefix=$OG_TOOLS/$1 programs=$2 program conda
  shift 2
  for program in $programs; do
    [[ -x $prefix/bin/$program ]] && continue
    conda=$(type -P micromamba mamba conda | head -n 1) || true
    [[ $conda ]] || die "$program is missing. Install micromamba (or conda), and this script will fetch it."
    echo "Installing $* from conda-forge into $prefix" >&2
    logged "${prefix##*/}" "$conda" create -y -p "$prefix" --override-channels -c conda-forge "$@"
  done
  PATH=$PATH:$prefix/bin
}

# download_model SIZE: prints the folder with SmolLM2's weights, which it fetches once.
download_model() {
  local folder=$OG_TOOLS/weights/$1 file progress=--progress-bar
  [[ -t 2 ]] || progress=--silent
  mkdir -p "$folder"
  for file in config.json generation_config.json tokenizer.json tokenizer_config.json \
    special_tokens_map.json model.safetensors; do
    [[ -f $folder/$file ]] && continue
    echo "Downloading $file" >&2
    curl --fail --location --show-error "$progress" --continue-at - --output "$folder/$file.part" \
      "https://huggingface.co/HuggingFaceTB/SmolLM2-$1-Instruct/resolve/main/$file" || return
    mv "$folder/$file.part" "$folder/$file"
  done
  echo "$folder"
}

# offline COMMAND...: runs it with only loopback up, where the system allows, since peers phone home.
offline() {
  local unshare=(unshare --net)
  ((EUID == 0)) || unshare+=(--map-root-user)
  if "${unshare[@]}" ip link set lo up 2>/dev/null; then
    "${unshare[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
  else
    "$@"
  fi
}

# The toolchains whose tests are quick enough for every run.
quick_toolchains() {
  conda_tools toolchains "pnpm yarn bun uv cmake mise pre-commit git-lfs" pnpm yarn bun uv cmake mise pre-commit git-lfs
}
