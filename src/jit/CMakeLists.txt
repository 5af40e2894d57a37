target_sources(hotstart_objects PRIVATE
  recipe.cpp
  shared_library.cpp
)
