if(TARGET hotstart::opencl_toolkit)
  return()
endif()

find_package(OpenCL 1.2 QUIET)
if(NOT OpenCL_FOUND)
  set(hotstart_opencl_missing "the OpenCL headers and loader were not found (ocl-icd-opencl-dev)")
  return()
endif()

add_library(hotstart::opencl_toolkit INTERFACE IMPORTED)
target_link_libraries(hotstart::opencl_toolkit INTERFACE OpenCL::OpenCL)
