# hotstart_add_bench(memo_bench memo_bench.cpp) is what `./dev bench memo` builds and runs.
# HOTSTART_CLI is the path of the command line.
function(hotstart_add_bench name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE hotstart_core)
  target_compile_definitions(${name} PRIVATE HOTSTART_CLI="$<TARGET_FILE:hotstart_cli>")
  add_dependencies(${name} hotstart_cli)
endfunction()

find_package(TBB REQUIRED)
pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET rocksdb)
hotstart_add_bench(memo_bench memo_bench.cpp)
target_link_libraries(memo_bench PRIVATE TBB::tbb PkgConfig::rocksdb)
hotstart_add_bench(directory_bench directory_bench.cpp)
hotstart_add_bench(exec_bench exec_bench.cpp)
hotstart_add_bench(disk_bench disk_bench.cpp)
hotstart_add_bench(jit_object_store_bench jit_object_store_bench.cpp)
