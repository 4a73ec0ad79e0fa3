cmake_minimum_required(VERSION 3.22)
project(gpuopt VERSION 0.1.0 LANGUAGES C CXX)

option(GPUOPT_WERROR "Treat compiler warnings as errors" OFF)
option(GPUOPT_BUILD_TESTS "Build the tests and the simulated device" ON)
option(GPUOPT_LIBRARY_ONLY "Build only libgpuopt.so, and the programs that test its loading" OFF)
set(GPUOPT_SANITIZE "" CACHE STRING "Sanitizers for the product: address,undefined or thread")

include(cmake/Toolchain.cmake)
include(cmake/Backends.cmake)

add_subdirectory(interpose)
if(GPUOPT_LIBRARY_ONLY)
  if(GPUOPT_BUILD_TESTS)
    unset(GPUOPT_NVCC CACHE)
    add_subdirectory(tests/programs/loader)
  endif()
  return()
endif()

add_subdirectory(analysis/timeline)
add_subdirectory(analysis/checkpoint/formats)
add_subdirectory(analysis/checkpoint)
add_subdirectory(analysis/cluster)
add_subdirectory(analysis/hardware)
add_subdirectory(analysis/kernel)
add_subdirectory(analysis/findings/kernels)
add_subdirectory(analysis/replay)
add_subdirectory(analysis/findings)
add_subdirectory(analysis/report)
# Every recorded call passes through these, and nothing may stand in for their functions.
foreach(library timeline replay findings report)
  target_compile_options(gpuopt_${library} PRIVATE -fno-semantic-interposition)
endforeach()

include(cmake/CudaPrograms.cmake)

add_subdirectory(kernels)
add_subdirectory(launcher)
include(cmake/Install.cmake)

if(GPUOPT_SANITIZE)
  include(cmake/Sanitizers.cmake)
endif()

# The simulator's copy, which must load without a sanitizer's runtime.
gpuopt_add_fatbin_library(gpuopt_fatbin)

add_subdirectory(examples)

if(GPUOPT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
