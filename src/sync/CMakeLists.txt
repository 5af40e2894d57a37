target_sources(hotstart_objects PRIVATE
  clock_table.cpp
  flight.cpp
  readers.cpp
)
