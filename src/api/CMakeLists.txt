hotstart_add_layer(
  cache.cpp
  unstored.cpp
  wired_cache.cpp
  wiring.cpp
)
