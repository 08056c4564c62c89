# The `ros2` plugin, where Cyclone DDS 0.10 or later and its IDL compiler are found.
find_path(CYCLONEDDS_INCLUDE_DIR dds/dds.h PATH_SUFFIXES CycloneDDS)
find_library(CYCLONEDDS_LIBRARY ddsc)
find_program(CYCLONEDDS_IDLC idlc)
if(CYCLONEDDS_IDLC)
    execute_process(COMMAND ${CYCLONEDDS_IDLC} -v OUTPUT_VARIABLE said ERROR_QUIET)
    string(REGEX MATCH "[0-9]+\\.[0-9]+" idlc_version "${said}")
endif()
if(NOT CYCLONEDDS_INCLUDE_DIR OR NOT CYCLONEDDS_LIBRARY OR NOT idlc_version VERSION_GREATER_EQUAL 0.10)
    message(STATUS "neurotick ros2 plugin: OFF, since Cyclone DDS 0.10 or its idlc was not found")
    return()
endif()

# -t leaves out XTypes type information. Fast DDS 3 sends its own, and Cyclone then matches no
# endpoint whose type's identifier differs from ours. With none of ours, it goes by the type's name.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${generated}/ros2_messages.c ${generated}/ros2_messages.h
    COMMAND ${CYCLONEDDS_IDLC} -t ${CMAKE_CURRENT_SOURCE_DIR}/ros2_messages.idl
    DEPENDS ros2_messages.idl WORKING_DIRECTORY ${generated})
add_library(neurotick_ros2_messages STATIC ${generated}/ros2_messages.c)
target_compile_options(neurotick_ros2_messages PRIVATE -w)
target_include_directories(neurotick_ros2_messages SYSTEM PUBLIC ${generated} ${CYCLONEDDS_INCLUDE_DIR})
target_compile_definitions(neurotick_ros2_messages PUBLIC _DEFAULT_SOURCE)
target_link_libraries(neurotick_ros2_messages PUBLIC ${CYCLONEDDS_LIBRARY})

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_plugin(ros2 ${sources})
target_link_libraries(neurotick_plugin_ros2 PRIVATE neurotick_ros2_messages Threads::Threads)
# Cyclone leaves destructors with the threads that called it, so its code must stay loaded.
target_link_options(neurotick_plugin_ros2 PRIVATE LINKER:-z,nodelete)
set_target_properties(neurotick_plugin_ros2 PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
