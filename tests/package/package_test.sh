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

# Signing needs the network module, so only a program that finds it can use this remote.
with_signed_remote() {
  printf 'ed25519-secret:%064d\n' 1 >"$work/secret"
  HOTSTART_SIGNING_KEY=$work/secret HOTSTART_REMOTE=file://$work/remote "$@"
}

expect_finds_net_module() {
  expect "$(with_signed_remote "$1" "$work/one")" 'code, 1 compiled, memo 49, lru 64, refused'
  expect "$(with_signed_remote "$1" "$work/two")" 'code, 0 compiled, memo 49, lru 64, refused'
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
  expect_finds_net_module build/consumer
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
  export CCACHE_BASEDIR=$work/hotstart
  # With no build type, as a new project has it. That also compiles fastest.
  cmake -S consumer -B hotstart/build/outer -DCHECKOUT="$work/hotstart" -DCMAKE_BUILD_TYPE= \
    -DHOTSTART_WERROR="$WERROR"
  cmake --build hotstart/build/outer --target consumer
  expect_compiles_once hotstart/build/outer/consumer
  expect_finds_net_module hotstart/build/outer/consumer
}

# Each exported function's name, and the class or namespace that holds it, is in a public header.
test_exports() {
  install_package
  nm --dynamic --defined-only --demangle --format=just-symbols "$library" |
    sed -E 's/^(typeinfo|typeinfo name|vtable|TLS init function) for //; s/(\(|\[abi|operator).*//' |
    sort -u >symbols
  grep -qx 'hotstart::Cache::claim' symbols
  expect "$(nm --dynamic --defined-only --format=just-symbols \
    "$prefix/$LIBDIR/libhotstart-net-$VERSION.so")" hotstart_net_module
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
  HOTSTART_DIR=$work/cache with_signed_remote "$prefix/bin/hotstart" exec --output out -- touch out
  compgen -G 'remote/parcels/v1/??/*'
}

# A C program names only the library whose soname never changes.
expect_c_example_works() {
  "$SOURCE_DIR/tests/adapters/example_test.sh" "$1"
  expect "$(objdump -p "$1" | grep -oP 'NEEDED +\K(libhotstart|libstdc).*')" libhotstart_c.so.1
}

test_c_find_package() {
  install_package
  cmake -S "$SOURCE_DIR/tests/package/c_consumer" -B build -DCMAKE_PREFIX_PATH="$prefix" \
    -DEXAMPLES="$SOURCE_DIR/examples"
  cmake --build build
  expect_c_example_works build/example
}

test_c_pkg_config() {
  install_package
  export PKG_CONFIG_LIBDIR=$prefix/$LIBDIR/pkgconfig
  read -ra flags < <(pkg-config --cflags --libs hotstart-c)
  cc -std=c99 -pedantic -Wall -Wextra -Wstrict-prototypes -Werror "$SOURCE_DIR/examples/c_api.c" \
    "${flags[@]}" -ldl -Wl,-rpath,"$prefix/$LIBDIR" -o example
  expect_c_example_works ./example
}

test_c_exports() {
  install_package
  nm --dynamic --defined-only --format=just-symbols "$prefix/$LIBDIR/libhotstart_c.so" |
    grep -v '^HOTSTART_' | sort >symbols
  grep -qx 'hotstart_cache_get@@HOTSTART_1.0' symbols
  expect "$(sed 's/@@HOTSTART_.*//' symbols | sort)" \
    "$(grep -oP '^\w.* \Khotstart_\w+(?=\()' "$prefix/include/hotstart/hotstart.h" | sort)"
}

configure_component_consumer() {
  cmake -S "$SOURCE_DIR/tests/package/component_consumer" -B build -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_BUILD_TYPE=None -DEXAMPLES="$SOURCE_DIR/examples" -DCOMPONENT="$1" "${@:2}"
}

test_component() {
  install_package
  configure_component_consumer "$1"
  cmake --build build
  expect "$(ldd -r build/example | grep -E 'not found|undefined')" ''
  expect "$(ldd "$library" | grep -iE 'libLLVM|libnvrtc|libOpenCL')" ''
  expect "$(nm --dynamic --defined-only --demangle --format=just-symbols \
    "$prefix/$LIBDIR/libhotstart_$1.so" | grep -vE '^([a-z ]+ for )?hotstart::')" ''
}

# expect_output STATUS TEXT COMMAND...: CMake breaks its lines where it likes.
expect_output() {
  local status=0
  "${@:3}" >output 2>&1 || status=$?
  tr -s ' \n' ' ' <output | grep -F "$2" >/dev/null || expect "$(<output)" "$2"
  expect "$status" "$1"
}

test_missing_toolkit() {
  local no_llvm=-DHOTSTART_LLVM_CONFIG=$work/absent
  expect_output 0 'Leaving out the component orc: LLVM 19' \
    cmake -S "$SOURCE_DIR" -B plain -DHOTSTART_BUILD_CLI=OFF "$no_llvm"
  expect_output 1 'Cannot build the component orc: LLVM 19' cmake plain -DHOTSTART_COMPONENTS=orc
  install_package
  expect_output 1 'component orc is missing: LLVM 19' configure_component_consumer orc "$no_llvm"
  expect_output 1 'component absent is missing: this installation was built without it' \
    configure_component_consumer absent
}

"test_$1" "${@:2}"
