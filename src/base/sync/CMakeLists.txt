hotstart_add_layer(
  clock_table.cpp
  flight.cpp
  lru_stats.cpp
  readers.cpp
)
