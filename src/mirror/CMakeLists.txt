# Mirrors a tool's own cache directory in a Cache. For the command line and the Python module.
add_library(hotstart_mirror STATIC EXCLUDE_FROM_ALL
  listing.cpp
  listing_entry.cpp
  mirror.cpp
  ninja_builds.cpp
  packages.cpp
  periodic.cpp
  publisher.cpp
  restore.cpp
  site.cpp
  store.cpp
  tree.cpp
)
target_link_libraries(hotstart_mirror PUBLIC hotstart_core)
