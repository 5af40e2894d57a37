hotstart_add_layer(
  difference.cpp
  explainer.cpp
  explanation.cpp
  journal.cpp
  search.cpp
  shelf.cpp
)
