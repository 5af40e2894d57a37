# `./dev bench`. The benchmark NAME is bench/NAME_bench.cpp or bench/NAME_bench.py. Those whose names
# start with `frameworks` run in the frameworks' environment, and that name stands for them all.
# Likewise `jit` stands for those that start with it, which are built with the optional components,
# and `remote` for those that start with it, which get real servers, as `fleet` does.

needs_frameworks() { [[ $1 == frameworks* || $1 == remote_torch || $1 == ecosystem* ]]; }

benchmark_names() {
  local file
  for file in bench/*_bench.{cpp,py}; do
    [[ ! -f $file ]] || basename "${file%_bench.*}"
  done | sort
}

run_benchmark() {
  echo "dev: running the benchmark $1" >&2
  if [[ $1 == ecosystem* ]]; then
    python_in frameworks "$ecosystem_env" "bench/$1_bench.py"
  elif [[ $1 == fleet ]]; then
    isolated release "$tools_env" "bench/$1_bench.py"
  elif needs_frameworks "$1"; then
    python_in frameworks "$frameworks_env" "bench/$1_bench.py"
  elif [[ -f bench/$1_bench.py ]]; then
    python_in release "$tools_env" "bench/$1_bench.py"
  else
    "build/release/bench/$1_bench"
  fi
}

run_benchmarks() {
  local name names=() targets=() format=() frameworks=false jit_options=()
  for name; do
    if [[ $name == --json ]]; then
      format=(--json)
    elif [[ $name == frameworks || $name == jit || $name == remote ]]; then
      mapfile -t -O "${#names[@]}" names < <(benchmark_names | grep "^$name")
    elif [[ -f bench/${name}_bench.cpp || -f bench/${name}_bench.py ]]; then
      names+=("$name")
    else
      wrong_use "there is no benchmark '$name'. There are: $(benchmark_names | paste -sd ' ')"
    fi
  done
  if ((${#names[@]} == 0)); then
    for name in $(benchmark_names); do
      needs_frameworks "$name" || [[ $name == fleet ]] ||
        [[ $name == cmake && -z ${CMAKE_PROJECT:-} ]] || names+=("$name")
    done
  fi

  # All is built first, so that nothing else runs beside a measurement.
  need_tools_env
  for name in "${names[@]}"; do
    if [[ $name == jit* ]]; then need_jit_toolkits; fi
    if [[ $name == remote* || $name == fleet ]]; then need_servers; fi
    if [[ $name == ecosystem* ]]; then need_ecosystem_env; fi
    if [[ $name == ecosystem_* ]]; then need_serving_env; fi
    if needs_frameworks "$name"; then
      frameworks=true
    elif [[ -f bench/${name}_bench.py ]]; then
      targets+=(hotstart_python hotstart_cli)
    else
      targets+=("${name}_bench")
    fi
  done
  if $frameworks; then build_for_frameworks; fi
  if ((${#targets[@]})); then
    need_packages "${build_packages[@]}" "${bench_packages[@]}"
    configure_with_python release "$tools_env" -DHOTSTART_BUILD_BENCH=ON "${jit_options[@]}"
    build release "${targets[@]}"
  fi

  # As pip does for an installed package, even where PYTHONDONTWRITEBYTECODE is set.
  "$tools_env/bin/python" -m compileall -q python/hotstart
  if $frameworks; then "$frameworks_env/bin/python" -m compileall -q python/hotstart; fi

  {
    local status=0
    for name in "${names[@]}"; do
      run_benchmark "$name" || { status=1 && echo "dev: the benchmark $name failed" >&2; }
    done
    exit $status
  } | "$tools_env/bin/python" scripts/bench_table.py "${format[@]}"
}
