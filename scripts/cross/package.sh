#!/bin/bash
# Packs a static program for players, with its libraries' licences; and beside it what the LGPL asks for: those
# libraries' sources, and Porthole's objects to link with a changed copy of them.
# usage: package.sh windows|static CACHE
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD out=$PWD/build/$1 cache=$2
version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$out/CMakeCache.txt")
if [ "$1" = windows ]; then
    target=windows name=porthole-$version-windows program=porthole.exe runtime=mingw-w64-common
else
    target=musl name=porthole-$version-linux-$(uname -m) program=porthole runtime=musl
fi
rm -rf "$out/stage"
stage=$out/stage/$name kit=$out/stage/$name-relink

mkdir -p "$stage/licences"
cp "$out/$program" "$stage"
cp "$cache/$target"/licences/*.txt "$stage/licences"
rm "$stage/licences/cmocka.txt" # only the tests have it
cp "/usr/share/doc/$runtime/copyright" "$stage/licences/$runtime.txt"
for text in LGPL-2.1 LGPL-3 GPL-2 GPL-3 Apache-2.0 CC0-1.0; do
    cp "/usr/share/common-licenses/$text" "$stage/licences/$text.txt"
done
sed "s/@NAME@/$name/" packaging/licences.txt >"$stage/licences/README.txt"

mkdir -p "$kit"/{objects,sources}
cp -r "$stage/licences" scripts/cross "$kit"
cp -r "$cache"/sources/{gnutls28,nettle,libmicrohttpd,qrencode} "$kit/sources"
# The link command, with each of its files copied into the kit.
link=$(ninja -C "$out" -t commands "$program" | tail -n 1 | sed 's/^: && //; s/ && :$//; s/ -Wl,--out-implib,[^ ]*//')
{
    # shellcheck disable=SC2016
    printf '#!/bin/sh\n# Links %s from the files in objects/.\ncd "%s" &&' "$program" '$(dirname "$0")'
    for word in $link; do
        case $word in
        *.a | *.o | *.obj | *.res) (cd "$out" && cp "$word" "$kit/objects") && word=objects/${word##*/} ;;
        /usr/bin/*) word=${word##*/} ;;
        esac
        printf ' %s' "$word"
    done
    echo
} >"$kit/link.sh"
chmod +x "$kit/link.sh"

cd "$out/stage"
tar -cf "../$name-relink.tar" "$name-relink"
if [ "$target" = windows ]; then
    rm -f "../$name.zip"
    zip -qr "../$name.zip" "$name"
    makensis -V2 -WX -DVERSION="$version" -DSTAGE="$stage" -DOUT="$out/$name-setup.exe" \
        "$root/packaging/windows/installer.nsi"
else
    tar -czf "../$name.tar.gz" "$name"
fi
cd "$root"
rm -rf "$out/stage"
ls -1 "build/$1/$program" "build/$1/$name"*
