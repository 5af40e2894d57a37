# `./dev torture` builds and runs it.
add_executable(torture EXCLUDE_FROM_ALL
  checks.cpp each_call.cpp kernel.cpp main.cpp remotes.cpp supervisor.cpp traced.cpp worker.cpp)
target_link_libraries(torture PRIVATE hotstart_exec)
target_compile_options(torture PRIVATE $<$<CONFIG:Release>:-O1>)
hotstart_use_net_module(torture)
