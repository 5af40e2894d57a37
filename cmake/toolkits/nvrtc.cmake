# NVRTC is loaded at run time, and only on a miss, so the target does not link it. FindCUDAToolkit
# is of no use here: it needs nvcc, and a libnvrtc.so that NVIDIA's wheels do not have.
if(TARGET hotstart::nvrtc_toolkit)
  return()
endif()

find_path(HOTSTART_NVRTC_INCLUDE_DIR nvrtc.h
  HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
  PATH_SUFFIXES include DOC "The directory of nvrtc.h")
if(HOTSTART_NVRTC_INCLUDE_DIR)
  cmake_path(GET HOTSTART_NVRTC_INCLUDE_DIR PARENT_PATH hotstart_nvrtc_root)
  find_library(HOTSTART_NVRTC_LIBRARY NAMES libnvrtc.so.13 libnvrtc.so.12 NAMES_PER_DIR
    HINTS ${hotstart_nvrtc_root}/lib64 ${hotstart_nvrtc_root}/lib DOC "NVRTC, by its soname")
endif()
if(NOT HOTSTART_NVRTC_INCLUDE_DIR OR NOT HOTSTART_NVRTC_LIBRARY)
  set(hotstart_nvrtc_missing
    "NVRTC 12 or 13 was not found; set CUDAToolkit_ROOT to the directory that holds include/nvrtc.h")
  return()
endif()

add_library(hotstart::nvrtc_toolkit INTERFACE IMPORTED)
target_include_directories(hotstart::nvrtc_toolkit INTERFACE ${HOTSTART_NVRTC_INCLUDE_DIR})
target_link_libraries(hotstart::nvrtc_toolkit INTERFACE ${CMAKE_DL_LIBS})
