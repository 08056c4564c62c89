# Examples see the public header alone, and link the shared library. Each finds its model in this
# folder, unless it is given another.
function(add_example name)
    add_executable(example_${name} ${ARGN})
    target_link_libraries(example_${name} PRIVATE neurotick::neurotick m)
    target_compile_definitions(example_${name} PRIVATE _DEFAULT_SOURCE EXAMPLES="${CMAKE_CURRENT_SOURCE_DIR}")
    add_dependencies(example_${name} neurotick_plugins)
endfunction()

add_example(least least.c)
add_example(two_choice two_choice/main.c)
add_example(bars bars/main.c)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER AND NOT CMAKE_CROSSCOMPILING)
    enable_language(CXX)
    add_example(own_clock own_clock.cpp)
endif()

find_path(MUJOCO_INCLUDE_DIR mujoco/mujoco.h)
find_library(MUJOCO_LIBRARY mujoco)
if(MUJOCO_INCLUDE_DIR AND MUJOCO_LIBRARY)
    add_example(mujoco_arm mujoco_arm/main.c mujoco_arm/trial.c mujoco_arm/plot.c)
    target_include_directories(example_mujoco_arm SYSTEM PRIVATE ${MUJOCO_INCLUDE_DIR})
    target_link_libraries(example_mujoco_arm PRIVATE ${MUJOCO_LIBRARY})
else()
    message(STATUS "neurotick examples: no MuJoCo arm, since MuJoCo was not found")
endif()
