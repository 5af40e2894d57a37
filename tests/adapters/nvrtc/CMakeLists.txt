hotstart_add_jit_test(nvrtc_test ../kernel_contract.cpp header_search_test.cpp nvrtc_test.cpp)
target_link_libraries(nvrtc_test PRIVATE hotstart_nvrtc_objects)
target_compile_definitions(nvrtc_test PRIVATE
  HOTSTART_TEST_CUDA_INCLUDE="${HOTSTART_NVRTC_INCLUDE_DIR}")
hotstart_add_jit_example_test(nvrtc)
