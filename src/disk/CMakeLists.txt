target_sources(hotstart_objects PRIVATE
  counters.cpp
  disk_tier.cpp
  entry_file.cpp
  eviction.cpp
  item.cpp
  layout.cpp
  lease_files.cpp
  ledger.cpp
  leftovers.cpp
  maintenance.cpp
  pins.cpp
)
