hotstart_add_layer(
  adapters.cpp
  counters.cpp
  counts.cpp
  log.cpp
  progress.cpp
  run_log.cpp
)
