# `./dev test xla`. Each release of PyTorch/XLA needs its own torch, and so its own environment.

xla_releases=(2.7.0 2.8.1 2.9.0)

# The torch of conda-forge needs none of the CUDA libraries. One Python serves for all releases, so
# one build of the package does.
install_xla() {
  command -v micromamba >/dev/null || die 'torch comes from conda-forge: put micromamba on PATH'
  rm -rf "$xla_env"
  micromamba create --yes --quiet --prefix "$xla_env" -c conda-forge \
    python=3.11 pip numpy "pytorch=${xla_release%.*}.*=cpu_generic*"
  "$xla_env/bin/python" -m pip install --quiet --root-user-action=ignore "${xla_packages[@]}"
}

run_xla_tests() {
  need_packages "${build_packages[@]}"
  local xla_release xla_env xla_packages pythons=()
  for xla_release in "${xla_releases[@]}"; do
    xla_env=$environments/xla-${xla_release%.*}
    xla_packages=("torch-xla==$xla_release" nanobind==3.1.0 pytest==9.2.0)
    provision "$xla_env" "${xla_packages[*]}" install_xla
    pythons+=("--python=$xla_release=$xla_env/bin/python")
  done
  configure_with_python xla "$xla_env"
  build xla hotstart_python hotstart_cli
  python_in xla "$xla_env" -m pytest -c pyproject.toml tests/xla "${pythons[@]}" "$@"
  (($#)) || python_in xla "$environments/xla-2.7" -m pytest tests/edits --suite=xla
}
