#!/usr/bin/env bash
# Print the licences of what the binary holds besides gavel's own code.
# Usage: licenses.sh code   the Go packages linked in for $GOOS and $GOARCH
#        licenses.sh data   the embedded data
set -euo pipefail
cd "$(dirname "$0")/../.."

print_file() {
	printf '\n======== %s ========\n\n' "$1"
	cat "$2"
}

notices_in() {
	find "$1" -maxdepth 1 \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name PATENTS \) ! -name '*.go' \
		-exec find {} -type f \; | LC_ALL=C sort
}

# A package falls under the notices of every folder from its own up to its module's.
linked_folders() {
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}|{{.Dir}}|{{$.Dir}}{{end}}{{end}}' ./cmd/gavel |
		while IFS='|' read -r module root folder; do
			while [[ $folder == "$root"* ]]; do
				echo "$module|$root|$folder"
				folder=${folder%/*}
			done
		done | LC_ALL=C sort -u
}

print_code_licenses() {
	echo "The gavel binary holds code from Go and from the modules below."
	local license
	license=$(go env GOROOT)/LICENSE
	[[ -e $license ]] || license=$(go env GOROOT)/../LICENSE # Homebrew moves it.
	print_file "$(go env GOVERSION): LICENSE" "$license"
	linked_folders | while IFS='|' read -r module root folder; do
		notices=$(notices_in "$folder")
		if [[ -n $notices ]]; then
			while read -r file; do print_file "$module: ${file#"$root"/}" "$file"; done <<<"$notices"
		elif [[ $folder == "$root" ]]; then
			echo "$module has no licence file; find its terms before shipping it" >&2
			exit 1
		fi
	done
}

case ${1:-} in
code) print_code_licenses ;;
data)
	for credits in bench/workload/data model/tiny; do
		cat "$credits/README.md"
		echo
	done
	;;
*)
	echo "usage: licenses.sh code|data" >&2
	exit 1
	;;
esac
