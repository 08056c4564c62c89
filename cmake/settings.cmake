# The compiler settings of every target here.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Exact results need a * b + c to round twice. Kernels that want an FMA ask for one.
set(c_flags -ffp-contract=off -fno-fast-math -fno-math-errno
    -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla)
set(cuda_flags --fmad=false -Xcompiler=-Wall,-Wextra,-fno-exceptions,-fno-threadsafe-statics)
set(cxx_flags -Wall -Wextra -Wshadow -Wconversion)
if(NEUROTICK_WERROR)
    list(APPEND cxx_flags -Werror)
    list(APPEND c_flags -Werror)
    list(APPEND cuda_flags -Werror=all-warnings -Xcompiler=-Werror)
endif()
if(NEUROTICK_SANITIZE)
    set(sanitizing -fsanitize=${NEUROTICK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    list(APPEND c_flags ${sanitizing})
    list(APPEND cxx_flags ${sanitizing})
    add_link_options(-fsanitize=${NEUROTICK_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>" "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>"
    "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")

# What code that includes the library's private headers needs.
add_library(neurotick_internal INTERFACE)
target_include_directories(neurotick_internal INTERFACE
    ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_compile_definitions(neurotick_internal INTERFACE
    _GNU_SOURCE NT_WITH_CUDA=$<BOOL:${NT_WITH_CUDA}> NT_VERSION="${PROJECT_VERSION}")
