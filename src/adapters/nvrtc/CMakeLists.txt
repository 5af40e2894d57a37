hotstart_add_component(nvrtc library.cpp program.cpp)
target_compile_definitions(hotstart_nvrtc_objects PUBLIC
  HOTSTART_NVRTC_LIBRARY="${HOTSTART_NVRTC_LIBRARY}")
