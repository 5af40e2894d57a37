# What a compile reads, which `hotstart exec` and the native adapters all need to know.
hotstart_add_layer(
  assembly.cpp
  build_id.cpp
  clock_macros.cpp
  depfile.cpp
  directives.cpp
  driver.cpp
  header_search.cpp
  headers.cpp
  inputs.cpp
  libraries.cpp
  macros.cpp
  mentions.cpp
  roots.cpp
  toolchain.cpp
  words.cpp
)
