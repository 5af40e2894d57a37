hotstart_add_layer(
  build_id.cpp
  directives.cpp
  header_search.cpp
  kernel_recipe.cpp
  macros.cpp
)
