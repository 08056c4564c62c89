# Builds this folder by itself, against an installed neurotick.
cmake_minimum_required(VERSION 3.22)
project(my_plugin C)

find_package(neurotick REQUIRED)
add_library(template MODULE template.c)
target_link_libraries(template PRIVATE neurotick::plugin)
set_target_properties(template PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
