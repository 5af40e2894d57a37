target_sources(hotstart_objects PRIVATE
  clock.cpp
  fork.cpp
)
