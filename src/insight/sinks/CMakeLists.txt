hotstart_add_layer(
  adapters.cpp
  counters.cpp
  counts.cpp
  log.cpp
  run_log.cpp
)
