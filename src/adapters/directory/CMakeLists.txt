# Keeps a tool's own cache directory in a Cache. For the command line and the Python module.
add_library(hotstart_directory STATIC EXCLUDE_FROM_ALL
  equipment.cpp
  job_inputs.cpp
  listing.cpp
  synced_directory.cpp
  ninja_builds.cpp
  ninja_files.cpp
  packages.cpp
  periodic.cpp
  place.cpp
  publisher.cpp
  restore.cpp
  shared_folder.cpp
  repository.cpp
  tree.cpp
  uses.cpp
  write_watch.cpp
)
target_link_libraries(hotstart_directory PUBLIC hotstart_core)
