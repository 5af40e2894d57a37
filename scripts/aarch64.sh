# aarch64, on a machine that is x86-64.

aarch64_root=$environments/aarch64-root

# emulated COMMAND...: aarch64 programs start under qemu, with the libraries of aarch64_root.
# That holds only in the command's own namespace, which takes Linux 6.7.
emulated() {
  need_packages qemu-user-static
  local layer=$PWD/build/aarch64-etc
  mkdir -p "$layer/qemu-binfmt" && ln -sfn "$aarch64_root" "$layer/qemu-binfmt/aarch64"
  # shellcheck disable=SC2016
  unshare --map-root-user --mount bash -ec '
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
    mount -t overlay -o "lowerdir=$0:/etc" none /etc
    exec "$@"' "$layer" "$@"
}

aarch64_packages() {
  printf '%s\n' "${build_packages[@]}" "${test_packages[@]}" libstdc++-12-dev | grep -E '^(lib|nlohmann)'
}

# With lists of its own, so that the machine's apt learns of no second architecture.
unpack_aarch64_root() (
  rm -rf "$aarch64_root" && mkdir -p "$aarch64_root"/apt/{lists,archives}/partial
  cd "$aarch64_root" || exit
  local file apt=(apt-get -qq -oAPT::Architecture{,s}'=arm64' -oDir::State::status=/dev/null
    -oDir::{State,Cache}"=$PWD/apt" -oDebug::NoLocking=true)
  "${apt[@]}" update
  aarch64_packages | xargs "${apt[@]}" install --download-only --no-install-recommends
  for file in apt/archives/*.deb; do dpkg-deb --extract "$file" .; done
  rm -r apt
  find . -lname '/*' | while read -r file; do ln -sfn "$PWD$(readlink "$file")" "$file"; done
)

# run_aarch64_tests [ARG...]: the tests of the core. qemu has no ptrace, so not those of the tracer.
run_aarch64_tests() {
  need_packages cmake ninja-build pkg-config ccache clang-19 lld-19
  provision "$aarch64_root" "$(aarch64_packages)" unpack_aarch64_root
  PKG_CONFIG_SYSROOT_DIR=$aarch64_root \
    PKG_CONFIG_LIBDIR=$aarch64_root/usr/lib/aarch64-linux-gnu/pkgconfig \
    configure aarch64 -DHOTSTART_BUILD_TESTS=ON -DCMAKE_SYSROOT="$aarch64_root" \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CROSSCOMPILING_EMULATOR=env \
    -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_COMPILER_TARGET=aarch64-linux-gnu \
    -DCMAKE_{EXE,MODULE,SHARED}_LINKER_FLAGS=-fuse-ld=lld-19
  build aarch64 hotstart_cli tests/{base/memo,core/{cache,chain,entry,key,pack,settings}}/all
  # These need seccomp filters, other users, or a cc that compiles for aarch64.
  local part status=0 unfit='MembarrierIsRefused|^Users\.|LibrariesInMemoryThatShare'
  for part in build/aarch64/tests/{base,core}/*/; do
    emulated ctest --test-dir "$part" -j "$jobs" --output-on-failure \
      --no-tests=error --progress --exclude-regex "$unfit" "$@" || status=1
  done
  return $status
}
