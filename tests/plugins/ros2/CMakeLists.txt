# The `ros2` plugin's tests. Each reports "skipped" without the plugin, the ROS that it needs, or
# the right to make network namespaces. tools/install-ros puts ROS in build-ros/.
add_c_test(../../runtime/plugins/plugin_clock LABELS threads)

if(NOT Python_FOUND OR CMAKE_CROSSCOMPILING)
    return()
endif()

# A sanitizer has an allocator of its own.
if(NOT NEUROTICK_SANITIZE)
    add_executable(ros2_counting_host counting_host.c)
    target_link_libraries(ros2_counting_host PRIVATE neurotick ${CMAKE_DL_LIBS})
    target_compile_definitions(ros2_counting_host PRIVATE _GNU_SOURCE)
    set_target_properties(ros2_counting_host PROPERTIES ENABLE_EXPORTS ON)
endif()

if(TARGET neurotick_ros2_messages)
    add_executable(ros2_old_node old_node.c)
    target_link_libraries(ros2_old_node PRIVATE neurotick_ros2_messages)
endif()

set(NEUROTICK_TEST_ROS ${PROJECT_SOURCE_DIR}/build-ros CACHE PATH
    "A folder with a Python environment for each release of ROS, for the tests")

# add_ros_test(name script release) runs script_test.py against that release of ROS.
function(add_ros_test name script release)
    add_script_test(ros2_${name} ${script})
    set_property(TEST ros2_${name} APPEND PROPERTY ENVIRONMENT
        PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support:${PROJECT_SOURCE_DIR}/tests/tools:${PROJECT_SOURCE_DIR}/tools
        ROS_PYTHON=${NEUROTICK_TEST_ROS}/${release}/bin/python)
    set_tests_properties(ros2_${name} PROPERTIES LABELS ros COST 50)
endfunction()

add_ros_test(keys keys jazzy)
add_ros_test(types types jazzy)
add_ros_test(topics topics jazzy)
if(NOT NEUROTICK_SANITIZE)
    add_ros_test(kilted types kilted)
    add_ros_test(discovery discovery jazzy)
    add_ros_test(robot robot jazzy)
endif()
