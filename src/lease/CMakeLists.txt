hotstart_add_layer(
  heartbeat.cpp
  record.cpp
)
