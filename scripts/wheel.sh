# The wheel: one file for every supported Python and every Linux with glibc 2.28 or later.

wheel_pythons=(3.11 3.12 3.13 3.14)

# pins_of PATTERN: those of pyproject.toml.
pins_of() { grep -oE "($1)==[0-9.]+" pyproject.toml; }

# The functions down to run_wheel take its variables.
install_wheel_toolchain() {
  install_conda "$toolchain/compiler" <(echo "$compiler_pins")
  # Those that come with glibc 2.28 lack the newer system calls, which the tracer must know.
  install_conda "$toolchain/kernel" <(echo "kernel-headers_$subdir=6.12.0")
  CONDA_SUBDIR=$subdir install_conda "$toolchain/libraries" scripts/wheel-packages.txt
}

on_target() {
  if [[ $machine == x86_64 ]]; then "$@"; else emulated "$toolchain/compiler/$triple/sysroot" "$@"; fi
}

install_wheel_python() {
  CONDA_SUBDIR=$subdir install_conda "$prefix" <(printf '%s\n' "python=$version" pip)
  on_target "$prefix/bin/python" -m pip install --quiet --root-user-action ignore \
    -r <(echo "$python_pins")
}

# All but the module is the same for each Python, and comes from ccache.
build_wheel() {
  local options=(-DCMAKE_CXX_COMPILER_LAUNCHER="$(compiler_launcher)"
    -DCMAKE_PREFIX_PATH="$toolchain/libraries" -DHOTSTART_COMPONENTS=)
  [[ $machine == x86_64 ]] || options+=("${cross_options[@]}")
  rm -rf build/wheel/tree
  CXX=$toolchain/compiler/bin/$triple-g++ CMAKE_ARGS=${options[*]} \
    CXXFLAGS="-isystem $toolchain/kernel/$triple/sysroot/usr/include" \
    LDFLAGS="-static-libstdc++ -Wl,-rpath-link,$toolchain/libraries/lib" \
    PKG_CONFIG_LIBDIR=$toolchain/libraries/lib/pkgconfig \
    on_target "$prefix/bin/python" -m pip wheel . --quiet --no-deps --no-build-isolation \
    -C build-dir=build/wheel/tree --wheel-dir build/wheel/each
}

# run_wheel MACHINE
run_wheel() {
  [[ $(uname -m) == x86_64 ]] || die 'the wheel is built on x86-64. Elsewhere, use pip install .'
  need_packages cmake ninja-build pkg-config ccache
  need_tools_env
  need_daemons nginx
  local machine=$1 subdir=linux-${1/x86_/} triple=$1-conda-linux-gnu
  local toolchain=$environments/wheel-$machine compiler_pins python_pins
  compiler_pins=$(printf '%s\n' "gxx_$subdir=13.4.0" "sysroot_$subdir=2.28")
  python_pins=$(pins_of 'nanobind|pytest|scikit-build-core')
  provision "$toolchain" "$compiler_pins $(<scripts/wheel-packages.txt)" install_wheel_toolchain

  local PATH=$tools_env/bin:$PATH version prefix pythons=()
  rm -rf build/wheel dist/*"$machine".whl
  for version in "${wheel_pythons[@]}"; do
    prefix=$toolchain/python-$version
    provision "$prefix" "$python_pins" install_wheel_python
    pythons+=("$prefix/bin/python")
    build_wheel
  done
  python scripts/wheel_merge.py build/wheel/merged build/wheel/each/*.whl
  PATH=$toolchain/compiler/$triple/bin:$PATH AUDITWHEEL_LD_LIBRARY_PATH=$toolchain/libraries/lib \
    auditwheel repair --only-plat --plat "manylinux_2_28_$machine" --strip --wheel-dir dist \
    build/wheel/merged/*.whl
  local wheels=("$PWD"/dist/*"$machine".whl) python chosen='not pip_installs'
  python scripts/wheel_notices.py "${wheels[0]}" "$toolchain/libraries"
  python -m pip download --quiet --dest dist/testing "$(pins_of pytest)" # For ./dev gpu.

  # Under qemu, the machine's gcc and sh cannot load the wheel's library.
  [[ $machine == x86_64 ]] || chosen+=' and not compilers and not run_reaches'
  for python in "${pythons[@]}"; do
    TEST_WHEEL=${wheels[0]} on_target "$python" -m pytest tests/python_package -k "$chosen"
  done
  [[ $machine != x86_64 ]] || TEST_WHEEL=${wheels[0]} python -m pytest tests/wheel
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
  local device=${1:-cuda} site=$PWD/build/gpu wheels=(dist/*"$(uname -m)".whl) status=0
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
