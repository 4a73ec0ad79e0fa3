# What scripts/bench and the benchmarks beside this file run.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
set(interpose ${PROJECT_SOURCE_DIR}/interpose)

add_executable(open_close open_close.c)
target_link_libraries(open_close PRIVATE ${CMAKE_DL_LIBS})

add_executable(many_ranks many_ranks.cpp)
target_link_libraries(many_ranks PRIVATE gpuopt_cluster)
set_target_properties(open_close many_ranks PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_executable(pool_replay pool_replay.cpp ${interpose}/optimize/block_cache.cpp)
target_link_libraries(pool_replay PRIVATE gpuopt_cluster)

find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  return()
endif()

file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")
add_library(empty_preload SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)

add_executable(host_costs host_costs.cpp
  ${interpose}/loader/per_process.cpp ${interpose}/optimize/parallel_copy.cpp
  ${interpose}/optimize/staging_copy.cpp ${interpose}/record/clock.cpp)
target_link_libraries(host_costs PRIVATE benchmark::benchmark_main)
add_dependencies(host_costs empty_preload gpuopt_preload)
target_compile_definitions(host_costs PRIVATE
  EMPTY_LIBRARY="$<TARGET_FILE:empty_preload>" GPUOPT_LIBRARY="$<TARGET_FILE:gpuopt_preload>")

if(NOT GPUOPT_HAVE_CUDA OR GPUOPT_SANITIZE)
  return()
endif()

add_library(null_driver SHARED null_driver.cpp)
set_target_properties(null_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_link_libraries(null_driver PUBLIC gpuopt::cuda_headers)

add_executable(hooked_calls hooked_calls.cpp)
target_link_libraries(hooked_calls PRIVATE null_driver benchmark::benchmark_main unwind)

add_executable(steady_calls steady_calls.cpp)
target_link_libraries(steady_calls PRIVATE null_driver)

# The library's own objects, of which the linker takes only what the pool needs.
add_library(interpose_parts STATIC $<TARGET_OBJECTS:gpuopt_preload>)
set_target_properties(interpose_parts PROPERTIES LINKER_LANGUAGE CXX)
add_executable(pool_alone pool_alone.cpp)
target_link_options(pool_alone PRIVATE $<$<CXX_COMPILER_ID:GNU>:-flto-partition=one>)
target_link_libraries(pool_alone PRIVATE
  null_driver benchmark::benchmark_main interpose_parts gpuopt_protocol ${CMAKE_DL_LIBS})

set(GPUOPT_RMM_PACKAGES "" CACHE PATH "A folder with the wheels librmm and rapids-logger")
if(GPUOPT_RMM_PACKAGES)
  set(rmm ${GPUOPT_RMM_PACKAGES}/librmm)
  set(logger ${GPUOPT_RMM_PACKAGES}/rapids_logger)
  target_sources(pool_alone PRIVATE pool_of_rmm.cpp)
  target_include_directories(pool_alone SYSTEM BEFORE PRIVATE
    ${rmm}/include ${rmm}/include/rapids ${logger}/include)
  target_compile_definitions(pool_alone PRIVATE LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE)
  target_link_libraries(pool_alone PRIVATE
    ${rmm}/lib64/librmm.so ${logger}/lib64/librapids_logger.so ${GPUOPT_CUDART_SHARED})
endif()
