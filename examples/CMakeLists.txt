# Examples see the public header alone, and link the shared library.
add_executable(example_loop loop.c)
target_link_libraries(example_loop PRIVATE neurotick::neurotick)
