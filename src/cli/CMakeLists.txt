find_package(CLI11 REQUIRED)

add_executable(hotstart_cli
  command_line.cpp
  main.cpp
  terminal.cpp
)
target_link_libraries(hotstart_cli PRIVATE hotstart_core CLI11::CLI11)
set_target_properties(hotstart_cli PROPERTIES
  OUTPUT_NAME hotstart
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
