add_library(stack_shapes STATIC stack_shapes.cpp)

set(parts
  api/opencl/write_trial.cpp optimize/block_cache.cpp optimize/host_memory.cpp
  optimize/staging_copy.cpp record/clock.cpp record/known_stacks.cpp record/lane.cpp)
list(TRANSFORM parts PREPEND ${PROJECT_SOURCE_DIR}/interpose/)
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
gpuopt_unit_test(unit_in_process SOURCES ${tests} ${parts} LIBRARIES stack_shapes)
