# libneurotick, shared and static, from every source under kernels/, graphs/ and runtime/.
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(YAML_INCLUDE_DIR yaml.h REQUIRED)
find_library(YAML_LIBRARY yaml REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
find_path(NANOMSG_INCLUDE_DIR nanomsg/nn.h REQUIRED)
find_library(NANOMSG_LIBRARY nanomsg REQUIRED)
set(dependencies Threads::Threads ZLIB::ZLIB ${YAML_LIBRARY} ${JANSSON_LIBRARY} ${NANOMSG_LIBRARY}
    ${CMAKE_DL_LIBS} m)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS kernels/*.c kernels/*.cu graphs/*.c runtime/*.c)
set(simd_sources ${sources})
list(FILTER simd_sources INCLUDE REGEX "_simd\\.c$")
list(FILTER sources EXCLUDE REGEX "_simd\\.c$")
if(NT_WITH_CUDA)
    list(FILTER sources EXCLUDE REGEX "/cuda_absent\\.c$")
    list(APPEND dependencies CUDA::cudart_static)
else()
    list(FILTER sources EXCLUDE REGEX "\\.cu$|/graphs/backends/cuda/[^/]*$")
endif()

add_library(neurotick_objects OBJECT ${sources})
target_link_libraries(neurotick_objects PRIVATE neurotick_internal ${dependencies})
target_include_directories(neurotick_objects SYSTEM PRIVATE
    ${YAML_INCLUDE_DIR} ${JANSSON_INCLUDE_DIR} ${NANOMSG_INCLUDE_DIR})
set(objects $<TARGET_OBJECTS:neurotick_objects>)

# Where the shipped plugins are looked for: from the command's folder, and once installed. The Debian
# package goes under /usr whatever the prefix is.
set(NT_PLUGIN_BUILD_DIR ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/neurotick)
file(RELATIVE_PATH from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/neurotick)
set(installed ${CMAKE_INSTALL_FULL_LIBDIR}/neurotick)
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_LIBDIR BASE_DIRECTORY /usr OUTPUT_VARIABLE packaged)
if(NOT packaged STREQUAL CMAKE_INSTALL_FULL_LIBDIR)
    string(APPEND installed :${packaged}/neurotick)
endif()
set_source_files_properties(${PROJECT_SOURCE_DIR}/runtime/plugins/library.c PROPERTIES COMPILE_DEFINITIONS
    "NT_PLUGINS_FROM_PROGRAM=\"${from_program}\";NT_PLUGINS_INSTALLED=\"${installed}\"")

add_library(neurotick_plugin INTERFACE)
target_include_directories(neurotick_plugin INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
add_library(neurotick::plugin ALIAS neurotick_plugin)

# Each *_simd.c is compiled once for each instruction set; see kernels/support/simd.h.
macro(add_simd_build name)
    add_library(neurotick_${name} OBJECT ${simd_sources})
    target_link_libraries(neurotick_${name} PRIVATE neurotick_internal)
    target_compile_options(neurotick_${name} PRIVATE ${ARGN})
    list(APPEND objects $<TARGET_OBJECTS:neurotick_${name}>)
endmacro()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    set(x86_flags -mfma -mbmi -mbmi2 -mpopcnt)
    add_simd_build(avx2 -DNT_BUILD_AVX2 -mavx2 -mtune=haswell ${x86_flags})
    add_simd_build(avx512 -DNT_BUILD_AVX512 -mavx512f -mavx512dq -mavx512vl ${x86_flags})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    add_simd_build(neon -DNT_BUILD_NEON)
endif()

add_library(neurotick SHARED ${objects})
add_library(neurotick_static STATIC ${objects})
foreach(library neurotick neurotick_static)
    target_link_libraries(${library} PRIVATE ${dependencies})
    target_link_libraries(${library} PUBLIC neurotick_plugin)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME neurotick LINKER_LANGUAGE C)
endforeach()
set_target_properties(neurotick PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# The static CUDA runtime stays private, so that it cannot clash with a host's own.
target_link_options(neurotick PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
# A static host has no library to look beside, so its run path tells it where the plugins are.
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_LIBDIR BASE_DIRECTORY $<INSTALL_PREFIX> OUTPUT_VARIABLE linked)
target_link_options(neurotick_static INTERFACE $<INSTALL_INTERFACE:-Wl,-rpath,${linked}/neurotick>)
if(NOT PROJECT_IS_TOP_LEVEL)
    target_link_options(neurotick_static INTERFACE $<BUILD_INTERFACE:-Wl,-rpath,${NT_PLUGIN_BUILD_DIR}>)
endif()
add_library(neurotick::neurotick ALIAS neurotick)
add_library(neurotick::static ALIAS neurotick_static)
