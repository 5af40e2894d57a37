# The wheel: one file for every supported Python and every Linux with glibc 2.28 or later.

wheel_pythons=(3.11 3.12 3.13 3.14)
wheel_platform=manylinux_2_28_x86_64
wheel_tools=$environments/wheel
wheel_toolchain=$wheel_tools/toolchain

# pins_of PATTERN: those of pyproject.toml.
pins_of() { grep -oE "($1)==[0-9.]+" pyproject.toml; }

install_wheel_toolchain() {
  install_conda "$wheel_toolchain" scripts/wheel-packages.txt
  # Those that come with glibc 2.28 lack the newer system calls, which the tracer must know.
  install_conda "$wheel_tools/kernel" <(echo kernel-headers_linux-64=6.12.0)
}

# It takes `version` and `prefix` from its caller.
install_wheel_python() {
  install_conda "$prefix" <(printf '%s\n' "python=$version" pip)
  "$prefix/bin/python" -m pip install --quiet --root-user-action ignore \
    -r <(pins_of 'nanobind|pytest|scikit-build-core')
}

# build_wheel_for PYTHON DIRECTORY. All but the module is the same for each, and comes from ccache.
build_wheel_for() {
  local options=(-DCMAKE_CXX_COMPILER_LAUNCHER="$(compiler_launcher)"
    -DCMAKE_PREFIX_PATH="$wheel_toolchain" -DHOTSTART_COMPONENTS=)
  local kernel=$wheel_tools/kernel/x86_64-conda-linux-gnu/sysroot/usr/include
  rm -rf build/wheel/tree
  CXX=$wheel_toolchain/bin/x86_64-conda-linux-gnu-g++ CMAKE_ARGS=${options[*]} \
    CXXFLAGS="-ffunction-sections -isystem $kernel" \
    LDFLAGS="-static-libstdc++ -Wl,--gc-sections,-rpath-link,$wheel_toolchain/lib" \
    PKG_CONFIG_LIBDIR=$wheel_toolchain/lib/pkgconfig \
    "$1" -m pip wheel . --quiet --no-deps --no-build-isolation -C build-dir=build/wheel/tree \
    --wheel-dir "$2"
}

run_wheel() {
  [[ $(uname -m) == x86_64 ]] || die 'the wheel is built on x86-64. Elsewhere, use pip install .'
  need_packages cmake ninja-build pkg-config ccache
  need_tools_env
  need_daemons nginx
  mkdir -p "$wheel_tools"
  provision "$wheel_toolchain" "$(<scripts/wheel-packages.txt)" install_wheel_toolchain
  local PATH=$tools_env/bin:$PATH version prefix pythons=()
  rm -rf build/wheel dist
  for version in "${wheel_pythons[@]}"; do
    prefix=$wheel_tools/python-$version
    provision "$prefix" "$(pins_of 'nanobind|pytest|scikit-build-core')" install_wheel_python
    pythons+=("$prefix/bin/python")
    build_wheel_for "$prefix/bin/python" build/wheel/each
  done
  python scripts/wheel_merge.py build/wheel/merged build/wheel/each/*.whl
  LD_LIBRARY_PATH=$wheel_toolchain/lib auditwheel repair --only-plat --plat "$wheel_platform" \
    --strip --wheel-dir dist build/wheel/merged/*.whl
  local wheels=("$PWD"/dist/hotstart-*.whl) python
  python scripts/wheel_notices.py "${wheels[0]}" "$wheel_toolchain"
  python scripts/wheel_paths.py "${wheels[0]}" "$wheel_tools"
  python -m pip download --quiet --dest dist/testing "$(pins_of pytest)" # For ./dev gpu.
  for python in "${pythons[@]}"; do
    TEST_WHEEL=${wheels[0]} "$python" -m pytest tests/python_package -k 'not pip_installs'
  done
  TEST_WHEEL=${wheels[0]} python -m pytest tests/wheel
  echo "${wheels[0]}"
}

# Installs from the sources, with the system's libraries.
run_package_tests() {
  need_packages "${build_packages[@]}"
  need_tools_env
  rm -rf build/skbuild
  # As in the other trees, so that every object is in ccache.
  CMAKE_ARGS="-DCMAKE_CXX_COMPILER_LAUNCHER=$(compiler_launcher) -DHOTSTART_WERROR=$(werror)" \
    CXX=${CXX:-c++} PATH=$tools_env/bin:$PATH "$tools_env/bin/python" -m pytest tests/python_package
}

# run_gpu [DEVICE [ARG...]]. It needs only dist/, and a Python that has some of the frameworks.
run_gpu() {
  local device=${1:-cuda} site=$PWD/build/gpu wheels=(dist/hotstart-*.whl) status=0
  local name chosen found=()
  [[ -f ${wheels[0]} ]] || die 'dist/ has no wheel. Run ./dev wheel, and copy dist/ here'
  rm -rf "$site"
  python3 -m pip install --quiet --no-index --find-links dist/testing --target "$site" \
    "${wheels[0]}" pytest
  export PYTHONPATH=$site${PYTHONPATH:+:$PYTHONPATH} PATH=$site/bin:$PATH
  for name in torch triton jax numba cupy cutlass flydsl warp; do
    if python3 -c "import importlib.util as u; exit(not u.find_spec('$name'))"; then found+=("$name"); fi
  done
  ((${#found[@]})) || die 'python3 has none of the frameworks'
  echo "dev: testing ${found[*]}" >&2
  chosen=$(printf ' or %s' "${found[@]/torch/torch or dynamo}")
  chosen="(${chosen# or })"
  command -v redis-server >/dev/null || chosen+=' and not four_cold_hosts'
  python3 -m pytest tests/frameworks --device "$device" -k "$chosen" "${@:2}" || status=1
  mapfile -t found < <(printf '%s\n' "${found[@]}" | grep -xE 'torch|triton|jax|numba')
  python3 bench/frameworks_bench.py --device "$device" "${found[@]}" |
    python3 scripts/bench_table.py || status=1
  return $status
}
