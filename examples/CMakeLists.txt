add_executable(hotstart_demo demo.cpp)
target_link_libraries(hotstart_demo PRIVATE hotstart::hotstart)

add_executable(shared_library_example shared_library.cpp)
target_link_libraries(shared_library_example PRIVATE hotstart::hotstart)

add_executable(object_store_example object_store.cpp)
target_link_libraries(object_store_example PRIVATE hotstart::hotstart ${CMAKE_DL_LIBS})

foreach(component IN LISTS hotstart_components)
  add_executable(${component}_example ${component}.cpp)
  target_link_libraries(${component}_example PRIVATE hotstart::${component})
endforeach()
