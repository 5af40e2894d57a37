target_sources(hotstart_objects PRIVATE
  buffer.cpp
  clock.cpp
  file.cpp
  fork.cpp
  identity.cpp
  lock_file.cpp
  mount.cpp
  process.cpp
  run_tally.cpp
  scratch.cpp
  temporary_file.cpp
  thread.cpp
)
