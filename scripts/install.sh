# Installs what a command of ./dev lacks: system packages, and the two Python environments.

build_packages=(g++ cmake ninja-build pkg-config ccache libssl-dev libxxhash-dev libzstd-dev
  libfmt-dev libtomlplusplus-dev libcli11-dev nlohmann-json3-dev libcurl4-openssl-dev libpugixml-dev
  libseccomp-dev)
test_packages=(libgtest-dev libgmock-dev librapidcheck-dev clang-19 gfortran glslc lld-19
  protobuf-compiler rustc strace)
cli_test_packages=(chromium-headless-shell faketime fuse-overlayfs jq musl-tools valgrind zsh)
[[ $(uname -m) != x86_64 ]] || cli_test_packages+=(libc6-i386)
bench_packages=(libtbb-dev librocksdb-dev liblmdb-dev sccache)
nvrtc_wheels=(nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85)
gcs_emulator_wheel=gcp-storage-emulator==2026.7.19
sglang_wheel=sglang==1.0.1 # It pins another torch than vLLM does, and its compile layer takes either.
jit_packages=(llvm-19-dev ocl-icd-opencl-dev pocl-opencl-icd)

# Outside the checkout, since they are large and a fresh clone can use them again.
environments=${XDG_CACHE_HOME:-$HOME/.cache}/hotstart-dev
tools_env=$environments/tools
frameworks_env=$environments/frameworks
ecosystem_env=$environments/ecosystem
serving_env=$environments/serving
promtool_dir=$environments/promtool
nvrtc_env=$environments/nvrtc
servers_env=$environments/servers
gcs_emulator_env=$environments/gcs-emulator

die() {
  printf 'dev: %s\n' "$1" >&2
  exit 1
}

is_installed() { dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed; }

need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "dev: there is no apt-get here. Going on as if these Debian packages were there: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local install=(apt-get install -y --no-install-recommends "${missing[@]}")
  echo "dev: installing ${missing[*]}" >&2
  if ((EUID != 0)); then
    as_root=(sudo)
    { sudo -n true || { [[ -t 0 ]] && sudo -v; }; } 2>/dev/null ||
      die "installing needs root. Run this as root, then try again:
  apt-get update && ${install[*]}"
  fi
  # apt fails while another apt runs, so two commands of ./dev take turns.
  local in_turn=("${as_root[@]}" flock --close /var/cache/apt)
  # One unreachable source fails the update, while the packages may well come from another.
  "${in_turn[@]}" apt-get update -qq >&2 || true
  "${in_turn[@]}" env DEBIAN_FRONTEND=noninteractive "${install[@]}" -qq >&2
}

install_nvrtc() {
  rm -rf "$nvrtc_env"
  "$tools_env/bin/python" -m pip install --quiet --target "$nvrtc_env" "${nvrtc_wheels[@]}"
}

# The CUDA toolkit if there is one, else NVIDIA's wheels of NVRTC and the headers that tests include.
need_nvrtc() {
  local root
  for root in "${CUDAToolkit_ROOT:-}" "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda; do
    if [[ -n $root && -f $root/include/nvrtc.h && -f $root/include/cuda_fp16.h ]] &&
      compgen -G "$root/lib*/libnvrtc.so.1[23]" >/dev/null; then
      export CUDAToolkit_ROOT=$root
      return
    fi
  done
  need_tools_env
  provision "$nvrtc_env" "${nvrtc_wheels[*]}" install_nvrtc
  export CUDAToolkit_ROOT=$nvrtc_env/nvidia/cu13
}

# Installs the toolkits of the optional components. With `jit_options`, CMake builds them all.
need_jit_toolkits() {
  need_packages "${jit_packages[@]}"
  need_nvrtc
  jit_options=(-DHOTSTART_COMPONENTS=all)
}

# Debian has promtool in the package of the server, which would start if it were installed.
unpack_promtool() (
  mkdir -p "$promtool_dir"
  cd "$promtool_dir" || exit
  local package=prometheus
  apt-cache show promtool 2>/dev/null | grep -q '^Filename' && package=promtool
  apt-get download -qq "$package" || die "cannot download $package. Run apt-get update, then try again"
  dpkg-deb --fsys-tarfile "$package"_*.deb | tar -x --strip-components 3 ./usr/bin/promtool
  rm "$package"_*.deb
)

need_promtool() {
  command -v promtool >/dev/null || provision "$promtool_dir" promtool unpack_promtool
}

# provision DIRECTORY PINS INSTALLER: runs INSTALLER unless it has finished once with these PINS.
provision() {
  local stamp=$1/.pins pins=$2 installer=$3
  mkdir -p "$environments"
  (
    flock 9
    [[ -f $stamp && $(<"$stamp") == "$pins" ]] && exit
    echo "dev: setting up $1" >&2
    rm -f "$stamp"
    "$installer" >&2
    printf '%s\n' "$pins" >"$stamp"
  ) 9>"$1.lock"
}

system_python() { "${PYTHON:-/usr/bin/python3}" "$@"; }

install_tools() {
  system_python -m venv --clear "$tools_env"
  "$tools_env/bin/python" -m pip install --quiet 'pip>=25.1' # The first with --group.
  "$tools_env/bin/python" -m pip install --quiet --group dev --group bench
}

