# `./dev fuzz` builds it, with clang. The network module exports none of its parsers, so its sources
# are compiled in, but for those that reach the network. redis.cpp and web.cpp stand in for these.
set(src ${PROJECT_SOURCE_DIR}/src)
get_target_property(net_sources hotstart_net SOURCES)
list(REMOVE_ITEM net_sources curl.cpp http_client.cpp module.cpp ../redis/socket.cpp)
list(TRANSFORM net_sources PREPEND ${src}/remote/module/)
pkg_check_modules(fuzzer_libraries REQUIRED IMPORTED_TARGET libcurl libcrypto pugixml)
add_library(fuzzer_net OBJECT EXCLUDE_FROM_ALL ${net_sources})
target_link_libraries(fuzzer_net PUBLIC hotstart_core PkgConfig::fuzzer_libraries)

add_executable(fuzzer EXCLUDE_FROM_ALL
  bookkeeping.cpp
  builds.cpp
  formats.cpp
  main.cpp
  redis.cpp
  services.cpp
  texts.cpp
  web.cpp
  ${src}/transfer/label.cpp
)
target_link_libraries(fuzzer PRIVATE fuzzer_net hotstart_directory hotstart_exec)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
