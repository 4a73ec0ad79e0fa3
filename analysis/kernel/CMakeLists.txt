find_path(GPUOPT_ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(GPUOPT_ZSTD_LIBRARY zstd REQUIRED)
find_path(GPUOPT_LZ4_INCLUDE_DIR lz4.h REQUIRED)
find_library(GPUOPT_LZ4_LIBRARY lz4 REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(kernel_libraries REQUIRED IMPORTED_TARGET libxxhash)

# The product and the simulator each have a build of it, since only the product's is sanitised.
function(gpuopt_add_fatbin_library name)
  add_library(${name} STATIC ${PROJECT_SOURCE_DIR}/analysis/kernel/fatbin.cpp)
  target_include_directories(${name} SYSTEM PRIVATE
    ${GPUOPT_ZSTD_INCLUDE_DIR} ${GPUOPT_LZ4_INCLUDE_DIR})
  target_link_libraries(${name} PRIVATE ${GPUOPT_ZSTD_LIBRARY} ${GPUOPT_LZ4_LIBRARY})
  set_target_properties(${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

gpuopt_add_fatbin_library(gpuopt_kernel_fatbin)

add_library(gpuopt_kernel STATIC
  background.cpp
  collector.cpp
  device_facts.cpp
  image.cpp
  image_table.cpp
  occupancy.cpp
  profile.cpp
  ptx/accesses.cpp
  ptx/analysis.cpp
  ptx/flow.cpp
  ptx/lexer.cpp
  ptx/opcode.cpp
  ptx/patterns.cpp
  ptx/reader.cpp
  ptx/value.cpp
  ptx/walker.cpp)
target_link_libraries(gpuopt_kernel
  PUBLIC gpuopt_hardware gpuopt_timeline
  PRIVATE gpuopt_kernel_fatbin fmt::fmt PkgConfig::kernel_libraries Threads::Threads)
