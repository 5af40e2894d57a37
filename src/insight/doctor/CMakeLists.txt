add_library(hotstart_doctor STATIC
  diagnosis.cpp
  directory.cpp
  frameworks.cpp
  leases.cpp
  python_rows.cpp
  remotes.cpp
)
target_link_libraries(hotstart_doctor PUBLIC hotstart_core)
