# shellcheck shell=bash
# Shared by the scripts in this folder: where things are kept, and how missing tools are installed.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/sluice
mkdir -p "$cache"

say() { printf '%s\n' "$*" >&2; }

die() {
	say "${0##*/}: $*"
	exit 1
}

have() { command -v "$1" >/dev/null; }

# logged LOG COMMAND... runs a command quietly, and shows the end of its output if it fails.
logged() {
	local log=$1
	shift
	"$@" >"$log" 2>&1 && return
	tail -n 30 "$log" >&2
	die "$* failed; its output is in $log"
}

# locked NAME COMMAND... runs a command in a subshell while other callers with the same NAME wait.
# Whatever the command leaves running must close descriptor 9, or it keeps the lock.
locked() {
	local name=$1
	shift
	(
		if have flock && ! flock -n 9; then
			say "Waiting for another script to finish with $name"
			flock 9
		fi
		"$@"
	) 9>"$cache/$name.lock"
}

# apt_install PACKAGE... installs Debian packages if it can without a password, else says what to install.
apt_install() {
	local as_root=(env DEBIAN_FRONTEND=noninteractive)
	((EUID == 0)) || as_root=(sudo -n "${as_root[@]}")
	if ! have apt-get || ! "${as_root[@]}" true 2>/dev/null; then
		die "install $* and try again (on Debian or Ubuntu: sudo apt-get install $*)"
	fi
	say "Installing $*"
	locked apt logged "$cache/apt.log" "${as_root[@]}" apt-get update
	locked apt logged "$cache/apt.log" "${as_root[@]}" \
		apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=300 "$@"
}

# all_packages sets $packages to a pattern for each Go module of the workspace.
all_packages() {
	local dirs dir
	dirs=$(cd "$root" && go list -m -f '{{.Dir}}')
	packages=()
	while IFS= read -r dir; do
		packages+=(".${dir#"$root"}/...")
	done <<<"$dirs"
}

# checksum FILE prints a short digest, for naming what is built from the file.
checksum() { cksum <"$1" | cut -d ' ' -f 1; }

# need_compilers makes sure that Sluice can be built: DuckDB and SQLite need cgo.
need_compilers() {
	have go || die "install Go, of the version in go.mod or later, and try again"
	have "$(go env CXX)" || apt_install g++
}

# conda_install PREFIX SPEC... installs programs from conda-forge into a folder of their own, once.
conda_install() {
	local prefix=$1
	shift
	[[ -f $prefix/installed ]] && return
	have micromamba || die "install micromamba (https://mamba.readthedocs.io), which fetches $*, and try again"
	say "Downloading $*"
	rm -rf "$prefix"
	locked conda logged "$cache/conda.log" env MAMBA_ROOT_PREFIX="$cache/conda" \
		micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
	touch "$prefix/installed"
}
