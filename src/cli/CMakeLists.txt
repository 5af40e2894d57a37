find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(hotstart_cli_text STATIC completion.cpp doctor_text.cpp help.cpp terminal.cpp)
target_link_libraries(hotstart_cli_text PUBLIC hotstart_core)

add_executable(hotstart_cli
  cache_directory.cpp
  config_command.cpp
  doctor_command.cpp
  enable_command.cpp
  exec_command.cpp
  job_label.cpp
  keygen_command.cpp
  main.cpp
  progress_bar.cpp
  prometheus.cpp
  reading_commands.cpp
  removing_commands.cpp
  report.cpp
  report_command.cpp
  run_command.cpp
  transfer_commands.cpp
  stats_command.cpp
  why_command.cpp
)
target_link_libraries(hotstart_cli PRIVATE
  hotstart_cli_text hotstart_doctor hotstart_exec hotstart_directory hotstart_report hotstart_transfer
  CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(hotstart_cli PROPERTIES
  OUTPUT_NAME hotstart
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
hotstart_use_net_module(hotstart_cli)
add_dependencies(hotstart_cli hotstart_preload)

# A build starts `exec` for each file, and to load libstdc++ takes a fifth of a hit. The network
# module keeps the shared one: exceptions pass between the two through the one unwinder in libgcc_s.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ HOTSTART_HAS_STATIC_LIBSTDCXX)
if(HOTSTART_HAS_STATIC_LIBSTDCXX AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(hotstart_cli PRIVATE -static-libstdc++ LINKER:--gc-sections,--as-needed)
endif()

# `hotstart run` looks for its start-up hook relative to itself.
set(startup_hook ${PROJECT_SOURCE_DIR}/python/hotstart/_install/startup/sitecustomize.py)
configure_file(${startup_hook} ${PROJECT_BINARY_DIR}/share/hotstart/startup/sitecustomize.py COPYONLY)
