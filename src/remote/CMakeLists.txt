hotstart_add_layer(
  directory/directory_store.cpp
  packed/pack_index.cpp
  net_module.cpp
  remote.cpp
)

include(GNUInstallDirs)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE libdir_from_bindir)
target_compile_definitions(hotstart_objects PRIVATE
  HOTSTART_LIBDIR_FROM_BINDIR="${libdir_from_bindir}")
