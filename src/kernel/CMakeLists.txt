hotstart_add_layer(
  build_id.cpp
  directives.cpp
  header_search.cpp
  macros.cpp
  recipe.cpp
)
