# The commands of ./dev that stand up several hosts on this machine. They need root.

guest_files=$environments/guest
valkey_env=$environments/valkey
valkey_pin=valkey-server=9.1.0

# isolated TREE ENVIRONMENT ARGUMENT...: as python_in, but nothing outside its own network can be
# reached, and all that it starts ends with it.
isolated() {
  ((EUID == 0)) || die 'this command makes network namespaces, which needs root'
  need_packages iproute2
  export -f python_in
  PATH=$PATH:/usr/sbin unshare --net --pid --fork --kill-child --mount-proc bash -ec \
    'mount -t tmpfs -o mode=755 run /run; ip link set lo up; python_in "$@"; exit' - "$@"
}

build_for_recipes() {
  need_packages "${build_packages[@]}" "${test_packages[@]}"
  need_tools_env
  configure_with_python release "$tools_env" -DHOTSTART_BUILD_{TESTS,EXAMPLES}=ON
  build release hotstart_python hotstart_cli "$@"
}

# run_recipes NAME [ARG...]
run_recipes() { isolated release "$tools_env" -m pytest "tests/fleet/test_$1.py" "${@:2}"; }

run_slurm_tests() {
  need_daemons munge slurmctld slurmd
  need_packages slurm-client
  build_for_recipes
  run_recipes slurm "$@"
}

# Unpacked, since installing a kernel would change how this machine boots.
unpack_guest_files() (
  rm -rf "$guest_files" && mkdir -p "$guest_files"
  cd "$guest_files" || exit
  local kernel package
  kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')
  apt-get download -qq "$kernel" busybox-static ||
    die 'cannot download a kernel. Run apt-get update, then try again'
  for package in *.deb; do dpkg-deb --extract "$package" . && rm "$package"; done
  /usr/sbin/depmod --basedir . "${kernel#linux-image-}"
)

run_nfs_tests() {
  [[ $(uname -m) == x86_64 ]] || die 'the clients run the programs of this machine on x86-64'
  need_daemons rpcbind nfs-common nfs-ganesha
  need_packages kmod nfs-ganesha-vfs qemu-system-x86
  provision "$guest_files" 'linux-image-amd64 busybox-static' unpack_guest_files
  build_for_recipes
  TEST_GUEST_FILES=$guest_files run_recipes nfs "$@"
}

install_valkey() {
  install_conda "$valkey_env" <(echo "$valkey_pin")
  mkdir -p "$valkey_env/as-redis"
  ln -sf ../bin/valkey-server "$valkey_env/as-redis/redis-server"
  ln -sf ../bin/valkey-cli "$valkey_env/as-redis/redis-cli"
}

# The recipe, then the tests that otherwise run on Redis.
run_valkey_tests() {
  need_servers
  provision "$valkey_env" "$valkey_pin" install_valkey
  build_for_recipes fleet_test store_contract_test
  local PATH=$valkey_env/as-redis:$PATH
  run_recipes valkey
  build/release/tests/remote/fleet_test --gtest_brief=1
  build/release/tests/remote/store_contract_test --gtest_brief=1 --gtest_filter='*redis*'
}
