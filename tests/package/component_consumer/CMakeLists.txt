cmake_minimum_required(VERSION 3.22)
project(component_consumer LANGUAGES CXX)

find_package(hotstart REQUIRED COMPONENTS ${COMPONENT})
add_executable(example ${EXAMPLES}/${COMPONENT}.cpp)
target_link_libraries(example PRIVATE hotstart::${COMPONENT})
