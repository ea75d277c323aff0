#!/usr/bin/env bash
# Builds the release's archives, Debian packages and checksums. `make dist` runs it.
# Usage: dist.sh FOLDER OS/ARCH...   VERSION overrides what git says.
set -euo pipefail
umask 022

fail() {
  echo "dist: $1" >&2
  exit 1
}

# Sorts after the last tag and before the next.
version_from_git() {
  local described
  if described=$(git describe --tags --match 'v[0-9]*' --dirty=+dirty 2>/dev/null); then
    sed -E 's/-([0-9]+)-(g[0-9a-f]+)/+\1.\2/' <<<"$described"
  elif described=$(git describe --always --exclude '*' --dirty=+dirty 2>/dev/null); then
    echo "0.0.0+$(git rev-list --count HEAD).g$described"
  else
    fail "this is not a git checkout, so name the release: make dist VERSION=1.2.3"
  fi
}

archive() {
  local program=$1 name=holdfast_${version}_$2_$3
  mkdir "$stage/$name"
  cp -R "$program" README.md LICENSE docs "$stage/$name"
  local owner=(--uid 0 --gid 0 --no-xattrs)
  [[ $(tar --version) != *GNU* ]] || owner=(--owner 0 --group 0 --sort name)
  tar -C "$stage" "${owner[@]}" --numeric-owner -czf "$stage/out/$name.tar.gz" "$name"
  rm -r "${stage:?}/$name"
}

debian_package() {
  # To dpkg, a tilde marks a pre-release.
  local program=$1 arch=$2 root=$stage/deb number=${version//-/\~}
  mkdir -p "$root/DEBIAN" "$root/usr/bin" "$root/usr/share/doc/holdfast"
  cp "$program" "$root/usr/bin"
  cp -R README.md docs "$root/usr/share/doc/holdfast"
  cp LICENSE "$root/usr/share/doc/holdfast/copyright"
  chmod -R u=rwX,go=rX "$root"
  cat >"$root/DEBIAN/control" <<CONTROL
Package: holdfast
Version: $number
Architecture: $arch
Maintainer: ${MAINTAINER:-Holdfast}
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: postgresql (>= 13), ca-certificates
Recommends: bubblewrap, git
Suggests: docker.io, chromium
Section: net
Priority: optional
Description: self-hosted personal AI agent
 Every chat turn, job and webhook is a durable workflow, so an approval can
 wait across crashes and upgrades. Holdfast runs as the user who starts it,
 with a PostgreSQL server of its own in that user's home.
CONTROL
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$stage/out/holdfast_${number}_$arch.deb" >/dev/null
  rm -r "$root"
}

(($# >= 2)) || fail "name a folder and at least one target, such as linux/amd64"
mkdir -p "$1"
folder=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."

for target; do
  [[ $target =~ ^(linux|darwin)/(amd64|arm64)$ ]] || fail "the target is '$target'; expected linux or darwin, then /amd64 or /arm64"
done
version=${VERSION:-$(version_from_git)}
version=${version#v}
[[ $version =~ ^[0-9][0-9A-Za-z.+-]*$ ]] || fail "the version is '$version'; expected one such as 1.2.3 or 1.2.3-rc.1"

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/out"
for target; do
  os=${target%/*} arch=${target#*/}
  echo "Building Holdfast $version for $target"
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags="-s -w -X main.release=v$version" -o "$stage/holdfast" ./cmd/holdfast
  archive "$stage/holdfast" "$os" "$arch"
  if [[ $os == linux ]]; then
    if command -v dpkg-deb >/dev/null; then
      debian_package "$stage/holdfast" "$arch"
    else
      echo "dist: no .deb was made, because dpkg-deb is not installed" >&2
    fi
  fi
done

checksum=(shasum -a 256)
! command -v sha256sum >/dev/null || checksum=(sha256sum)
(cd "$stage/out" && "${checksum[@]}" holdfast_* >SHA256SUMS)
# The last release is replaced only by a whole one.
rm -f "$folder"/holdfast_*.tar.gz "$folder"/holdfast_*.deb
mv "$stage"/out/* "$folder"
cat "$folder/SHA256SUMS"
