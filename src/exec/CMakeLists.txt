# What a compiler's command reads, which `hotstart exec` and jit::SharedLibrary both need to know.
hotstart_add_layer(
  depfile.cpp
  driver.cpp
  headers.cpp
  inputs.cpp
  libraries.cpp
  roots.cpp
  toolchain.cpp
  words.cpp
)

# What only the command line needs.
add_library(hotstart_exec STATIC EXCLUDE_FROM_ALL exec.cpp outputs.cpp standard_input.cpp)
target_link_libraries(hotstart_exec PUBLIC hotstart_core)
