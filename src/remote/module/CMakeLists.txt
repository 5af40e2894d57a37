find_package(nlohmann_json REQUIRED)
pkg_check_modules(hotstart_net_libraries REQUIRED IMPORTED_TARGET
  libcurl>=7.88 libcrypto pugixml)

add_library(hotstart_net MODULE
  ../s3/aws_chain.cpp
  ../s3/aws_profile.cpp
  ../bucket/bucket_leases.cpp
  credentials.cpp
  curl.cpp
  ../gcs/gcs_store.cpp
  ../gcs/google_account.cpp
  ../gcs/google_chain.cpp
  ../gcs/jwt.cpp
  http_client.cpp
  http_text.cpp
  ../http/http_store.cpp
  ../hub/hub_store.cpp
  ../hub/hub_token.cpp
  ini.cpp
  libraries.cpp
  module.cpp
  oauth.cpp
  ../oci/docker_config.cpp
  ../oci/manifest.cpp
  ../oci/oci_store.cpp
  ../oci/registry_client.cpp
  ../packed/packed_store.cpp
  ../redis/client.cpp
  ../redis/cluster.cpp
  ../redis/connection.cpp
  ../redis/leases.cpp
  ../redis/names.cpp
  ../redis/room.cpp
  ../redis/socket.cpp
  ../redis/store.cpp
  ../s3/s3_bucket.cpp
  ../s3/s3_store.cpp
)
target_include_directories(hotstart_net PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(hotstart_net PRIVATE HOTSTART_VERSION="${PROJECT_VERSION}")
# The module has its own copy of what it uses of the core. The archive is named as a file, since the
# target would bring the static libcrypto with it.
add_dependencies(hotstart_net hotstart_core)
target_link_libraries(hotstart_net PRIVATE
  $<TARGET_FILE:hotstart_core> PkgConfig::hotstart_net_libraries nlohmann_json::nlohmann_json
  Threads::Threads PkgConfig::xxhash PkgConfig::zstd hotstart_header_libraries ${CMAKE_DL_LIBS})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(hotstart_net PRIVATE
  LINKER:--version-script=${exports},--gc-sections,--as-needed,-z,nodelete)
# Or a missing symbol would show only at the first use of a server. A sanitizer's are the program's.
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(hotstart_net PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(hotstart_net PROPERTIES
  OUTPUT_NAME hotstart-net-${PROJECT_VERSION} LINK_DEPENDS ${exports})
