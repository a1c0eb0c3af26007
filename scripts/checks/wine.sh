# shellcheck shell=bash
# Sourced after harness.sh. Installs Wine if need be, and sets $wine to a command that runs a Windows program.
#   ZIG  the zig program, which the Makefile installs

if ! command -v wine >/dev/null; then
	need "install Wine" apt-get
	as_root=()
	((EUID == 0)) || as_root=(sudo)
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends wine wine64 >/dev/null
fi

wine_prefix=${GAVEL_WORK:-$HOME/.cache/gavel}/wine
# The overrides keep Wine from offering to download .NET and a browser.
wine=(env WINEPREFIX="$wine_prefix" WINEDEBUG=-all "WINEDLLOVERRIDES=mscoree,mshtml=" LC_ALL=C.UTF-8 wine)

# Go takes its random numbers from a library that Wine 8 lacks.
random_library=$wine_prefix/drive_c/windows/system32/bcryptprimitives.dll
if [[ ! -e $random_library ]]; then
	mkdir -p "$wine_prefix"
	"${wine[@]}" wineboot --init >"${scratch:?}/wineboot.log" 2>&1 || fail "Wine cannot set up $wine_prefix"
fi
if [[ ! -e $random_library ]]; then
	cat >"$scratch/random.c" <<'TEXT'
unsigned char SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long count) { return SystemFunction036(bytes, count); }
int _DllMainCRTStartup(void) { return 1; }
TEXT
	"${ZIG:-zig}" cc -target x86_64-windows-gnu -Os -shared -nostdlib -o "$scratch/random.dll" "$scratch/random.c" -ladvapi32
	mv "$scratch/random.dll" "$random_library"
fi

# windows_path PATH, as a Windows program is given it.
windows_path() { echo "Z:${1//\//\\}"; }
