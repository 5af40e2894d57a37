target_sources(hotstart_objects PRIVATE
  flight.cpp
)
