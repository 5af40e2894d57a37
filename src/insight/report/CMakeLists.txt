find_package(nlohmann_json REQUIRED)
add_library(hotstart_report STATIC
  history.cpp
  output_file.cpp
  page.cpp
  phases.cpp
  recorder.cpp
  summary.cpp
  timeline.cpp
  trace.cpp
)
target_link_libraries(hotstart_report PUBLIC hotstart_core PRIVATE nlohmann_json::nlohmann_json)

# The style sheet becomes a string in the program.
file(READ page.css style)
file(CONFIGURE OUTPUT generated/page_css.inc CONTENT "R\"css(@style@)css\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css)
target_include_directories(hotstart_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
