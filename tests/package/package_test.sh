#!/usr/bin/env bash
# Uses Hotstart as an outside project would. The argument names one of the test_ functions.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$SOURCE_DIR/tests/package/consumer" "$work"
cd "$work"
prefix=$work/moved
library=$prefix/$LIBDIR/libhotstart.so

expect() {
  [[ $1 == "$2" ]] || { printf 'got:      %s\nexpected: %s\n' "$1" "$2" && exit 1; }
}

# Moved afterwards, so that no path of the build or of the first prefix can be what works.
install_package() {
  cmake --install "$BUILD_DIR" --prefix installed >/dev/null
  mv installed "$prefix"
}

expect_compiles_once() {
  expect "$("$1" "$work/cache")" 'code, 1 compiled, memo 49, lru 64, refused'
  expect "$("$1" "$work/cache")" 'code, 0 compiled, memo 49, lru 64, refused'
}

test_find_package() {
  install_package
  cmake -S consumer -B build -DCMAKE_PREFIX_PATH="$prefix" -DVERSION="$VERSION"
  cmake --build build
  expect_compiles_once build/consumer
  expect "$(objdump -p build/consumer | grep -o 'libhotstart.*')" "libhotstart.so.${VERSION%.*}"
}

test_pkg_config() {
  install_package
  export PKG_CONFIG_LIBDIR=$prefix/$LIBDIR/pkgconfig LD_LIBRARY_PATH=$prefix/$LIBDIR
  expect "$(pkg-config --modversion hotstart)" "$VERSION"
  read -ra flags < <(pkg-config --cflags --libs hotstart)
  "$CXX" -std=c++20 consumer/main.cpp "${flags[@]}" -o program
  expect_compiles_once ./program
}

test_add_subdirectory() {
  mkdir hotstart
  cp -r "$SOURCE_DIR"/{CMakeLists.txt,cmake,include,src} hotstart
  # With the flags and the relative paths of ./dev's build, so that ccache has the objects.
  export CCACHE_BASEDIR=$work/hotstart
  cmake -S consumer -B hotstart/build/outer -DCHECKOUT="$work/hotstart" -DHOTSTART_WERROR="$WERROR"
  cmake --build hotstart/build/outer --target consumer
  expect_compiles_once hotstart/build/outer/consumer
}

# Each exported function's name, and the class or namespace that holds it, is in a public header.
test_exports() {
  install_package
  nm --dynamic --defined-only --demangle --format=just-symbols "$library" |
    sed -E 's/^(typeinfo|typeinfo name|vtable|TLS init function) for //; s/(\(|\[abi|operator).*//' |
    sort -u >symbols
  grep -qx 'hotstart::Cache::claim' symbols
  expect "$(grep -v '^hotstart::' symbols)" ''
  grep -rhow '\w*' "$prefix/include" | sort -u >declared
  expect "$(grep -ow '\w*' symbols | sort -u | comm -23 - declared)" ''
}

# A user needs none of the libraries that Hotstart is built with, but for a component's toolkit.
test_headers() {
  install_package
  local name
  for name in "$SOURCE_DIR"/cmake/toolkits/*.cmake; do
    rm -f "$prefix/include/hotstart/jit/$(basename "$name" .cmake).hpp"
  done
  while read -r name; do
    case $name in
      \"*) [[ -f $prefix/include/${name//\"/} ]] || expect "$name" 'an installed header' ;;
      '<sys/'* | '<linux/'*) ;;
      */* | *xxh* | *toml*) expect "$name" 'a standard header' ;;
    esac
  done < <(grep -rhoP '^#include \K\S+' "$prefix/include" | sort -u)
  for name in "$prefix"/include/hotstart/*.hpp; do
    [[ $name == */hotstart.hpp ]] || grep -qF "${name#"$prefix/include/"}" \
      "$prefix/include/hotstart/hotstart.hpp" || expect "$name" 'included by hotstart.hpp'
  done
}

test_command_line() {
  install_package
  expect "$("$prefix/bin/hotstart" --version)" "hotstart $VERSION"
}

"test_$1"
