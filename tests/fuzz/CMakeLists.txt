# `./dev fuzz` builds it, with clang. The network module exports none of its parsers, so their
# sources are compiled in.
set(src ${PROJECT_SOURCE_DIR}/src)
add_executable(fuzzer EXCLUDE_FROM_ALL
  bookkeeping.cpp
  formats.cpp
  main.cpp
  redis.cpp
  services.cpp
  texts.cpp
  ${src}/remote/module/ini.cpp
  ${src}/remote/oci/docker_config.cpp
  ${src}/remote/oci/manifest.cpp
  ${src}/remote/s3/aws_profile.cpp
  ${src}/remote/redis/cluster.cpp
  ${src}/remote/redis/connection.cpp
  ${src}/transfer/label.cpp
)
target_link_libraries(fuzzer PRIVATE hotstart_directory)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