need_tools_env() {
  [[ -n ${PYTHON:-} ]] || need_packages python3-dev python3-venv
  system_python -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    die 'Python 3.11 or later is needed. Name one with PYTHON=/path/to/python3'
  local pins
  pins=$(system_python -c 'import sys, tomllib
print(sys.base_prefix, sys.version, tomllib.load(sys.stdin.buffer)["dependency-groups"])' \
    <pyproject.toml)
  provision "$tools_env" "$pins" install_tools
}

# install_conda DIRECTORY FILE: changes only the packages that differ from their pins in FILE.
install_conda() {
  local pin pins complete=true verb=create
  mapfile -t pins < <(grep '^[^#]' "$2")
  for pin in "${pins[@]}"; do
    compgen -G "$1/conda-meta/${pin/=/-}[-.]*.json" >/dev/null || complete=false
  done
  if ! $complete; then
    command -v micromamba >/dev/null ||
      die "the packages in $2 come from conda-forge, through micromamba, which is not on PATH.
It is one executable: see \"Micromamba Installation\" in the Mamba manual, or, if you have conda:
  conda install -c conda-forge micromamba"
    [[ ! -d $1/conda-meta ]] || verb=install
    micromamba "$verb" --yes --quiet --prefix "$1" -c conda-forge "${pins[@]}"
  fi
}

install_frameworks() {
  # pip would leave the files of conda-forge's torch among those of PyPI's.
  if compgen -G "$environment/conda-meta/pytorch-*" >/dev/null; then rm -rf "$environment"; fi
  install_conda "$environment" tests/frameworks/conda-packages.txt
  "$environment/bin/python" -m pip install --quiet --root-user-action=ignore \
    "${requirements[@]/#/--requirement=}"
}

# need_frameworks_env [DIRECTORY REQUIREMENTS...]
need_frameworks_env() {
  local environment=${1:-$frameworks_env} requirements=("${@:2}")
  (($#)) || requirements=(tests/frameworks/requirements.txt)
  provision "$environment" "$(cat tests/frameworks/conda-packages.txt "${requirements[@]}")" \
    install_frameworks
}

install_ecosystem() {
  "$frameworks_env/bin/python" -m venv --clear --system-site-packages "$ecosystem_env"
  "$ecosystem_env/bin/python" -m pip install --quiet --requirement=tests/frameworks/ecosystem.txt
  # FlyDSL takes only its linker from ROCm.
  mkdir "$ecosystem_env/rocm" && ln -s /usr/lib/llvm-19 "$ecosystem_env/rocm/llvm"
}

# It lies over the frameworks' environment, whose torch and NVRTC it needs.
need_ecosystem_env() {
  need_frameworks_env
  need_packages lld-19
  provision "$ecosystem_env" "$(cat "$frameworks_env/.pins" tests/frameworks/ecosystem.txt)" \
    install_ecosystem
}

install_serving() {
  "$frameworks_env/bin/python" -m venv --clear "$serving_env"
  "$serving_env/bin/python" -m pip install --quiet --requirement=tests/frameworks/serving.txt
  "$serving_env/bin/python" -m pip install --quiet --no-deps "$sglang_wheel"
}

# vLLM with all that it pins, which is several gigabytes.
need_serving_env() {
  need_frameworks_env
  provision "$serving_env" \
    "$(cat tests/frameworks/{conda-packages,serving}.txt) $sglang_wheel" install_serving
  export SERVING_PYTHON=$serving_env/bin/python
}

install_servers() { install_conda "$servers_env" tests/remote/conda-packages.txt; }

# A package may have a script of its own name, and units of any name.
switch_off() {
  local unit as_root=()
  ((EUID == 0)) || as_root=(sudo)
  if [[ -e /etc/init.d/$1 ]]; then
    "${as_root[@]}" invoke-rc.d --quiet "$1" stop >&2
    "${as_root[@]}" update-rc.d "$1" disable >&2
  fi
  for unit in $(dpkg --listfiles "$1" | grep -oP '/systemd/system/\K[^/@]+\.\w+$'); do
    [[ ! -d /run/systemd/system ]] || "${as_root[@]}" systemctl stop "$unit" >&2
    "${as_root[@]}" env DPKG_MAINTSCRIPT_PACKAGE="$1" deb-systemd-helper disable "$unit" >&2
  done
}

# The tests start their own servers, so a service that comes with a new package is switched off.
need_daemons() {
  local service new=()
  for service; do
    is_installed "$service" || new+=("$service")
  done
  need_packages "$@" openssl
  for service in "${new[@]}"; do
    if is_installed "$service"; then switch_off "$service"; fi
  done
}

need_servers() {
  need_daemons nginx redis-server
  need_packages curl
  provision "$servers_env" "$(<tests/remote/conda-packages.txt)" install_servers
}

install_gcs_emulator() {
  system_python -m venv --clear "$gcs_emulator_env"
  "$gcs_emulator_env/bin/python" -m pip install --quiet "$gcs_emulator_wheel"
}

# Those that only the tests of the remotes start.
need_other_servers() {
  need_daemons docker-registry
  provision "$gcs_emulator_env" "$gcs_emulator_wheel" install_gcs_emulator
}
