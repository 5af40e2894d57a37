add_library(hotstart_exec STATIC EXCLUDE_FROM_ALL
  exec.cpp job_compiler.cpp nvcc_names.cpp outputs.cpp standard_input.cpp untraced.cpp
  use_report.cpp)
target_link_libraries(hotstart_exec PUBLIC hotstart_core)
add_subdirectory(preload)
