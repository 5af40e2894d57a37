cmake_minimum_required(VERSION 3.22)
project(c_consumer LANGUAGES C)

find_package(hotstart REQUIRED)
add_executable(example ${EXAMPLES}/c_api.c)
target_link_libraries(example PRIVATE hotstart::c ${CMAKE_DL_LIBS})
