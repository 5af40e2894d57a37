hotstart_add_layer(
  heartbeat.cpp
  process_tree.cpp
  record.cpp
)
