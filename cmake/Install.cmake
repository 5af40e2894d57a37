include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hotstart)

install(TARGETS hotstart hotstart_c EXPORT hotstart-targets
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(HOTSTART_BUILD_NET)
  install(TARGETS hotstart_net LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
set(headers_left_out)
foreach(component IN LISTS hotstart_known_components)
  if(component IN_LIST hotstart_components)
    install(TARGETS hotstart_${component} EXPORT hotstart-${component}-targets)
    install(EXPORT hotstart-${component}-targets NAMESPACE hotstart:: DESTINATION ${package_dir})
    install(FILES ${CMAKE_CURRENT_LIST_DIR}/toolkits/${component}.cmake
      DESTINATION ${package_dir}/toolkits)
  else()
    list(APPEND headers_left_out PATTERN ${component}.hpp EXCLUDE)
  endif()
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/hotstart TYPE INCLUDE ${headers_left_out})
if(HOTSTART_BUILD_CLI)
  install(TARGETS hotstart_cli)
  cmake_path(GET CMAKE_INSTALL_BINDIR PARENT_PATH hook_dir)
  cmake_path(APPEND hook_dir share/hotstart/startup)
  install(FILES ${PROJECT_BINARY_DIR}/share/hotstart/startup/sitecustomize.py DESTINATION ${hook_dir})
  cmake_path(GET CMAKE_INSTALL_BINDIR PARENT_PATH preload_dir)
  cmake_path(APPEND preload_dir lib/hotstart)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/hotstart/preload DESTINATION ${preload_dir})
endif()

install(EXPORT hotstart-targets NAMESPACE hotstart:: DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/hotstart-config-version.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES
  ${CMAKE_CURRENT_LIST_DIR}/hotstart-config.cmake
  ${PROJECT_BINARY_DIR}/package/hotstart-config-version.cmake
  DESTINATION ${package_dir})

# The paths are relative to the file itself, so `cmake --install --prefix` and a later move work.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR} OUTPUT_VARIABLE includedir_from_libdir)
foreach(name IN ITEMS hotstart hotstart-c)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/${name}.pc.in package/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${name}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
