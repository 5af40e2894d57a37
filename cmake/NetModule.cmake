# hotstart_use_net_module(TARGET): builds the network module with a program or library that holds
# the core, and links to it from that target's directory, where src/remote/net_module.cpp looks.
function(hotstart_use_net_module target)
  if(NOT HOTSTART_BUILD_NET)
    return()
  endif()
  add_dependencies(${target} hotstart_net)
  set(directory $<TARGET_FILE_DIR:${target}>)
  set(is_there $<STREQUAL:${directory},$<TARGET_FILE_DIR:hotstart_net>>)
  add_custom_command(TARGET ${target} POST_BUILD VERBATIM
    COMMAND $<IF:${is_there},true,ln> -sfr $<TARGET_FILE:hotstart_net> ${directory})
endfunction()
