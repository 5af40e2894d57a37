target_sources(hotstart_objects PRIVATE
  heartbeat.cpp
  record.cpp
)
