#!/usr/bin/env bash
# Runs the Windows program's tests under Wine. It installs Wine from Debian, and
# Windows' own builds of GCC and Go from conda-forge, once.
set -euo pipefail
cd "$(dirname "$0")/.."
export CI=true CGO_ENABLED=0

# Without the preloader, Linux now and then puts a new process's heap where Wine needs a page, and it does not start.
# shellcheck source=.ci/debian-install.sh
. .ci/debian-install.sh wine64 wine64-preloader

tools=${XDG_CACHE_HOME:-$HOME/.cache}/tensortop-ci/windows
# The oldest Go that kernel files may use. From 1.25 on, it cannot delete its own files under Wine 8.
gcc=m2w64-gcc=5.3.0 go=go=1.21.13
if [ "$(cat "$tools/installed" 2>/dev/null)" != "$gcc $go" ]; then
	rm -rf "$tools"
	micromamba create --yes --quiet --prefix "$tools" --platform win-64 --channel conda-forge "$gcc"
	micromamba install --yes --quiet --prefix "$tools" --platform win-64 --channel conda-forge --no-deps "$go" # the rest is for cgo
	echo "$gcc $go" >"$tools/installed"
fi

wine=/usr/lib/wine/wine64 wineserver=/usr/lib/wine/wineserver64
work=$(mktemp -d)
export WINEPREFIX=$work/prefix WINEPATH="Z:$tools/Library/mingw-w64/bin;Z:$tools/bin" WINEDEBUG=-all LC_ALL=C.UTF-8
# No downloads of Mono or Gecko, no menu entries, and no debugger after a crash.
# No OpenCL either: the host's PoCL takes the signal by which Wine suspends a thread.
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe,opencl='
unset DISPLAY WAYLAND_DISPLAY CC CXX

# The server belongs to this prefix alone, and takes its programs with it.
finish() {
	"$wineserver" --kill || true # it may never have started
	"$wineserver" --wait
	rm -rf "$work"
}
trap finish EXIT
mkdir "$WINEPREFIX"
# Wine's services start here, so that none holds a test's output open.
{ "$wineserver" --persistent && timeout --foreground 5m "$wine" wineboot --init; } >"$work/boot.log" 2>&1 </dev/null || { cat "$work/boot.log" && exit 1; }

# Go takes its random numbers from a library that Wine 8 lacks.
cat >"$work/random.c" <<'END'
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, (ULONG)size); }
END
(cd "$work" && timeout --foreground 5m "$wine" gcc -shared random.c -o prefix/drive_c/windows/system32/bcryptprimitives.dll)

# Windows' Go takes none of this machine's settings.
windows_go=(env -u GOPATH -u GOMODCACHE -u GOFLAGS -u GOENV -u GOEXPERIMENT GOTOOLCHAIN=local "GOROOT=Z:$tools/go" "GOCACHE=Z:$tools/go-cache")

# See internal/testenv for the tag.
test_under_wine() {
	GOOS=windows GOARCH=amd64 go test -exec "${windows_go[*]@Q} $wine" -tags wine -ldflags=-checklinkname=0 -vet=off -count=1 "$@"
}
test_under_wine . ./engine/internal/{atomicfile,worker/client} ./gpu/internal/opencl
test_under_wine ./engine/internal/kernelfile -run 'CrashesAreNamed|Digest|BuildsLeaveNothing|OpenMPTakesAsMany|EachVersionKeeps|MistakesAreNamed/undefined'
