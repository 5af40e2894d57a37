# Moves entries between a directory, packs and remotes in bulk. Only the command line needs it.
add_library(hotstart_transfer STATIC
  export.cpp
  hub_push.cpp
  intake.cpp
  label.cpp
  label_keeper.cpp
  oci_push.cpp
  pack_push.cpp
  push.cpp
  selection.cpp
  endpoints.cpp
  progress.cpp
)
target_link_libraries(hotstart_transfer PUBLIC hotstart_directory)

# The script is compiled in, so that it is there however the command was installed.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS hub_commit.py)
file(READ hub_commit.py script)
file(CONFIGURE OUTPUT hub_commit.inc CONTENT [[R"script(@script@)script"]] @ONLY)
target_include_directories(hotstart_transfer PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
