target_sources(hotstart_objects PRIVATE
  clock_table.cpp
  flight.cpp
  lru_stats.cpp
  readers.cpp
)
