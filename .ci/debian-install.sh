# shellcheck shell=bash
# Source this file with the names of Debian packages. It installs them, unless all are there.

if ! dpkg -s "$@" >/dev/null 2>&1; then
	as_root=()
	[ "$(id -u)" = 0 ] || as_root=(sudo)
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
fi
